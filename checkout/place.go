package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/refusal"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// maxMethods bounds the lookups that one request causes.
	maxMethods = 20
	// writtenPrefix starts the ids that are given to addresses which came without one.
	writtenPrefix = "dest_"
)

// placer resolves the places that a request names.
type placer struct {
	hint ucp.HintResolver
	// current returns the checkout that is being updated. It is nil for a new one.
	current func() (*Checkout, error)
}

// resolve sets the Hint of c and of each of its methods. It replaces what it changes.
func (p placer) resolve(ctx context.Context, c *Contents) (err error) {
	methods := slices.Clone(c.Fulfillment.Methods)
	if len(methods) > maxMethods {
		return ucp.Invalid("$.fulfillment.methods", fmt.Sprintf("must hold at most %d", maxMethods))
	}
	for i := range methods {
		if err := p.method(ctx, &methods[i], i, c.Context); err != nil {
			return err
		}
	}
	c.Fulfillment.Methods, c.resolved = methods, true
	if used := c.Fulfillment.used(); len(used) > 0 {
		c.Hint = methods[used[0]].Hint
		return nil
	}
	c.Hint, err = p.hint(ctx, &c.Context)
	return err
}

// used returns the indexes of the methods that have lines. A lone method has them all.
func (f *FulfillmentRequest) used() []int {
	var used []int
	for i, m := range f.Methods {
		if len(f.Methods) == 1 || m.LineItemIDs == nil || len(m.LineItemIDs) > 0 {
			used = append(used, i)
		}
	}
	return used
}

func methodPath(i int, member string) string {
	return fmt.Sprintf("$.fulfillment.methods[%d].%s", i, member)
}

func (p placer) method(ctx context.Context, m *MethodRequest, i int, from ucp.Context) (err error) {
	if m.Type == "" {
		if m.Type, err = p.methodType(m, i, &from); err != nil {
			return err
		}
	}
	if m.Type == ucp.MethodShipping {
		from.Location = ""
		err = m.nameDestinations(i)
	} else {
		from.BuyerAddressLocation, from.PostalCode = "", ""
		m.Destinations = nil // Only the business lists its stores.
	}
	switch {
	case err != nil:
		return err
	case m.SelectedDestinationID == "":
		m.Hint, err = p.hint(ctx, &from)
		return err
	case m.Type == ucp.MethodShipping:
		m.Hint, err = p.address(ctx, m, from)
	default:
		from.Location = m.SelectedDestinationID
		m.Hint, err = p.hint(ctx, &from)
	}
	return aboutSelection(err, i, m.Type)
}

// methodType infers the type that a request left out.
func (p placer) methodType(m *MethodRequest, i int, from *ucp.Context) (ucp.MethodType, error) {
	if len(m.Destinations) > 0 {
		return ucp.MethodShipping, nil
	}
	if p.current != nil {
		c, err := p.current()
		if err != nil {
			return "", err
		}
		for j, known := range c.Fulfillment.Methods {
			if known.ID == m.ID || m.ID == "" && j == i {
				return known.Type, nil
			}
		}
	}
	if from.Location != "" {
		return ucp.MethodPickup, nil
	}
	return ucp.MethodShipping, nil
}

// nameDestinations gives each address its type and a distinct id, and selects a lone one.
func (m *MethodRequest) nameDestinations(i int) error {
	named, seen := make([]DestinationRequest, 0, len(m.Destinations)), map[string]bool{}
	for j, d := range m.Destinations {
		d.Extra = redactor(nil).members(d.Extra, false)
		given := d.ID != ""
		if !given {
			d.ID = writtenPrefix + digest(&d.PostalAddress)[:12]
		}
		switch {
		case d.Type == DestinationStore && m.SelectedDestinationID != "" && m.SelectedDestinationID != d.ID:
			// It is left over from an answer in which the method was pickup.
		case d.Type != "" && d.Type != DestinationAddress:
			return ucp.Invalid(methodPath(i, fmt.Sprintf("destinations[%d].type", j)),
				"must be shipping_address; choose a store with selected_destination_id, under a method of type pickup")
		case seen[d.ID] && given:
			return ucp.Invalid(methodPath(i, fmt.Sprintf("destinations[%d].id", j)), "must differ from the other destinations' ids")
		case !seen[d.ID] && (given || !blank(d.PostalAddress)):
			d.Type, seen[d.ID] = DestinationAddress, true
			named = append(named, d)
		}
	}
	if m.Destinations = named; len(named) == 1 {
		m.SelectedDestinationID = cmp.Or(m.SelectedDestinationID, named[0].ID)
	}
	return nil
}

func sameAddress(a, b ucp.PostalAddress) bool {
	a.Extra, b.Extra = nil, nil
	return reflect.DeepEqual(a, b)
}

func blank(a ucp.PostalAddress) bool { return sameAddress(a, ucp.PostalAddress{}) }

// address resolves the selection of a shipping method: an address written in the request, a
// saved one, or one that the checkout already lists.
func (p placer) address(ctx context.Context, m *MethodRequest, from ucp.Context) (ucp.Hint, error) {
	id := m.SelectedDestinationID
	var written ucp.PostalAddress
	if i := slices.IndexFunc(m.Destinations, func(d DestinationRequest) bool { return d.ID == id }); i >= 0 {
		written = m.Destinations[i].PostalAddress
	}
	var refused error
	if blank(written) || !strings.HasPrefix(id, writtenPrefix) {
		from.BuyerAddressLocation = id
		saved, err := p.hint(ctx, &from)
		switch {
		case err == nil && (blank(written) || sameAddress(written, saved.Address)):
			return saved, nil
		case err != nil && ucp.AsRefusal(err) == nil:
			return ucp.Hint{}, err
		}
		refused = err
	}
	if blank(written) && p.current != nil {
		c, err := p.current()
		if err != nil {
			return ucp.Hint{}, err
		}
		for _, known := range c.Fulfillment.Methods {
			if d := findDestination(known.Destinations, id); d != nil && d.Type == DestinationAddress {
				written = d.PostalAddress
			}
		}
	}
	if blank(written) {
		return ucp.Hint{}, refused
	}
	// What the server demands of a postal code, it demands of an address that is not saved.
	from.BuyerAddressLocation, from.PostalCode = "", cmp.Or(ucp.NormalizePostalCode(written.PostalCode), "0")
	_, err := p.hint(ctx, &from)
	return ucp.Hint{Kind: ucp.HintAddress, PostalCode: ucp.NormalizePostalCode(written.PostalCode), Address: written}, err
}

// aboutSelection points the refusal of a place at the method that selected it.
func aboutSelection(err error, i int, method ucp.MethodType) error {
	if ucp.AsRefusal(err) == nil || errors.Is(err, ucp.ErrNotFound) {
		return err
	}
	return refusal.Reword(err, func(m *ucp.Message) {
		switch {
		case m.Code == ucp.CodeLocationNotFound && method == ucp.MethodShipping:
			m.Content = "selected_destination_id is neither one of destinations nor an address that this shopper has saved."
		case m.Code == ucp.CodeLocationNotFound:
			m.Content = "selected_destination_id is not a store to pick up at. Take one from the locations of search_locations."
		case m.Code != ucp.CodeAddressUndeliverable || m.Path != "":
			return
		}
		m.Path = methodPath(i, "selected_destination_id")
	})
}

// choice is where and when the shopper wants the goods.
type choice struct {
	Method ucp.MethodType `json:"method"`
	Place  ucp.Hint       `json:"place,omitzero"`
	// Destinations are the addresses that the shopper gave, and the selected place.
	Destinations  []Destination `json:"destinations,omitzero"`
	DestinationID string        `json:"destination_id,omitzero"`
	SlotID        string        `json:"slot_id,omitzero"`

	// insist says that SlotID was asked for just now, so no other may stand in for it.
	insist bool
}

// choose reads the choice out of a resolved request.
func (e *Engine) choose(c *Contents) (choice, error) {
	ch := choice{Method: ucp.MethodShipping, Place: c.Hint, DestinationID: c.Hint.ID}
	if c.Hint.Pickup() {
		ch.Method = ucp.MethodPickup
	}
	used := c.Fulfillment.used()
	if len(used) > 1 {
		return ch, ucp.Refuse(ucp.Recoverable(CodeFulfillmentUnavailable,
			"An order goes to one place. Send one method, for all of the lines.").At("$.fulfillment.methods"))
	}
	for _, i := range used {
		m := &c.Fulfillment.Methods[i]
		ch.Method, ch.DestinationID = cmp.Or(m.Type, ch.Method), cmp.Or(m.SelectedDestinationID, ch.DestinationID)
		if ch.Method != ucp.MethodShipping && ch.Method != ucp.MethodPickup && !slices.Contains(e.config.Methods, ch.Method) {
			return ch, ucp.Refuse(ucp.Recoverable(CodeFulfillmentUnavailable,
				"This type of method is not offered. Use shipping, or pickup.").At(methodPath(i, "type")))
		}
		for _, d := range m.Destinations {
			if d.ID != ch.DestinationID && !blank(d.PostalAddress) {
				ch.Destinations = append(ch.Destinations, Destination{ID: d.ID, Type: DestinationAddress, PostalAddress: d.PostalAddress})
			}
		}
		if len(m.Groups) > 0 {
			ch.SlotID, ch.insist = m.Groups[0].SelectedOptionID, true
		}
	}
	selected := Destination{ID: ch.DestinationID, Name: c.Hint.Name}
	switch c.Hint.Kind {
	case ucp.HintStore:
		selected.Type, selected.Address = DestinationStore, c.Hint.Address
	case ucp.HintAddress:
		selected.Type, selected.PostalAddress = DestinationAddress, c.Hint.Address
		selected.ID = cmp.Or(selected.ID, writtenPrefix+digest(&c.Hint.Address)[:12])
	default:
		ch.DestinationID = ""
		return ch, nil
	}
	ch.DestinationID, ch.Destinations = selected.ID, slices.Insert(ch.Destinations, 0, selected)
	return ch, nil
}
