package ucpkit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// wirePurchase adds checkout and orders, with their payment handlers and workers, if the options
// have them. It runs before s.platforms is set, so only the workers may use that.
func (s *Server) wirePurchase(w *wiring, hint ucp.HintResolver) error {
	o := &s.options
	switch {
	case o.Checkout == nil && o.PaymentHandlers != nil:
		return errors.New("Options.PaymentHandlers: needs Checkout")
	case o.Orders != nil && len(o.SigningKeys) == 0:
		return errors.New("Options.SigningKeys: needs a key, since orders' webhooks are never sent unsigned; load one with signature.ParsePEM")
	}
	if o.Checkout != nil {
		rules := checkout.Rules{
			Store: o.Store, Backend: o.Backend, Hint: hint, Limits: o.Limits, Logger: o.Logger, DeliveryOnly: o.DeliveryOnly,
			Cart: inRules(w, cart.OpGet), UpdateCart: inRules(w, cart.OpUpdate), CancelCart: inRules(w, cart.OpCancel),
			PaymentHandlers: o.PaymentHandlers,
		}
		capabilities, err := rules.Capabilities(o.Checkout)
		if err != nil {
			return err
		}
		w.capabilities, w.paymentHandlers = append(w.capabilities, capabilities...), rules.Handlers(o.Checkout)
		w.workers = append(w.workers, rules.Workers(o.Checkout)...)
	}
	if o.Orders != nil {
		rules := order.Rules{Store: o.Store, Backend: o.Backend, Logger: o.Logger}
		capabilities, err := rules.Capabilities(o.Orders)
		if err != nil {
			return err
		}
		w.capabilities, s.webhooks = append(w.capabilities, capabilities...), rules.Webhooks(o.Orders)
		send := func(ctx context.Context, d *order.Delivery) error { return s.sendWebhook(ctx, w.capabilities, d) }
		w.workers = append(w.workers, func(ctx context.Context) { s.webhooks.Run(ctx, send, o.Logger) })
	}
	return nil
}

// inRules returns one of the merchant's cart methods, inside the cart's rules.
func inRules[Req any](w *wiring, m ucp.Method[Req, cart.Cart]) ucp.Func[Req, cart.Cart] {
	endpoints := w.capabilities[slices.IndexFunc(w.capabilities, func(c ucp.Capability) bool { return c.Name == ucp.CapCart })].Endpoints
	handler := endpoints[slices.IndexFunc(endpoints, func(e ucp.Endpoint) bool { return e.Name == m.Name })].Handler()
	return func(ctx context.Context, req *Req) (*cart.Cart, error) {
		res, err := handler(ctx, req)
		c, _ := res.(*cart.Cart)
		return c, err
	}
}

// Webhooks returns the outbox of orders' events: to publish those of your own order backend, and
// to list and replay dead deliveries. It is nil without [Options.Orders].
func (s *Server) Webhooks() *order.Webhooks { return s.webhooks }

// sendWebhook makes one try at a delivery, at the URL that its platform has now.
func (s *Server) sendWebhook(ctx context.Context, offered []ucp.Capability, d *order.Delivery) error {
	body, err := webhookBody(offered, d)
	if err != nil {
		return err
	}
	target, err := s.platforms.Webhook(ctx, d.Platform.Profile)
	switch {
	case err != nil: // Its profile is out of reach, which its receiver need not be.
		target = d.Platform.WebhookURL
	case target == "":
		return errors.New("the platform no longer has a webhook URL")
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return errors.New("the platform's webhook URL is malformed") // The URL may hold a secret.
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("UCP-Agent", `profile="`+s.origin()+profilePath+`"`)
	r.Header.Set("Idempotency-Key", d.ID)
	r.Header.Set("Webhook-Id", d.ID)
	r.Header.Set("Webhook-Timestamp", strconv.FormatInt(d.Time.Unix(), 10))
	if err := s.options.SigningKeys[0].SignRequest(r, body, "webhook-id", "webhook-timestamp"); err != nil {
		return err
	}
	res, err := s.outbound.Do(r)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, 4<<10) // So that the connection can be used again.
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("the platform answered %d", res.StatusCode)
	}
	return nil
}

// webhookBody writes the order as get_order would for that platform.
func webhookBody(offered []ucp.Capability, d *order.Delivery) ([]byte, error) {
	envelope := ucp.Envelope{Version: ucp.Version, Capabilities: map[string][]ucp.CapabilityEntry{}}
	call := ucp.Call{Platform: d.Platform}
	var omit []string
	family := []string{ucp.CapOrder}
	for i := 0; i < len(family); i++ {
		for _, c := range offered {
			switch {
			case c.Name == family[i] && call.Supports(c.Name):
				envelope.Capabilities[c.Name] = []ucp.CapabilityEntry{{Version: c.Version}}
			case c.Name == family[i]:
				omit = slices.AppendSeq(omit, maps.Keys(c.Members))
			case slices.Contains(c.Extends, family[i]) && !slices.Contains(family, c.Name):
				family = append(family, c.Name)
			}
		}
	}
	head, err := wire.Marshal(&envelope, wire.Options{})
	if err != nil {
		return nil, err
	}
	return wire.Marshal(d.Order, wire.Options{Envelope: head, Omit: omit})
}
