package checkout

import (
	"context"
	"maps"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/ucp"
)

// cartLink is the cart that a checkout came from, with digests of its parts as they were when the
// two were last in step. Converting again takes over only the parts that the cart has changed.
type cartLink struct {
	ID      string `json:"id"`
	Lines   string `json:"lines"`
	Codes   string `json:"codes"`
	Place   string `json:"place"`
	Context string `json:"context"`
	Buyer   string `json:"buyer"`
	Consent string `json:"consent"`
	// Unclosed says that the merchant's own backend failed to end the cart once it was bought.
	Unclosed bool `json:"unclosed,omitzero"`
}

func linkTo(from *cart.State) cartLink {
	c := from.Cart.Contents()
	consent := c.Buyer.Consent
	c.Buyer.Consent = nil
	return cartLink{
		ID: from.Cart.ID, Lines: goods(c.LineItems), Codes: digest(&c.Discounts.Codes),
		Place:   digest(&[]string{string(from.Hint.Kind), from.Hint.ID, from.Hint.PostalCode}),
		Context: digest(&c.Context), Buyer: digest(&c.Buyer), Consent: digest(&consent),
	}
}

// goods returns the digest of the items and quantities that are asked for.
func goods(lines []ucp.LineRequest) string {
	var list struct {
		Items      []string
		Quantities []int64
	}
	for i := range lines {
		list.Items, list.Quantities = append(list.Items, lines[i].Item.ID), append(list.Quantities, lines[i].Quantity)
	}
	return digest(&list)
}

// wanted returns the request for the checkout as it stands, with any lines that its place lacks.
func (s *stored) wanted() cart.Contents {
	want := s.Checkout.basket().Contents()
	if s.Asked != nil {
		want.LineItems = s.Asked
	}
	return want
}

// merge returns the checkout's own contents, with those parts of the cart's that are new.
func (s *stored) merge(theirs cart.Contents, now cartLink) cart.Contents {
	own := s.wanted()
	if now.Lines != s.Cart.Lines {
		own.LineItems = theirs.LineItems
	}
	if now.Codes != s.Cart.Codes {
		own.Discounts = theirs.Discounts
	}
	if now.Place == s.Cart.Place {
		to, from := &theirs.Context, &own.Context
		to.Location, to.BuyerAddressLocation, to.PostalCode = from.Location, from.BuyerAddressLocation, from.PostalCode
	}
	if now.Place != s.Cart.Place || now.Context != s.Cart.Context {
		own.Context = theirs.Context
	}
	if now.Buyer != s.Cart.Buyer {
		own.Buyer = theirs.Buyer
	}
	if own.Buyer.Consent = nil; now.Consent != s.Cart.Consent {
		own.Buyer.Consent = theirs.Buyer.Consent
	}
	return own
}

// mirror copies an edit to the checkout's cart, if that is still there. Lines are those that the
// edit asked for, or nil: what the checkout's place lacks, the cart's may have. Lines or codes that
// the cart has changed meanwhile stay, but the latest choice of consent always stands.
func (e *Engine) mirror(ctx context.Context, s *stored, before *cart.Cart, lines []ucp.LineRequest) error {
	if s.Cart.ID == "" {
		return nil
	}
	c := &s.Checkout
	newLines := lines != nil && goods(lines) != goods(before.Contents().LineItems)
	newCodes := digest(&c.Discounts.Codes) != digest(&before.Discounts.Codes)
	choices := maps.Clone(c.Buyer.Consent)
	maps.DeleteFunc(choices, func(name string, p ucp.ConsentPurpose) bool {
		return digest(&p) == digest(new(before.Buyer.Consent[name]))
	})
	if !newLines && !newCodes && len(choices) == 0 {
		return nil
	}
	ctx = s.asOwner(ctx)
	state, err := e.config.Carts.ByID(ctx, s.Cart.ID)
	if err != nil {
		return unlessRefused(err)
	}
	was, req := linkTo(state), cart.UpdateRequest{ID: s.Cart.ID, Contents: state.Cart.Contents()}
	req.Hint, req.Attribution, req.Buyer.Consent = state.Hint, state.Attribution, choices
	if newLines = newLines && was.Lines == s.Cart.Lines; newLines {
		req.LineItems = lines
	}
	if newCodes = newCodes && was.Codes == s.Cart.Codes; newCodes {
		req.Discounts.Codes = c.Discounts.Codes
	}
	if !newLines && !newCodes && len(choices) == 0 {
		return nil
	}
	mirrored, err := e.config.Carts.UpdateCart(ctx, &req)
	if err != nil {
		return unlessRefused(err)
	}
	now := linkTo(&cart.State{Cart: *mirrored})
	if was.Lines == s.Cart.Lines {
		s.Cart.Lines = now.Lines
	}
	if was.Codes == s.Cart.Codes {
		s.Cart.Codes = now.Codes
	}
	if was.Consent == s.Cart.Consent {
		s.Cart.Consent = now.Consent
	}
	return nil
}

func unlessRefused(err error) error {
	if ucp.AsRefusal(err) != nil {
		return nil
	}
	return err
}
