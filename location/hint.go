package location

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// Hints returns the resolvers that turn a request's context into its [ucp.Hint]: browse for the
// catalog, and purchase for carts and checkouts. A store outranks a saved address, which outranks
// a postal code. An id is looked up in svc, as the caller, and must be the ID of a place of that
// kind. Under RequireSavedAddress, purchase also refuses a postal code from a shopper who has no
// saved address.
func (r Rules) Hints(svc Service) (browse, purchase ucp.HintResolver) {
	h := hints{r, svc}
	if r.RequireSavedAddress {
		return h.resolve, h.resolveForSavedAddress
	}
	return h.resolve, h.resolve
}

type hints struct {
	Rules
	svc Service
}

func (h hints) resolve(ctx context.Context, from *ucp.Context) (ucp.Hint, error) {
	switch {
	case from == nil:
		return ucp.Hint{}, nil
	case from.Location != "":
		return h.store(ctx, from)
	case from.BuyerAddressLocation != "":
		return h.address(ctx, from)
	}
	code := ucp.NormalizePostalCode(from.PostalCode)
	if code == "" && strings.TrimSpace(from.PostalCode) != "" {
		return ucp.Hint{}, ucp.Invalid("$.context.postal_code", "must have a letter or a digit")
	}
	if code == "" {
		return ucp.Hint{}, nil
	}
	return ucp.Hint{Kind: ucp.HintPostalCode, PostalCode: code, Address: ucp.PostalAddress{
		PostalCode: from.PostalCode, AddressRegion: from.AddressRegion, AddressCountry: from.AddressCountry,
	}}, nil
}

func (h hints) store(ctx context.Context, from *ucp.Context) (ucp.Hint, error) {
	if h.DeliveryOnly {
		return ucp.Hint{}, ucp.Refuse(noSuchPlace("location", "names a store, and there is no pickup. "+
			"Send context.buyer_address_location or context.postal_code instead."), ucp.PickupNotSupported())
	}
	res, err := h.lookup(ctx, from.Location, from)
	if err != nil {
		return ucp.Hint{}, err
	}
	for i := range res.Locations {
		if l := &res.Locations[i]; l.ID == from.Location {
			return hintAt(ucp.HintStore, l.ID, l.Name, l.Address, l.Geo), nil
		}
	}
	return ucp.Hint{}, ucp.Refuse(noSuchPlace("location", "is not the id of a store. "+
		"Take one from the locations of search_locations; a saved address goes in context.buyer_address_location."))
}

func (h hints) address(ctx context.Context, from *ucp.Context) (ucp.Hint, error) {
	if id := from.BuyerAddressLocation; ucp.Shopper(ctx) != "" {
		res, err := h.lookup(ctx, id, from)
		if err != nil {
			return ucp.Hint{}, err
		}
		if i := slices.IndexFunc(res.BuyerAddresses, func(a BuyerAddressLocation) bool { return a.ID == id }); i >= 0 {
			a := &res.BuyerAddresses[i]
			return hintAt(ucp.HintAddress, a.ID, a.label(), a.Address, a.Geo), nil
		}
	}
	return ucp.Hint{}, ucp.Refuse(noSuchPlace("buyer_address_location", "is not the id of an address that this shopper has saved. "+
		"Take one from the buyer_address_locations of search_locations; a store goes in context.location."))
}

// lookup never fails with not_found, which would tell the agent that its cart is gone.
func (h hints) lookup(ctx context.Context, id string, from *ucp.Context) (*LookupResult, error) {
	res, err := h.svc.LookupLocations(ctx, &LookupRequest{IDs: []string{id}, Context: from})
	switch {
	case errors.Is(err, ucp.ErrNotFound), err == nil && res == nil:
		return new(LookupResult), nil
	case err != nil:
		return nil, fmt.Errorf("LookupLocations, for a hint: %w", err)
	}
	return res, nil
}

func (h hints) resolveForSavedAddress(ctx context.Context, from *ucp.Context) (ucp.Hint, error) {
	hint, err := h.resolve(ctx, from)
	if err != nil || hint.Kind != ucp.HintPostalCode || ucp.Shopper(ctx) == "" {
		return hint, err
	}
	res, err := h.svc.SearchLocations(ctx, &SearchRequest{Context: from, Pagination: ucp.PageRequest{Limit: maxSaved}})
	if err != nil && !errors.Is(err, ucp.ErrNotFound) {
		return ucp.Hint{}, fmt.Errorf("SearchLocations, for a hint: %w", err)
	}
	if err != nil || res == nil || len(res.BuyerAddresses) == 0 {
		return ucp.Hint{}, ucp.Refuse(ucp.SavedAddressRequired())
	}
	return hint, nil
}

func hintAt(kind ucp.HintKind, id, name string, address ucp.PostalAddress, geo *ucp.Geo) ucp.Hint {
	return ucp.Hint{Kind: kind, ID: id, Name: name, PostalCode: ucp.NormalizePostalCode(address.PostalCode), Address: address, Geo: geo}
}

func noSuchPlace(field, problem string) ucp.Message {
	return ucp.Recoverable(ucp.CodeLocationNotFound, "context."+field+" "+problem).At("$.context." + field)
}
