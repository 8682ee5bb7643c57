package checkout_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func instruments(list ...string) string {
	return `{"payment":{"instruments":[` + strings.Join(list, ",") + `]}}`
}

func instrument(handler, kind, credential string) string {
	return fmt.Sprintf(`{"id":"one","handler_id":%q,"type":%q,"credential":%s}`, handler, kind, credential)
}

// badPayments gives the path of the error for each payment that must never reach a merchant.
func badPayments() map[string]string {
	const good, at = `{"type":"token","token":"tok_good"}`, "$.payment.instruments"
	one := instrument(shoptest.HandlerID, "card", good)
	raw := func(credential string) string { return instruments(instrument(shoptest.HandlerID, "card", credential)) }
	return map[string]string{
		`{"payment":{}}`:      at,
		instruments():         at,
		instruments(one, one): at,
		instruments(instrument("unheard_of", "card", good)):                          at + "[0].handler_id",
		instruments(instrument(shoptest.HandlerID, "cheque", good)):                  at + "[0].type",
		raw(`{"type":"pan","number":"4242424242424242"}`):                            at + "[0]",
		raw(`{"type":"card","card_number_type":"fpan","number":4242424242424242}`):   at + "[0]",
		raw(`{"type":"network_token","number":"4242424242424242","cryptogram":"c"}`): at + "[0]",
	}
}

func TestPAY03_PAY05_PAY06_OnlyOneTokenOfAnAdvertisedHandler(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(atNorth)
		for body, path := range badPayments() {
			refused := w.complete(c.ID, body)
			assert.Equal(t, path, message(t, refused, ucp.CodePaymentFailed).Path, body)
			assert.Equal(t, checkout.StatusReady, refused.Status)
		}
		assert.Equal(t, ucp.CodeInvalidRequest, w.call("complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: `{}`}).Code())
		assert.Empty(t, w.Provider.Charges())

		w.complete(c.ID, instruments(instrument(shoptest.HandlerID, "card", `{"type":"card","token":"tok_good"}`)))
		assert.Equal(t, shoptest.HandlerID, w.Provider.Charges()[0].HandlerID)

		w.Change("butter", func(o *cart.Offer) { o.Price = 0 })
		assert.Equal(t, checkout.StatusCompleted, w.complete(w.create(atNorth).ID, `{"payment":{}}`).Status)
		assert.Len(t, w.Provider.Charges(), 1, "nothing is charged for nothing")
	})
}

func TestPAY02_PAY06_AQuoteNarrowsTheHandlers(t *testing.T) {
	network := ucp.PaymentHandlers{"com.example.network": {{ID: "network", Version: ucp.Version, AvailableInstruments: []ucp.AvailableInstrument{{
		Type: "card", Constraints: map[string]any{"properties": map[string]any{"credential": map[string]any{
			"properties": map[string]any{"type": map[string]any{"enum": []string{"network_token"}}}}}},
	}}}}}
	each(t, with(func(c *checkout.Config) {
		c.PaymentHandlers["com.example.network"] = network["com.example.network"]
		c.Quote = func(ctx context.Context, b *checkout.Basket) (checkout.Quote, error) {
			q, err := shoptest.Quote(ctx, b)
			q.PaymentHandlers = network
			return q, err
		}
	}), func(t *testing.T, w world) {
		c := w.create(atNorth)
		assert.Len(t, c.UCP.PaymentHandlers, 1)
		assert.Equal(t, "$.payment.instruments[0].handler_id", message(t, w.pay(c.ID), ucp.CodePaymentFailed).Path)
		done := w.complete(c.ID, instruments(instrument("network", "card", `{"type":"network_token","number":"4111111111111111","cryptogram":"c"}`)))
		assert.Equal(t, checkout.StatusCompleted, done.Status)
	})
}

func TestAChargeMaySendTheShopperToThePage(t *testing.T) {
	each(t, with(func(c *checkout.Config) {
		c.Charge = func(context.Context, *checkout.Charge) (checkout.Outcome, error) { return checkout.NeedsBuyer(""), nil }
	}), func(t *testing.T, w world) {
		c := w.pay(w.create(atNorth).ID)
		assert.Equal(t, checkout.StatusRequiresEscalation, c.Status)
		assert.Equal(t, ucp.SeverityBuyerInput, message(t, c, ucp.CodePaymentFailed).Severity)
	})
}

func TestNothingIsChargedForACheckoutThatCannotBeSent(t *testing.T) {
	var broken atomic.Bool
	each(t, quoting(func(_ *checkout.Basket, q *checkout.Quote) {
		if broken.Load() {
			q.Slots[1].Title = ""
		}
	}), func(t *testing.T, w world) {
		broken.Store(false)
		c := w.create(atNorth)
		broken.Store(true)
		assert.Equal(t, ucp.CodeInternal, w.call("complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}).Code())
		assert.Empty(t, w.Provider.Charges())
	})
}

func TestPAY04_NoCredentialIsReturnedStoredOrLogged(t *testing.T) {
	const secret = "tok_SECRET_0123456789"
	payment := strings.ReplaceAll(`"payment":{"token":"S","instruments":[{"id":"S","handler_id":"test_pay","type":"card","token":"S",
		"display":{"brand":"visa","note":"paid by S"},"billing_address":{"postal_code":"60614","cvc":"S"},
		"credential":{"type":"token","token":"S","proof":{"parts":["S-2"]}}}]},
		"payment_data":{"token":"S"},"wallet":[{"Credential":{"value":"S-3"}}],"buyer":{"credentials":"S-4"}`, "S", secret)
	provider := map[string]func(*checkout.Charge) (checkout.Outcome, error){
		"a decline": func(c *checkout.Charge) (checkout.Outcome, error) {
			return checkout.Declined("No: " + string(c.Instrument.Credential.Token)), nil
		},
		"an error": func(c *checkout.Charge) (checkout.Outcome, error) {
			return checkout.Outcome{}, fmt.Errorf("bad %v", c.Instrument.Credential.Extra)
		},
		"a refusal": func(*checkout.Charge) (checkout.Outcome, error) { return checkout.Outcome{}, ucp.Invalid("$", secret) },
		"a panic":   func(c *checkout.Charge) (checkout.Outcome, error) { panic(string(c.Instrument.Credential.Token)) },
		"a reference": func(c *checkout.Charge) (checkout.Outcome, error) {
			return checkout.Paid(string(c.Instrument.Credential.Token)), nil
		},
	}
	for name, answer := range provider {
		t.Run(name, func(t *testing.T) {
			shoptest.EachWire(t, func(t *testing.T, wire string) {
				var reached atomic.Bool
				s := with(func(c *checkout.Config) {
					c.Lease = 40 * time.Millisecond
					c.Charge = func(_ context.Context, c *checkout.Charge) (checkout.Outcome, error) {
						reached.Store(c.Instrument.Credential.Token == secret)
						return answer(c)
					}
				})
				st := newTap(store.NewMemory())
				s.store = st
				w := newWorld(t, wire, s)
				body := strings.Replace(atNorth, "{", "{"+payment+",", 1)
				created := w.call("create_checkout", shoptest.Args{Key: rand.Text(), Body: body})
				id := shoptest.Result[checkout.Checkout](t, created).ID
				seen := string(created.Body)
				for _, operation := range []string{"update_checkout", "complete_checkout", "get_checkout"} {
					seen += string(w.call(operation, shoptest.Args{ID: id, Key: rand.Text(), Body: body}).Body)
				}
				assert.True(t, reached.Load())
				assert.Contains(t, seen, `"brand":"visa"`)
				assert.NotContains(t, seen, "SECRET")
				assert.NotContains(t, seen, `"credential"`)
				assert.Contains(t, w.log.String(), "complete_checkout")
				assert.NotContains(t, w.log.String(), "SECRET")
				require.NotEmpty(t, st.written("replay"))
				for _, rec := range st.written("") {
					assert.NotContains(t, rec.ID+string(rec.Value), "SECRET", rec.Kind)
				}
			})
		})
	}
}

func TestACredentialPrintsAsAPlaceholder(t *testing.T) {
	req := checkout.CompleteRequest{Payment: checkout.CardToken("pay", "SECRET")}
	req.Payment.Instruments[0].Credential.Extra = ucp.Extra{"cryptogram": "SECRET"}
	data, err := json.Marshal(req)
	require.NoError(t, err)
	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("", "request", req)
	slog.New(slog.NewTextHandler(&log, nil)).Info("", "request", req, "credential", req.Payment.Instruments[0].Credential)
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %s %s", req, req, req, data, &log), "SECRET")
}

func TestPAY04_OneCredentialWithinAnotherHidesBoth(t *testing.T) {
	w := newWorld(t, shoptest.REST, with(func(c *checkout.Config) {
		c.Charge = func(_ context.Context, c *checkout.Charge) (checkout.Outcome, error) {
			return checkout.Declined(fmt.Sprint("No: ", c.Instrument.Credential.Extra["proof"], ".")), nil
		}
	}))
	c := w.complete(w.create(atNorth).ID, instruments(instrument(shoptest.HandlerID, "card", `{"type":"token","token":"tok_1","proof":"tok_1.SECRET"}`)))
	assert.Equal(t, "No: [redacted].", message(t, c, ucp.CodePaymentFailed).Content)
}

func TestHidingCredentialsDoesNotMultiplyAText(t *testing.T) {
	// Each token is found in what stands for the one before.
	var list []string
	for length := 8; length >= 4; length-- {
		for i := 0; i+length <= len("redacted"); i++ {
			list = append(list, instrument(shoptest.HandlerID, "card", fmt.Sprintf(`{"type":"token","token":%q}`, "redacted"[i:i+length])))
		}
	}
	w := newWorld(t, shoptest.REST, setup{})
	c := w.create(strings.Replace(instruments(list...), "{", `{`+butter+`,"note":"a redacted b",`, 1))
	assert.Equal(t, "a [redacted] b", c.Extra["note"])
}
