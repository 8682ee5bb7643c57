package catalog

import (
	"context"
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

const (
	contextPath     = "$.context"
	destinationPath = "$.filters.fulfills_to"
)

// resolve returns the hint of a request: its destination if it has one, or else its context.
func (r Rules) resolve(ctx context.Context, from *ucp.Context, to *Destination) (ucp.Hint, error) {
	if !to.set() {
		return r.Hint(ctx, from)
	}
	there := *from
	there.Location, there.BuyerAddressLocation = "", ""
	there.PostalCode, there.AddressRegion, there.AddressCountry = to.PostalCode, to.AddressRegion, to.AddressCountry
	if to.Location != "" {
		return r.resolvePlace(ctx, there, to.Location)
	}
	if to.PostalCode != "" && ucp.NormalizePostalCode(to.PostalCode) == "" {
		return ucp.Hint{}, ucp.Invalid(destinationPath+".postal_code", "must have a letter or a digit")
	}
	hint, err := r.Hint(ctx, &there)
	if hint.Kind == ucp.HintNone {
		hint.Address = ucp.PostalAddress{AddressRegion: to.AddressRegion, AddressCountry: to.AddressCountry}
	}
	return hint, err
}

// resolvePlace resolves an id that, unlike those of a context, may be a store's or a saved address's.
func (r Rules) resolvePlace(ctx context.Context, rest ucp.Context, id string) (ucp.Hint, error) {
	store, address := rest, rest
	store.Location, address.BuyerAddressLocation = id, id
	hint, notStore := r.Hint(ctx, &store)
	if !unknownPlace(notStore) {
		return hint, notStore
	}
	hint, err := r.Hint(ctx, &address)
	if !unknownPlace(err) {
		return hint, err
	}
	return hint, reword(notStore, func(m *ucp.Message) {
		if m.Code == ucp.CodeLocationNotFound {
			m.Path = destinationPath + ".location"
			m.Content = "filters.fulfills_to.location is neither a store that offers pickup nor an address that this shopper " +
				"has saved. Take an id from search_locations."
		}
	})
}

func unknownPlace(err error) bool {
	refusal := ucp.AsRefusal(err)
	return refusal != nil && refusal.Code() == ucp.CodeLocationNotFound
}

// undeliverable points a merchant's refusal of a place at the field that named the place.
func undeliverable(err error, hint ucp.Hint, to *Destination) error {
	if refusal := ucp.AsRefusal(err); refusal == nil || refusal.Code() != ucp.CodeAddressUndeliverable {
		return err
	}
	var path string
	switch {
	case to.set():
		path = destinationPath
	case hint.Kind == ucp.HintStore:
		path = contextPath + ".location"
	case hint.Kind == ucp.HintAddress:
		path = contextPath + ".buyer_address_location"
	case hint.Kind == ucp.HintPostalCode:
		path = contextPath + ".postal_code"
	}
	return reword(err, func(m *ucp.Message) {
		if m.Code == ucp.CodeAddressUndeliverable && m.Path == "" {
			m.Path = path
		}
	})
}

// reword returns a copy of the refusal in err, with each message edited.
func reword(err error, edit func(*ucp.Message)) error {
	edited := *ucp.AsRefusal(err)
	edited.Messages = slices.Clone(edited.Messages)
	for i := range edited.Messages {
		edit(&edited.Messages[i])
	}
	return &edited
}
