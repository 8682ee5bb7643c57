package shoptest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// HandlerID is that of a [Seller]'s payment handler.
const HandlerID = "test_pay"

// The tokens that a [Provider] treats specially. It charges any other.
const (
	TokenDeclined = "tok_declined"
	// TokenLost is charged, but answered with an error that quotes it.
	TokenLost = "tok_answer_lost"
)

// Handlers returns a [Seller]'s payment handlers.
func Handlers() ucp.PaymentHandlers {
	return ucp.PaymentHandlers{"com.example.pay": {{
		ID: HandlerID, Version: ucp.Version, Spec: "https://example.com/pay", Schema: "https://example.com/pay.json",
		AvailableInstruments: []ucp.AvailableInstrument{{Type: "card"}},
	}}}
}

// Card returns the payload of a complete_checkout that pays with token.
func Card(token string) string {
	return fmt.Sprintf(`{"payment":{"instruments":[{"id":"card_1","handler_id":%q,"type":"card","credential":{"type":"token","token":%s}}]}}`,
		HandlerID, quote(token))
}

// Provider is a payment provider that acts once for each attempt's id. The zero value is ready.
type Provider struct {
	mu       sync.Mutex
	outcomes map[string]checkout.Outcome
	charges  []checkout.Attempt
}

// Charge is a [checkout.Config.Charge].
func (p *Provider) Charge(_ context.Context, c *checkout.Charge) (checkout.Outcome, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	outcome, seen := p.outcomes[c.ID]
	switch credential := c.Instrument.Credential; {
	case seen:
		return outcome, nil
	case credential.Type == "" || credential.Token == TokenDeclined:
		outcome = checkout.Declined("The card was declined.")
	default:
		outcome, p.charges = checkout.Paid("ref_"+c.ID), append(p.charges, c.Attempt)
	}
	if p.outcomes == nil {
		p.outcomes = map[string]checkout.Outcome{}
	}
	if p.outcomes[c.ID] = outcome; c.Instrument.Credential.Token == TokenLost {
		return checkout.Outcome{}, fmt.Errorf("POST /charges?token=%s: connection reset", TokenLost)
	}
	return outcome, nil
}

// FindCharge is a [checkout.Config.FindCharge].
func (p *Provider) FindCharge(_ context.Context, a checkout.Attempt) (checkout.Outcome, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if outcome, seen := p.outcomes[a.ID]; seen {
		return outcome, nil
	}
	return checkout.NeverSeen(), nil
}

// Charges returns the attempts that took money.
func (p *Provider) Charges() []checkout.Attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.charges)
}

// Quote is a [Seller]'s. Pickup has the free slots "morning" and "evening". Delivery has
// "standard" at 500 and "express" at 900, and a fee of 10 for bags. Tax is 10% of the lines.
func Quote(_ context.Context, b *checkout.Basket) (checkout.Quote, error) {
	tax, err := ucp.MulDiv(b.Amount, 10, 100)
	if b.Place.Pickup() {
		return checkout.Quote{Tax: tax, Slots: []checkout.Slot{
			{ID: "morning", Title: "Tomorrow morning"}, {ID: "evening", Title: "Tomorrow evening"},
		}}, err
	}
	start := time.Date(2030, 1, 2, 9, 0, 0, 0, time.UTC)
	return checkout.Quote{Tax: tax, Fees: []checkout.Fee{{Title: "Bags", Amount: 10}}, Slots: []checkout.Slot{
		{ID: "standard", Title: "Standard delivery", Description: "By van.", Price: 500, Start: start, End: start.Add(8 * time.Hour)},
		{ID: "express", Title: "Express delivery", Price: 900, Start: start, End: start.Add(time.Hour)},
	}}, err
}

// Seller is a [Shop] that takes payment. The code SAVE10 takes 10% off its items, and it asks
// consent for marketing, by email and by SMS.
type Seller struct {
	*Shop
	Checkout *checkout.Engine
	Orders   *order.Engine
	Provider *Provider
	Key      *signature.Key
}

// SellerConfig holds edits to the configurations of a [Seller]'s engines. Any field may be nil.
type SellerConfig struct {
	Cart     func(*cart.Config)
	Checkout func(*checkout.Config)
	Order    func(*order.Config)
	// Provider and Key are for replicas to share.
	Provider *Provider
	Key      *signature.Key
}

// NewSeller returns a seller on st.
func NewSeller(tb testing.TB, st store.Store, config SellerConfig) *Seller {
	tb.Helper()
	s := &Seller{Provider: config.Provider, Key: config.Key}
	var err error
	if s.Provider == nil {
		s.Provider = new(Provider)
	}
	if s.Key == nil {
		s.Key, err = signature.GenerateKey()
		require.NoError(tb, err)
	}
	s.Shop = NewShop(tb, st, func(c *cart.Config) {
		c.Discounts = func(context.Context, []string, []ucp.LineItem) ([]cart.Discount, error) {
			return []cart.Discount{{Code: "SAVE10", Title: "10% off", BasisPoints: 1000}}, nil
		}
		c.Consent = ucp.Consent{ucp.ConsentMarketing: {Description: "Offers", Segments: map[string]ucp.ConsentSegment{
			ucp.ConsentMarketingEmail: {Description: "By email"}, ucp.ConsentMarketingSMS: {Description: "By text message"},
		}}}
		*c = edited(*c, config.Cart)
	})
	s.Orders, err = order.NewEngine(edited(order.Config{Store: st, PermalinkURL: BaseURL + "/order/"}, config.Order))
	require.NoError(tb, err)
	s.Checkout, err = checkout.NewEngine(edited(checkout.Config{
		Store: st, Carts: s.Engine, Orders: s.Orders, PaymentHandlers: Handlers(), ContinueURL: BaseURL + "/pay/",
		Links: []ucp.Link{{Type: "terms_of_service", URL: BaseURL + "/terms"}},
		Quote: Quote, Charge: s.Provider.Charge, FindCharge: s.Provider.FindCharge,
	}, config.Checkout))
	require.NoError(tb, err)
	return s
}

func edited[T any](config T, edit func(*T)) T {
	if edit != nil {
		edit(&config)
	}
	return config
}

// Wire adds the seller's checkout, orders and key to a server's options.
func (s *Seller) Wire(o *ucpkit.Options) {
	o.Checkout, o.Orders, o.SigningKeys = s.Checkout, s.Orders, []*signature.Key{s.Key}
}

// Start is [Start] for the seller.
func (s *Seller) Start(tb testing.TB, edits ...func(*ucpkit.Options)) *ucpkit.Server {
	tb.Helper()
	return Start(tb, s, s.Store, append([]func(*ucpkit.Options){s.Wire}, edits...)...)
}

// Sell returns a new [Seller] in memory, and its server.
func Sell(tb testing.TB, edits ...func(*ucpkit.Options)) (*Seller, *ucpkit.Server) {
	tb.Helper()
	s := NewSeller(tb, store.NewMemory(), SellerConfig{})
	return s, s.Start(tb, edits...)
}
