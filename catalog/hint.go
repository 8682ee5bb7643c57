package catalog

import (
	"context"

	"github.com/ucpkit/ucpkit/internal/refusal"
	"github.com/ucpkit/ucpkit/ucp"
)

const destinationPath = "$.filters.fulfills_to"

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
	return hint, refusal.Reword(notStore, func(m *ucp.Message) {
		if m.Code == ucp.CodeLocationNotFound {
			m.Path = destinationPath + ".location"
			m.Content = "filters.fulfills_to.location is neither a store that offers pickup nor an address that this shopper " +
				"has saved. Take an id from search_locations."
		}
	})
}

func unknownPlace(err error) bool {
	refused := ucp.AsRefusal(err)
	return refused != nil && refused.Code() == ucp.CodeLocationNotFound
}

// undeliverable points a merchant's refusal of a place at the field that named the place.
func undeliverable(err error, hint ucp.Hint, to *Destination) error {
	if to.set() {
		return refusal.PlaceAt(err, destinationPath)
	}
	return refusal.PlaceAt(err, refusal.HintPath(hint.Kind))
}
