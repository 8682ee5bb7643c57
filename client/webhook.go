package client

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// Webhook is an event that a merchant sent about an order. UCP has the order signed; ID and Time
// are too if the merchant chooses, as ucpkit does.
type Webhook struct {
	// ID is the same on every delivery of this event. Drop those that you have seen.
	ID string
	// Time is when the event happened, which can be days before a retry.
	Time time.Time
	// Order is the whole order as it was then.
	Order *order.Order
}

// VerifyWebhook reads r's body, and returns the event if this client's merchant signed it for
// publicURL, the webhook_url in your profile. An unknown key has the merchant's profile fetched
// again, at most once a minute. The error is a [*ucp.Error], whose status is the one to answer with.
func (c *Client) VerifyWebhook(r *http.Request, publicURL string) (*Webhook, error) {
	body := httpio.NewBuffer()
	defer body.Free()
	if fault := body.ReadJSON(r, c.agent.Limit); fault != nil {
		return nil, fault
	}
	if err := c.keys.verify(r.Context(), func(keys []ucp.JWK) error { return signature.VerifyRequest(r, publicURL, body.B, keys) }); err != nil {
		return nil, err
	}
	unix, err := strconv.ParseInt(r.Header.Get("Webhook-Timestamp"), 10, 64)
	event := &Webhook{r.Header.Get("Webhook-Id"), time.Unix(unix, 0), new(order.Order)}
	if err != nil || event.ID == "" {
		return nil, &ucp.Error{Code: ucp.CodeInvalidRequest, Content: "A webhook needs a Webhook-Id, and a Webhook-Timestamp in Unix seconds."}
	}
	if err := ucp.Unmarshal(body.B, event.Order); err != nil || event.Order.ID == "" {
		return nil, &ucp.Error{Code: ucp.CodeInvalidRequest, Content: "The body of a webhook must be an order.", Cause: err}
	}
	return event, nil
}

// WebhookHandler serves publicURL: it hands each event that [Client.VerifyWebhook] accepts to
// receive, which is called concurrently. If that fails, the merchant is told only to try again.
func (c *Client) WebhookHandler(publicURL string, receive func(context.Context, *Webhook) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			httpio.WriteError(w, httpio.WrongMethod(w, http.MethodPost))
			return
		}
		event, err := c.VerifyWebhook(r, publicURL)
		if fault, ok := errors.AsType[*ucp.Error](err); ok {
			httpio.WriteError(w, fault)
		} else if err != nil || receive(r.Context(), event) != nil {
			httpio.WriteError(w, ucp.Unavailable(nil))
		} else {
			httpio.Write(w, &ucp.Reply{Status: http.StatusOK}, []byte(`{"ucp":{"version":"`+ucp.Version+`"}}`))
		}
	})
}

const (
	// refetchEvery keeps made-up key ids from being turned into load on the merchant.
	refetchEvery = time.Minute
	// keyLife is how long a key that the merchant has withdrawn is still believed, while its
	// profile can be fetched.
	keyLife = 15 * time.Minute
)

// keyring holds a merchant's keys, and follows their rotation.
type keyring struct {
	agent *agent.Agent
	shop  *agent.Shop
	held  atomic.Pointer[keySet]
	turn  chan struct{} // held during a fetch; it guards tried
	tried time.Time
}

type keySet struct {
	keys    []ucp.JWK
	fetched time.Time
}

func newKeyring(a *agent.Agent, shop *agent.Shop) *keyring {
	k := &keyring{agent: a, shop: shop, turn: make(chan struct{}, 1)}
	k.held.Store(&keySet{shop.Keys, time.Now()})
	return k
}

func (k *keyring) verify(ctx context.Context, check func([]ucp.JWK) error) error {
	if set := k.held.Load(); time.Since(set.fetched) < keyLife {
		err := check(set.keys)
		if fault, ok := errors.AsType[*ucp.Error](err); !ok || fault.Code != ucp.CodeKeyNotFound {
			return err
		}
	}
	k.refetch(ctx)
	return check(k.held.Load().keys)
}

// refetch keeps the keys that it has if the profile cannot be had.
func (k *keyring) refetch(ctx context.Context) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return
	}
	if time.Since(k.tried) < refetchEvery {
		return
	}
	k.tried = time.Now()
	// A sender that hangs up must not spend the minute's one fetch.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if shop, err := k.agent.Discover(ctx, k.shop.URL); err == nil {
		k.held.Store(&keySet{shop.Keys, time.Now()})
	}
}
