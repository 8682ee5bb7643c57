package site

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

// choice is a button that selects a place or a slot.
type choice struct {
	Value, Title, Detail string
	Chosen               bool
}

func showCheckout(v *visit) error {
	state, err := v.Checkouts.ByToken(v.r.Context(), v.token)
	if err != nil {
		return err
	}
	c := &state.Checkout
	switch c.Status {
	case checkout.StatusCompleted:
		return v.redirect(c.Order.PermalinkURL)
	case checkout.StatusCanceled:
		return ucp.ErrNotFound
	case checkout.StatusInProgress:
		v.w.Header().Set("Refresh", "2; url="+v.path)
		return v.render("text", "Taking your payment", "This page will move on by itself. Please do not pay again.")
	}

	places, err := v.places(state)
	if err != nil {
		return err
	}
	destination, _ := c.Fulfillment.Selected()
	// The button to pay waits until the visitor can see where the goods go.
	withheld := state.Place.Kind == ucp.HintAddress && v.reveal(state.Owner, state.Place.Address) == ""
	typed := formAddress(v.r)
	v.tell(c.Messages)
	return v.render("checkout", "Checkout", map[string]any{
		"Lines": c.LineItems, "Totals": c.Totals, "Total": c.Total(), "Code": strings.Join(c.Discounts.Codes, " "),
		"Places": places, "Slots": slots(c), "IsOwner": v.isOwner(state.Owner), "Withheld": withheld,
		"MayType": !v.SavedAddressOnly, "Typed": typed, "AskAddress": destination == nil || typed.StreetAddress != "",
		"Terms": state.Terms, "Payable": c.Status == checkout.StatusReady && !withheld,
	})
}

// places lists the addresses that the visitor may see, and then the stores.
func (v *visit) places(state *checkout.State) (choices []choice, err error) {
	now := state.Place
	if line := v.reveal(state.Owner, now.Address); now.Kind == ucp.HintAddress && now.ID == "" && line != "" {
		choices = append(choices, choice{"same", "Deliver to this address", line, true})
	}
	if v.isOwner(state.Owner) {
		saved, err := v.Places.SearchLocations(ucp.AsShopper(v.r.Context(), state.Owner), new(location.SearchRequest))
		if err != nil {
			return nil, err
		}
		for _, a := range saved.BuyerAddresses {
			choices = append(choices, choice{"saved:" + a.ID, "Deliver to " + a.Name, oneLine(a.Address), a.ID == now.ID})
		}
	}
	for _, s := range v.Pickup {
		choices = append(choices, choice{"store:" + s.ID, "Pick up at " + strings.TrimPrefix(s.Name, "Valley Grocers - "), oneLine(s.Address), s.ID == now.ID})
	}
	return choices, nil
}

func slots(c *checkout.Checkout) (choices []choice) {
	destination, selected := c.Fulfillment.Selected()
	if destination == nil || len(c.Fulfillment.Methods[0].Groups) == 0 {
		return nil
	}
	for _, option := range c.Fulfillment.Methods[0].Groups[0].Options {
		day, hours, _ := strings.Cut(option.Title, ", ")
		price := "free"
		if option.Price() > 0 {
			price = money(option.Price())
		}
		choices = append(choices, choice{option.ID, strings.Replace(hours, " to ", "–", 1), day + " · " + price, selected != nil && option.ID == selected.ID})
	}
	return choices
}

func formAddress(r *http.Request) ucp.PostalAddress {
	field := func(name string) string { return strings.TrimSpace(strings.ToValidUTF8(r.PostFormValue(name), "")) }
	return ucp.PostalAddress{
		StreetAddress: field("street"), AddressLocality: field("city"), AddressRegion: field("state"), PostalCode: field("zip"), AddressCountry: "US",
	}
}

func choosePlace(v *visit) error {
	switch kind, id, _ := strings.Cut(v.r.PostFormValue("place"), ":"); kind {
	case "same":
		return v.redirect(v.path)
	case "saved":
		return v.edit(checkout.Edit{SavedAddressID: id})
	case "store":
		return v.edit(checkout.Edit{StoreID: id})
	}
	address := formAddress(v.r)
	if address.StreetAddress == "" || address.AddressLocality == "" || address.PostalCode == "" {
		v.status, v.notices = http.StatusUnprocessableEntity, []string{"An address needs its street, city and ZIP code."}
		return showCheckout(v)
	}
	return v.change(func(ctx context.Context) error {
		if _, err := v.Checkouts.Edit(ctx, v.token, checkout.Edit{Address: &address}); err != nil {
			return err
		}
		v.session.Typed = oneLine(address)
		return v.saveSession()
	})
}

func chooseSlot(v *visit) error { return v.edit(checkout.Edit{SlotID: v.r.PostFormValue("slot")}) }

func enterCode(v *visit) error {
	codes := strings.Fields(strings.ToValidUTF8(v.r.PostFormValue("code"), ""))
	return v.edit(checkout.Edit{Codes: append([]string{}, codes...)}) // Empty, unlike nil, clears them.
}

// pay charges the card, unless the checkout is no longer what the page showed.
func pay(v *visit) error {
	return v.change(func(ctx context.Context) error {
		card := checkout.CardToken(v.PaymentHandler, ucp.Secret(v.r.PostFormValue("card")))
		_, err := v.Checkouts.Pay(ctx, v.token, v.r.PostFormValue("terms"), card)
		return err
	})
}

func (v *visit) edit(edit checkout.Edit) error {
	return v.change(func(ctx context.Context) error {
		_, err := v.Checkouts.Edit(ctx, v.token, edit)
		return err
	})
}

// change carries out a form, as the owner if they have signed in and otherwise as the holder of
// the link. Then it shows the checkout again, with the reason if the change was refused.
func (v *visit) change(do func(context.Context) error) error {
	ctx := v.r.Context()
	state, err := v.Checkouts.ByToken(ctx, v.token)
	if err != nil {
		return err
	}
	if v.isOwner(state.Owner) {
		ctx = ucp.AsShopper(ctx, state.Owner)
	}
	err = do(ctx)
	fault, _ := errors.AsType[*ucp.Error](err)
	switch refusal := ucp.AsRefusal(err); {
	case err == nil:
		return v.redirect(v.path)
	case refusal != nil:
		v.tell(refusal.Messages)
	case fault == nil || fault.Code != ucp.CodeInvalidRequest:
		return err
	}
	if v.status = http.StatusUnprocessableEntity; v.notices == nil {
		v.notices = []string{"That could not be done, and nothing has changed. Check the details below."}
	}
	return showCheckout(v)
}
