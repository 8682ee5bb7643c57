package checkout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// checkOpen refuses a write to a checkout that has ended, or is being paid for.
func (c *Checkout) checkOpen() error {
	switch c.Status {
	case StatusCompleted:
		return ucp.Refuse(ucp.Unrecoverable(CodeClosed, "This checkout is already completed, and has its order. This call changed nothing."))
	case StatusCanceled:
		return ucp.Refuse(ucp.Unrecoverable(CodeClosed, "This checkout was canceled, or has expired. Create another."))
	case StatusInProgress:
		return ucp.Refuse(ucp.Recoverable(CodeInProgress,
			"A payment is under way, so this call changed nothing. Get the checkout in a few seconds, to see how it ended."))
	default:
		return nil
	}
}

// checkReady refuses to complete a checkout in any status but ready.
func (c *Checkout) checkReady() error {
	if err := c.checkOpen(); err != nil || c.Status == StatusReady {
		return err
	}
	return &ucp.Refusal{Messages: c.notReady()}
}

func (c *Checkout) notReady() []ucp.Message {
	var blocked []ucp.Message
	for _, name := range slices.Sorted(maps.Keys(c.Actions)) {
		for i := range c.Actions[name] {
			blocked = append(blocked, ucp.Recoverable(CodeNotReady, "Nothing was charged: this action comes first.").
				At(fmt.Sprintf("$.actions['%s'][%d]", name, i)))
		}
	}
	if blocked != nil {
		return blocked
	}
	return []ucp.Message{ucp.Recoverable(CodeNotReady, "Nothing was charged: resolve the checkout's other errors first.")}
}

// checkPayment refuses a payment that is not one tokenized instrument of an advertised handler.
func checkPayment(p *Payment, handlers ucp.PaymentHandlers, free bool) error {
	refuse := func(path, content string) error {
		return ucp.Refuse(ucp.Recoverable(ucp.CodePaymentFailed, content).At("$.payment.instruments" + path))
	}
	switch {
	case len(p.Instruments) == 0 && free:
		return nil
	case len(p.Instruments) != 1:
		return refuse("", "Send exactly one payment instrument.")
	}
	in := &p.Instruments[0]
	handler := findHandler(handlers, in.HandlerID)
	if handler == nil {
		return refuse("[0].handler_id", "This is not the id of one of the checkout's ucp.payment_handlers.")
	}
	i := slices.IndexFunc(handler.AvailableInstruments, func(a ucp.AvailableInstrument) bool { return a.Type == in.Type })
	switch c := in.Credential; {
	case i < 0 && handler.AvailableInstruments != nil:
		return refuse("[0].type", "This type is not among the handler's available_instruments.")
	case c == nil:
		return nil
	case c.Type == "network_token" && i >= 0 && namesCredential(handler.AvailableInstruments[i].Constraints, c.Type):
		return nil
	case strings.EqualFold(c.Type, "pan") || strings.EqualFold(c.Type, "network_token") || c.Extra["number"] != nil:
		return refuse("[0]", "Card numbers are not accepted. Have the payment handler turn the card into a token.")
	}
	return nil
}

func findHandler(handlers ucp.PaymentHandlers, id string) *ucp.PaymentHandler {
	for _, instances := range handlers {
		if i := slices.IndexFunc(instances, func(h ucp.PaymentHandler) bool { return h.ID == id }); i >= 0 {
			return &instances[i]
		}
	}
	return nil
}

// namesCredential reports whether an instrument's constraints list that type of credential.
func namesCredential(constraints map[string]any, credentialType string) bool {
	type expression struct {
		Properties map[string]*expression `json:"properties,omitzero"`
		Enum       []any                  `json:"enum,omitzero"`
		Const      any                    `json:"const,omitzero"`
	}
	var x expression
	data, err := ucp.Marshal(&constraints)
	if err != nil || ucp.Unmarshal(data, &x) != nil || x.Properties["credential"] == nil {
		return false
	}
	rule := x.Properties["credential"].Properties["type"]
	return rule != nil && (rule.Const == credentialType || slices.Contains(rule.Enum, any(credentialType)))
}

// missingConsentData returns an error for each channel that the shopper opted into without saying
// how to be reached on it.
func missingConsentData(b ucp.Buyer) []ucp.Message {
	var missing []ucp.Message
	for _, channel := range []struct{ segment, member, value string }{
		{ucp.ConsentMarketingEmail, "email", b.Email},
		{ucp.ConsentMarketingSMS, "phone_number", b.PhoneNumber},
	} {
		s := b.Consent[ucp.ConsentMarketing].Segments[channel.segment]
		if s.Granted && s.Source == ucp.SourcePlatform && strings.TrimSpace(channel.value) == "" {
			missing = append(missing, ucp.Recoverable(CodeMissingConsentData,
				"The consent to "+channel.segment+" needs the buyer's "+channel.member+". Give it, or withdraw that consent.").At("$.buyer."+channel.member))
		}
	}
	return missing
}

// unverified returns an error for each discount that rests on a claim which nobody has verified.
func (c *Checkout) unverified() []ucp.Message {
	var found []ucp.Message
	for _, d := range c.Discounts.Applied {
		if d.Provisional {
			m := ucp.Recoverable(CodeEligibilityInvalid, "The claim "+d.Eligibility+" could not be verified. Take it out of context.eligibility to go on without its discount.")
			if i := slices.Index(c.Context.Eligibility, d.Eligibility); i >= 0 {
				m.Path = fmt.Sprintf("$.context.eligibility[%d]", i)
			}
			found = append(found, m)
		}
	}
	return found
}

func isError(m ucp.Message) bool { return m.Type == ucp.MessageError }

// refuse returns a refusal with those messages, or nil if there are none.
func refuse(messages []ucp.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return &ucp.Refusal{Messages: messages}
}
