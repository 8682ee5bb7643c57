// Package refusal edits the refusals that merchants return.
package refusal

import (
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

// Reword returns a copy of the refusal in err, with each message edited.
func Reword(err error, edit func(*ucp.Message)) error {
	edited := *ucp.AsRefusal(err)
	edited.Messages = slices.Clone(edited.Messages)
	for i := range edited.Messages {
		edit(&edited.Messages[i])
	}
	return &edited
}

// PlaceAt points a refusal to serve a place at the field that named it. Other errors pass.
func PlaceAt(err error, path string) error {
	if refusal := ucp.AsRefusal(err); refusal == nil || refusal.Code() != ucp.CodeAddressUndeliverable {
		return err
	}
	return Reword(err, func(m *ucp.Message) {
		if m.Code == ucp.CodeAddressUndeliverable && m.Path == "" {
			m.Path = path
		}
	})
}

// HintPath returns the path of the field that a hint of that kind comes from, or "".
func HintPath(kind ucp.HintKind) string {
	switch kind {
	case ucp.HintStore:
		return "$.context.location"
	case ucp.HintAddress:
		return "$.context.buyer_address_location"
	case ucp.HintPostalCode:
		return "$.context.postal_code"
	default:
		return ""
	}
}
