package checkout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/ucp"
)

// cartLink is the cart that a checkout came from, with digests of its parts as they were when the
// two were last in step. Converting again takes over only the parts that the cart has changed. A
// part that is known to have changed has no digest, since it may yet change back.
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
	place := cmp.Or(from.Hint.ID, from.Hint.PostalCode, c.Context.Location, c.Context.BuyerAddressLocation, ucp.NormalizePostalCode(c.Context.PostalCode))
	return cartLink{
		ID: from.Cart.ID, Lines: goods(c.LineItems), Codes: digest(&c.Discounts.Codes),
		Place: digest(&place), Context: digest(&c.Context), Buyer: digest(&c.Buyer), Consent: digest(&consent),
	}
}

func (l *cartLink) parts() []*string {
	return []*string{&l.Lines, &l.Codes, &l.Place, &l.Context, &l.Buyer, &l.Consent}
}

// follow moves the parts that were in step with the cart as it was to the cart as it is now.
func (l *cartLink) follow(was, now cartLink) {
	before, after := was.parts(), now.parts()
	for i, part := range l.parts() {
		if *part == *before[i] {
			*part = *after[i]
		} else {
			*part = ""
		}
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
		own.LineItems, s.Asked = theirs.LineItems, nil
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
	ctx = s.asOwner(ctx)
	state, update, err := e.cartOf(ctx, s.Cart.ID)
	if err != nil {
		return unlessRefused(err)
	}
	c, was := &s.Checkout, linkTo(state)
	req := cart.UpdateRequest{ID: s.Cart.ID, Contents: state.Cart.Contents()}
	req.Hint, req.Attribution, req.Buyer.Consent = state.Hint, state.Attribution, maps.Clone(req.Buyer.Consent)
	edited := false
	if lines != nil && !holds(before, lines) && was.Lines == s.Cart.Lines {
		req.LineItems, edited = lines, true
	}
	if !slices.Equal(c.Discounts.Codes, before.Discounts.Codes) && was.Codes == s.Cart.Codes {
		req.Discounts.Codes, edited = c.Discounts.Codes, true
	}
	for name, choice := range c.Buyer.Consent {
		if _, offered := req.Buyer.Consent[name]; offered && digest(&choice) != digest(new(before.Buyer.Consent[name])) {
			req.Buyer.Consent[name], edited = choice, true
		}
	}
	now := was
	if edited {
		mirrored, err := update(ctx, &req)
		if err == nil {
			now = linkTo(&cart.State{Cart: *mirrored, Hint: state.Hint})
		} else if err = unlessRefused(err); err != nil {
			return err
		}
	}
	s.Cart.follow(was, now)
	return nil
}

// cartOf returns the caller's cart, from the engine or else from the merchant's own backend, and
// the function that updates it.
func (e *Engine) cartOf(ctx context.Context, id string) (*cart.State, ucp.Func[cart.UpdateRequest, cart.Cart], error) {
	state, err := e.config.Carts.ByID(ctx, id)
	server := e.server.Load()
	if server == nil || !errors.Is(err, ucp.ErrNotFound) {
		return state, e.config.Carts.UpdateCart, err
	}
	c, err := server.Cart(ctx, &cart.GetRequest{ID: id})
	if err != nil {
		return nil, nil, err
	}
	return &cart.State{Cart: *c, Attribution: c.Attribution}, server.UpdateCart, nil
}

func holds(c *cart.Cart, lines []ucp.LineRequest) bool {
	return goods(c.Contents().LineItems) == goods(lines)
}

func unlessRefused(err error) error {
	if ucp.AsRefusal(err) != nil {
		return nil
	}
	return err
}
