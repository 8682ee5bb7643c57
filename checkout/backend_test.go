package checkout_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// backend is a merchant's own checkout service that checks nothing, and has one checkout.
type backend struct {
	c      checkout.Checkout
	writes int
	last   checkout.Contents
	pay    func(*checkout.CompleteRequest) error
}

func (b *backend) CreateCheckout(_ context.Context, req *checkout.CreateRequest) (*checkout.Checkout, error) {
	b.last = req.Contents
	return &b.c, nil
}

func (b *backend) GetCheckout(context.Context, *checkout.GetRequest) (*checkout.Checkout, error) {
	return &b.c, nil
}

func (b *backend) UpdateCheckout(_ context.Context, req *checkout.UpdateRequest) (*checkout.Checkout, error) {
	b.writes, b.last = b.writes+1, req.Contents
	if req.Hint.PostalCode == "10001" {
		return nil, ucp.ErrUndeliverable
	}
	return &b.c, nil
}

func (b *backend) CompleteCheckout(_ context.Context, req *checkout.CompleteRequest) (*checkout.Checkout, error) {
	if b.writes++; b.pay != nil {
		return nil, b.pay(req)
	}
	b.c.Status, b.c.Payment, b.c.Extra = checkout.StatusCompleted, req.Payment, ucp.Extra{"receipt": "by " + string(req.Payment.Instruments[0].Credential.Token)}
	b.c.Order = &checkout.Confirmation{ID: "o1", PermalinkURL: "https://shop.example/o/1"}
	return &b.c, nil
}

func (b *backend) CancelCheckout(context.Context, *checkout.CancelRequest) (*checkout.Checkout, error) {
	b.writes, b.c.Status = b.writes+1, checkout.StatusCanceled
	return &b.c, nil
}

// eachBackend runs test on both wires, with Alice's checkout "c1" in a backend of the merchant's.
func eachBackend(t *testing.T, test func(*testing.T, world, *backend)) {
	t.Helper()
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		b := &backend{c: checkout.Checkout{
			ID: "c1", Status: checkout.StatusReady, Currency: "USD", ContinueURL: "https://shop.example/c/1",
			LineItems: []ucp.LineItem{{ID: "l1", Quantity: 2, Item: ucp.Item{ID: "butter", Title: "Butter", Price: 299}}},
		}}
		w := newWorld(t, wire, setup{options: func(o *ucpkit.Options) {
			o.Checkout, o.PaymentHandlers = b, shoptest.Handlers()
			o.Capabilities = []ucp.Capability{ucp.Extension(ucp.CapFulfillment, ucp.CapCheckout)}
		}})
		assert.EqualValues(t, 598, w.create(atNorth).Total())
		assert.Nil(t, b.c.Totals, "the merchant's value is left alone")
		test(t, w, b)
	})
}

func TestCHK06_CHK08_CHK17_PAY03_PAY05_PAY06_AnOwnBackendIsGuarded(t *testing.T) {
	eachBackend(t, func(t *testing.T, w world, b *backend) {
		for operation, body := range map[string]string{"get_checkout": "", "update_checkout": atNorth, "complete_checkout": shoptest.Card("tok_good"), "cancel_checkout": ""} {
			assert.Equal(t, ucp.CodeNotFound, w.as(shoptest.Bob).call(operation, shoptest.Args{ID: "c1", Key: rand.Text(), Body: body}).Code())
		}
		for body, path := range badPayments() {
			assert.Equal(t, path, message(t, w.complete("c1", body), ucp.CodePaymentFailed).Path)
		}
		b.c.Status = checkout.StatusIncomplete
		message(t, w.pay("c1"), checkout.CodeNotReady)
		for status, code := range map[checkout.Status]ucp.Code{checkout.StatusInProgress: checkout.CodeInProgress, checkout.StatusCanceled: checkout.CodeClosed} {
			b.c.Status = status
			message(t, w.pay("c1"), code)
			message(t, w.update("c1", atNorth), code)
		}
		b.c.Status = checkout.StatusCanceled
		message(t, w.cancel("c1"), checkout.CodeClosed)
		assert.Zero(t, b.writes)
	})
}

func TestCNV01_FUL04_FUL05_AnOwnBackendGetsResolvedRequests(t *testing.T) {
	eachBackend(t, func(t *testing.T, w world, b *backend) {
		w.convert(w.cart("create_cart", "", atHome).ID)
		assert.Equal(t, []string{"butter", "home"}, []string{b.last.LineItems[0].Item.ID, b.last.Hint.ID})
		theirs := w.as(shoptest.Bob).cart("create_cart", "", atNorth)
		assert.Equal(t, ucp.CodeNotFound, w.call("create_checkout", shoptest.Args{Body: `{"line_items":[],"cart_id":"` + theirs.ID + `"}`}).Code())

		w.update("c1", method(`"type":"pickup","selected_destination_id":"south"`))
		assert.Equal(t, "South Store", b.last.Hint.Name)
		assert.Equal(t, b.last.Hint, b.last.Fulfillment.Methods[0].Hint)
		assert.Equal(t, selection, message(t, w.update("c1", method(`"type":"pickup","selected_destination_id":"nowhere"`)), ucp.CodeLocationNotFound).Path)
		assert.Equal(t, selection, message(t, w.update("c1", method(`"type":"shipping","selected_destination_id":"cabin"`)), ucp.CodeAddressUndeliverable).Path)
	})
}

func TestPAY04_CHK04_AnOwnBackendLeaksNoCredential(t *testing.T) {
	const secret = "tok_SECRET"
	eachBackend(t, func(t *testing.T, w world, b *backend) {
		var seen string
		for _, pay := range []func(*checkout.CompleteRequest) error{
			func(*checkout.CompleteRequest) error { return errors.New("bad " + secret) },
			func(*checkout.CompleteRequest) error { return ucp.Unavailable(errors.New(secret)) },
			func(*checkout.CompleteRequest) error {
				return ucp.Refuse(ucp.Recoverable(ucp.CodePaymentFailed, secret))
			},
			func(*checkout.CompleteRequest) error { panic(secret) },
			nil,
		} {
			b.pay = pay
			seen += string(w.call("complete_checkout", shoptest.Args{ID: "c1", Key: rand.Text(), Body: shoptest.Card(secret)}).Body)
		}
		assert.Equal(t, 5, b.writes)
		assert.Contains(t, seen, `"receipt":"by [redacted]"`)
		assert.Contains(t, w.log.String(), "bad [redacted]")
		assert.NotContains(t, seen+w.log.String(), "SECRET")
		done := w.get("c1")
		assert.Nil(t, done.Payment.Instruments[0].Credential)
		assert.Empty(t, done.ContinueURL)
	})
}

func TestCHK02_CHK03_CHK04_CHK05_ACT02_ACT03_FUL06_ABrokenCheckoutIsNeverSent(t *testing.T) {
	type c = checkout.Checkout
	group := checkout.Group{ID: "g"}
	under := func(m checkout.Method) func(*c) {
		m.ID, m.Type = "m", ucp.MethodPickup
		return func(c *c) { c.Fulfillment.Methods = []checkout.Method{m} }
	}
	for want, spoil := range map[string]func(*c){
		"must be one of":       func(c *c) { c.Status = "paid" },
		"needs an order":       func(c *c) { c.Status = checkout.StatusCompleted },
		"no other may":         func(c *c) { c.Order = &checkout.Confirmation{ID: "o", PermalinkURL: "https://shop.example/o"} },
		"needs a continue_url": func(c *c) { c.Status = checkout.StatusRequiresEscalation },
		"must be https":        func(c *c) { c.ContinueURL = "http://shop.example/c" },
		"has no actions":       func(c *c) { c.Actions = ucp.Actions{"com.example.a": {{ID: "1"}}} },
		"two actions": func(c *c) {
			c.Status, c.Actions = checkout.StatusIncomplete, ucp.Actions{ucp.CapCheckout + ".x": {{ID: "1"}, {ID: "1"}}}
		},
		"the subtotal":         func(c *c) { c.Totals = ucp.NewTotals(1) },
		"supports_multi_group": under(checkout.Method{Groups: []checkout.Group{group, group}}),
		"selected_destination": under(checkout.Method{SelectedDestinationID: "x"}),
		"needs a name":         under(checkout.Method{Destinations: []checkout.Destination{{ID: "x", Type: checkout.DestinationStore}}}),
		"selected_option_id":   under(checkout.Method{Groups: []checkout.Group{{ID: "g", SelectedOptionID: "x"}}}),
	} {
		eachBackend(t, func(t *testing.T, w world, b *backend) {
			spoil(&b.c)
			assert.Equal(t, http.StatusInternalServerError, w.call("get_checkout", shoptest.Args{ID: "c1"}).Status, want)
			assert.Contains(t, w.log.String(), want)
		})
	}
}

// ownCarts is a merchant whose carts are not in the engine that prices its checkouts.
type ownCarts struct {
	ucpkit.Merchant
	basket cart.Cart
}

func (m *ownCarts) GetCart(context.Context, *cart.GetRequest) (*cart.Cart, error) {
	return &m.basket, nil
}

func TestCNV02_TheEngineConvertsCartsFromAnOwnBackend(t *testing.T) {
	st := store.NewMemory()
	seller := shoptest.NewSeller(t, st, shoptest.SellerConfig{})
	merchant := &ownCarts{seller, cart.Cart{ID: "standing", Currency: "USD", Context: ucp.Context{Location: "north"},
		LineItems: []ucp.LineItem{{ID: "l1", Quantity: 2, Item: ucp.Item{ID: "butter", Title: "Butter", Price: 1, ImageURL: "https://shop.example/b.png"}}}}}
	srv := shoptest.Start(t, merchant, st, seller.Wire, func(o *ucpkit.Options) { o.Backend.ChecksOwner = true })
	w := world{Seller: seller, t: t, agent: shoptest.Agent{Server: srv, Token: shoptest.Alice}}
	c := w.convert("standing")
	assert.EqualValues(t, 658, c.Total())
	assert.Equal(t, c.ID, w.convert("standing").ID)
	assert.Equal(t, checkout.StatusCompleted, w.pay(c.ID).Status)
	assert.NotEqual(t, c.ID, w.convert("standing").ID, "a standing cart is bought again and again")
}

func TestBadOptionsNameTheFix(t *testing.T) {
	s := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{})
	elsewhere := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{})
	for want, edit := range map[string]func(*ucpkit.Options){
		"checkout.Config.Store":  func(o *ucpkit.Options) { o.Checkout = elsewhere.Checkout },
		"order.Config.Store":     func(o *ucpkit.Options) { o.Orders = elsewhere.Orders },
		"checkout.NewEngine":     func(o *ucpkit.Options) { o.Checkout = (*checkout.Engine)(nil) },
		"Options.SigningKeys":    func(o *ucpkit.Options) { o.SigningKeys = nil },
		"are in checkout.Config": func(o *ucpkit.Options) { o.PaymentHandlers = shoptest.Handlers() },
		"needs Checkout":         func(o *ucpkit.Options) { o.Checkout, o.PaymentHandlers = nil, shoptest.Handlers() },
		"two handlers": func(o *ucpkit.Options) {
			o.Checkout, o.PaymentHandlers = new(backend), ucp.PaymentHandlers{"com.example.pay": {{ID: "a"}, {ID: "a"}}}
		},
	} {
		o := shoptest.Options(s.Store)
		s.Wire(&o)
		edit(&o)
		_, err := ucpkit.New(s, o)
		require.ErrorContains(t, err, want)
	}
}
