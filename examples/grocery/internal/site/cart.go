package site

import (
	"errors"
	"net/http"

	"github.com/ucpkit/ucpkit/ucp"
)

func showCart(v *visit) error {
	state, err := v.Carts.ByToken(v.r.Context(), v.token)
	if errors.Is(err, ucp.ErrNotFound) {
		return checkOut(v) // If it was bought, this leads to its order.
	} else if err != nil {
		return err
	}
	place := "Priced for delivery."
	if state.Hint.Pickup() {
		place = "Priced for pickup at " + state.Hint.Name + "."
	}
	v.tell(state.Cart.Messages)
	return v.render("cart", "Your cart", map[string]any{"Lines": state.Cart.LineItems, "Totals": state.Cart.Totals, "Place": place})
}

func checkOut(v *visit) error {
	state, err := v.Checkouts.FromCart(v.r.Context(), v.token)
	switch {
	case err == nil:
		return v.redirect(v.root() + "/shop/checkout/" + state.Token)
	case errors.Is(err, ucp.ErrNotFound) || ucp.AsRefusal(err) == nil:
		return err
	default:
		v.fail(http.StatusConflict, "We cannot sell this cart", "Nothing in it can be had at that place now. Ask your assistant for a new one.")
		return nil
	}
}
