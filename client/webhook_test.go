package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestWebhookFromARealServer(t *testing.T) {
	mux := http.NewServeMux()
	receiver := httptest.NewServer(mux)
	defer receiver.Close()
	url := receiver.URL + "/orders"
	_, server := shoptest.Sell(t, func(o *ucpkit.Options) { o.LocalPlatforms, o.Platforms[0].WebhookURL = true, url })
	c, events := connect(t, server, ""), make(chan *client.Webhook, 8)
	mux.Handle("/orders", c.WebhookHandler(url, func(_ context.Context, event *client.Webhook) error {
		events <- event
		return nil
	}))
	paid, err := buy(t, c)
	require.NoError(t, err)
	select {
	case event := <-events:
		assert.Equal(t, paid.Order.ID, event.Order.ID)
		assert.NotEmpty(t, event.ID)
		assert.WithinDuration(t, time.Now(), event.Time, time.Hour)
	case <-time.After(time.Minute):
		t.Fatal("no webhook came")
	}
}

func TestWebhookKeysAndRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const url = "https://platform.example/orders"
		var keys [3]*signature.Key
		for i := range keys {
			keys[i], _ = signature.GenerateKey()
		}
		published, fetches, failure := keys[0], 0, error(nil)
		handler := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fetches++
			shoptest.New(t, func(o *ucpkit.Options) { o.SigningKeys = []*signature.Key{published} }).ServeHTTP(w, r)
		}), "").WebhookHandler(url, func(context.Context, *client.Webhook) error { return failure })
		deliver := func(key *signature.Key, to, signed, sent string) string {
			r := httptest.NewRequest(http.MethodPost, to, strings.NewReader(sent))
			r.Header = http.Header{"Content-Type": {"application/json"}, "Webhook-Id": {"e"}, "Webhook-Timestamp": {"1"}}
			if key != nil {
				require.NoError(t, key.SignRequest(r, []byte(signed)))
			}
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, r)
			var fault ucp.Error
			require.NoError(t, ucp.Unmarshal(w.Body.Bytes(), &fault))
			assert.Equal(t, fault.Code == "", w.Code == http.StatusOK)
			return string(fault.Code)
		}
		const order = `{"id":"o"}`
		by := func(key *signature.Key) string { return deliver(key, url, order, order) }

		assert.Empty(t, by(keys[0]))
		assert.Equal(t, "signature_missing", by(nil))
		assert.Equal(t, "digest_mismatch", deliver(keys[0], url, order, `{"id":"p"}`))
		assert.Equal(t, "signature_invalid", deliver(keys[0], "https://other.example/orders", order, order))
		assert.Equal(t, "invalid_request", deliver(keys[0], url, `{}`, `{}`))
		assert.Equal(t, 1, fetches)

		published = keys[1]
		assert.Empty(t, by(keys[1]), "a new key is fetched")
		published = keys[2]
		for range 5 {
			assert.Equal(t, "key_not_found", by(keys[2]))
		}
		assert.Equal(t, 2, fetches, "but not again within a minute")
		time.Sleep(time.Minute)
		assert.Empty(t, by(keys[2]))

		failure = errors.New("the database is down")
		assert.Equal(t, "unavailable", by(keys[2]))
		published = keys[0]
		time.Sleep(15 * time.Minute)
		assert.Equal(t, "key_not_found", by(keys[2]), "a withdrawn key stops working")
	})
}
