package checkout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// finish makes a copy of the merchant's checkout fit to send to this caller.
func finish[Req any](p *ruler) ucp.Rule[Req, Checkout] {
	return func(ctx context.Context, req *Req, next ucp.Func[Req, Checkout]) (*Checkout, error) {
		c, err := next(ctx, req)
		if err != nil {
			return nil, err
		}
		done, envelope := *c, ucp.Envelope{}
		if c.UCP != nil {
			envelope = *c.UCP
		}
		if done.UCP = &envelope; envelope.PaymentHandlers == nil {
			envelope.PaymentHandlers = p.handlers
		}
		if len(c.Totals) == 0 || slices.ContainsFunc(c.LineItems, func(l ucp.LineItem) bool { return len(l.Totals) == 0 }) {
			if done.LineItems, done.Totals, err = ucp.CompleteBill(c.LineItems, c.Totals); err != nil {
				return nil, err
			}
		}
		if c.Status.Terminal() {
			done.ContinueURL = ""
		}
		redactor(nil).checkout(&done)
		call := ucp.CallFrom(ctx)
		envelope.PaymentHandlers = usableBy(&call.Platform, envelope.PaymentHandlers)
		done.keepActionsOf(call)
		if call.Supports(ucp.CapFulfillment) && call.Platform.Config[ucp.CapFulfillment]["supports_multi_group"] != true &&
			slices.ContainsFunc(c.Fulfillment.Methods, func(m Method) bool { return len(m.Groups) > 1 }) {
			return nil, errors.New("a fulfillment method has several groups, and the platform's config lacks supports_multi_group; send one")
		}
		return &done, nil
	}
}

// usableBy narrows handlers to the instruments that a platform can supply, and leaves out a
// handler that then has none.
func usableBy(platform *ucp.Platform, handlers ucp.PaymentHandlers) ucp.PaymentHandlers {
	usable := make(ucp.PaymentHandlers, len(handlers))
	for name, instances := range handlers {
		types, restricted := platform.Instruments[name]
		if !restricted {
			usable[name] = instances
			continue
		}
		for _, h := range instances {
			var both []ucp.AvailableInstrument
			for _, t := range slices.Compact(slices.Sorted(slices.Values(types))) {
				if h.AvailableInstruments == nil && t != "" {
					both = append(both, ucp.AvailableInstrument{Type: t})
				}
			}
			for _, offered := range h.AvailableInstruments {
				if slices.Contains(types, offered.Type) {
					both = append(both, offered)
				}
			}
			if h.AvailableInstruments = both; both != nil {
				usable[name] = append(usable[name], h)
			}
		}
	}
	return usable
}

// keepActionsOf withholds the actions of extensions that were not negotiated. The shopper must
// then do that work on the merchant's site.
func (c *Checkout) keepActionsOf(call *ucp.Call) {
	all := len(c.Actions)
	if all == 0 {
		c.Actions = nil
		return
	}
	if c.Status == StatusReady || c.Status.Terminal() {
		return // Validate reports it.
	}
	c.Actions = maps.Clone(c.Actions)
	maps.DeleteFunc(c.Actions, func(name string, _ []ucp.Action) bool { return !understands(call, name) })
	if len(c.Actions) < all && c.Status != StatusInProgress {
		c.Status = StatusRequiresEscalation
		c.Messages = append(slices.Clip(c.Messages), handOff(CodeNotReady, "The shopper has a step to take at the continue_url."))
	}
	if len(c.Actions) == 0 {
		c.Actions = nil
	}
}

// understands reports whether an action's type is named after a negotiated extension, or below one.
func understands(call *ucp.Call, action string) bool {
	switch action {
	case "dev.ucp.common.payment.device_data_collection", "dev.ucp.common.payment.three_ds_challenge":
		return call.Supports("dev.ucp.common.payment.authentication")
	}
	return call.Supports(action) || slices.ContainsFunc(call.Platform.Capabilities, func(name string) bool { return strings.HasPrefix(action, name+".") })
}

func handOff(code ucp.Code, content string) ucp.Message {
	return ucp.Message{Type: ucp.MessageError, Code: code, Content: content, Severity: ucp.SeverityBuyerInput}
}

// withoutFulfillment rewords c for a platform that cannot see or choose places and slots.
func (c *Checkout) withoutFulfillment() {
	c.Messages = slices.Clone(c.Messages)
	for i := range c.Messages {
		if m := &c.Messages[i]; strings.HasPrefix(m.Path, "$.fulfillment") {
			if m.Path = ""; isError(*m) && c.Status != StatusReady {
				m.Severity, c.Status = ucp.SeverityBuyerInput, StatusRequiresEscalation
			}
		}
	}
	if summary := c.Fulfillment.summary(); summary != "" {
		c.Messages = append(c.Messages, ucp.Info(CodeFulfillmentSummary, summary))
	}
}

// summary says where and when in one line, or is empty if either is open.
func (f *Fulfillment) summary() string {
	switch place, slot := f.Selected(); {
	case place == nil || slot == nil:
		return ""
	case place.Type == DestinationStore:
		return "Pickup at " + place.Name + ": " + slot.Title
	default:
		return "Delivery to " + place.StreetAddress + ": " + slot.Title
	}
}
