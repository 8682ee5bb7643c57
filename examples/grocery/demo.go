package main

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/ucpkit/ucpkit/examples/grocery/internal/picture"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// serveImage draws a variant's picture.
func (m *merchant) serveImage(w http.ResponseWriter, r *http.Request) {
	v := m.goods.Variant(strings.TrimSuffix(r.PathValue("file"), ".png"))
	if v == nil {
		http.NotFound(w, r)
		return
	}
	p := v.Product
	w.Header().Set("Content-Type", "image/png")
	w.Header().Set("Cache-Control", "public, max-age=86400")
	_ = picture.Write(w, p.Shape, p.Color, p.Name[strings.LastIndex(p.Name, " ")+1:]) // It fails when the caller has left.
}

// The two handlers below stand for the payment provider's dashboard and the warehouse. They ask
// for no token, so a real shop must have nothing like them.

func (t *till) serveCharges(w http.ResponseWriter, r *http.Request) {
	charges, err := t.provider.Charges(r.Context())
	reply(w, charges, err)
}

type step struct {
	event       order.EventType
	description string
}

var steps = map[ucp.MethodType][]step{
	ucp.MethodPickup: {
		{order.EventProcessing, "We are picking your groceries"}, {order.EventReadyForPickup, "Ready for pickup"}, {order.EventPickedUp, "Picked up"},
	},
	ucp.MethodShipping: {
		{order.EventProcessing, "We are picking your groceries"}, {order.EventShipped, "On its way"}, {order.EventDelivered, "Delivered"},
	},
}

// serveAdvance moves an order one step on, unless it has arrived. The engine sends the webhook.
func (t *till) serveAdvance(w http.ResponseWriter, r *http.Request) {
	var latest step
	_, err := t.orders.Update(r.Context(), r.PathValue("id"), func(o *order.Order) error {
		all, done := steps[o.Fulfillment.Expectations[0].MethodType], len(o.Fulfillment.Events)
		if latest = all[min(done, len(all)-1)]; done < len(all) {
			o.Record(latest.event, latest.description)
		}
		return nil
	})
	reply(w, map[string]order.EventType{"event": latest.event}, err)
}

func reply(w http.ResponseWriter, result any, err error) {
	switch {
	case errors.Is(err, ucp.ErrNotFound):
		http.Error(w, "No order has this id.", http.StatusNotFound)
	case err != nil:
		slog.Error("serve a demo endpoint", "error", err)
		http.Error(w, "The database is unavailable.", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // It fails when the caller has left.
	}
}
