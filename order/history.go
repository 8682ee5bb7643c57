package order

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// Record adds an event for all that is still on the order, and returns it for you to add to. For
// part of an order, append an [Event] yourself.
func (o *Order) Record(what EventType, description string) *Event {
	e := Event{Type: what, Description: description}
	for i := range o.LineItems {
		if l := &o.LineItems[i]; l.Quantity.Total > 0 {
			e.LineItems = append(e.LineItems, LineQuantity{ID: l.ID, Quantity: l.Quantity.Total})
		}
	}
	o.Fulfillment.Events = append(o.Fulfillment.Events, e)
	return &o.Fulfillment.Events[len(o.Fulfillment.Events)-1]
}

// derive fills in the ids and times of new entries, and each line's progress.
func (o *Order) derive() {
	now := time.Now().UTC().Truncate(time.Second)
	stamp := func(prefix string, id *string, at *time.Time) {
		if *id == "" {
			*id = prefix + rand.Text()
		}
		if at.IsZero() {
			*at = now
		}
	}
	for i := range o.Adjustments {
		a := &o.Adjustments[i]
		stamp("adj_", &a.ID, &a.OccurredAt)
		a.Status = cmp.Or(a.Status, AdjustmentCompleted)
	}
	// The same goods are first shipped and then delivered, so the two are counted apart.
	left, arrived := map[string]int64{}, map[string]int64{}
	for i := range o.Fulfillment.Events {
		e := &o.Fulfillment.Events[i]
		stamp("evt_", &e.ID, &e.OccurredAt)
		for _, l := range e.LineItems {
			switch e.Type {
			case EventShipped:
				left[l.ID] = min(left[l.ID]+l.Quantity, ucp.MaxAmount)
			case EventReturnedToSender:
				left[l.ID] = max(left[l.ID]-l.Quantity, 0)
			case EventDelivered, EventPickedUp:
				arrived[l.ID] = min(arrived[l.ID]+l.Quantity, ucp.MaxAmount)
			}
		}
	}
	for i := range o.LineItems {
		l := &o.LineItems[i]
		l.Quantity.Fulfilled = min(max(left[l.ID], arrived[l.ID]), l.Quantity.Total)
		l.Status = l.Quantity.Status()
	}
}

// continues checks that o keeps all of old's history.
func (o *Order) continues(old *Order) error {
	switch {
	case o.ID != old.ID || o.CheckoutID != old.CheckoutID || o.Currency != old.Currency:
		return errors.New("an order's id, checkout_id and currency cannot change")
	case !extends(o.LineItems, old.LineItems, func(now, was LineItem) bool { return now.ID == was.ID }):
		return errors.New("an order keeps every line in its place; remove one with SetQuantity")
	case !extends(o.Fulfillment.Events, old.Fulfillment.Events, same):
		return errors.New("an order's events cannot change; append another")
	case !extends(o.Adjustments, old.Adjustments, sameOrSettled):
		return errors.New("an order's adjustments cannot change, but for the status of a pending one; append another")
	case repeats(o.Fulfillment.Events, func(e Event) string { return e.ID }), repeats(o.Adjustments, func(a Adjustment) string { return a.ID }):
		return errors.New("the order already has an event or adjustment with this id")
	}
	return nil
}

func extends[T any](now, was []T, equal func(now, was T) bool) bool {
	return len(now) >= len(was) && slices.EqualFunc(now[:len(was)], was, equal)
}

func same[T any](now, was T) bool {
	a, err := ucp.Marshal(&now)
	b, _ := ucp.Marshal(&was) // It was read from the store.
	return err == nil && bytes.Equal(a, b)
}

func sameOrSettled(now, was Adjustment) bool {
	if was.Status == AdjustmentPending {
		was.Status = now.Status
	}
	return same(now, was)
}

func repeats[T any](list []T, id func(T) string) bool {
	seen := make(map[string]bool, len(list))
	for _, entry := range list {
		seen[id(entry)] = true
	}
	return len(seen) < len(list)
}

func untracked(events []Event) bool {
	return slices.ContainsFunc(events, func(e Event) bool {
		return e.Type == EventShipped && (e.TrackingNumber == "" || e.TrackingURL == "")
	})
}
