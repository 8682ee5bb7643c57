package checkout

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// redactor holds the texts of a request's credentials, to take them out of whatever echoes them.
type redactor []string

const placeholder = "[redacted]"

func redactorOf(p *Payment) redactor {
	var r redactor
	for i := range p.Instruments {
		if c := p.Instruments[i].Credential; c != nil {
			r.add(string(c.Token), 4)
			r.collect(map[string]any(c.Extra))
		}
	}
	return r
}

// add notes a secret, as written and as errors tend to quote it. The count is bounded, since
// each text is searched for every one.
func (r *redactor) add(secret string, shortest int) {
	quoted := strconv.Quote(secret)
	for _, form := range []string{secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret)} {
		if len(secret) >= shortest && len(*r) < 96 && !slices.Contains(*r, form) {
			*r = append(*r, form)
		}
	}
}

// collect notes the values within v that are too long to be ordinary words.
func (r *redactor) collect(v any) {
	switch v := v.(type) {
	case string:
		r.add(v, 10)
	case json.Number:
		r.add(string(v), 10)
	case []any:
		for _, element := range v {
			r.collect(element)
		}
	case map[string]any:
		for _, member := range v {
			r.collect(member)
		}
	}
}

// text returns s with a placeholder for each run of secrets. All are sought in s as it came: one
// may lie within another, or within the placeholder.
func (r redactor) text(s string) string {
	var hidden []bool
	for _, secret := range r {
		for _, rest, found := strings.Cut(s, secret); found; _, rest, found = strings.Cut(rest, secret) {
			if hidden == nil {
				hidden = make([]bool, len(s))
			}
			for i := range len(secret) {
				hidden[len(s)-len(rest)-1-i] = true
			}
		}
	}
	if hidden == nil {
		return s
	}
	var clean strings.Builder
	for i := range hidden {
		if !hidden[i] {
			clean.WriteByte(s[i])
		} else if i == 0 || !hidden[i-1] {
			clean.WriteString(placeholder)
		}
	}
	return clean.String()
}

func (r redactor) messages(messages []ucp.Message) []ucp.Message {
	if len(r) == 0 {
		return messages
	}
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Content = r.text(messages[i].Content)
	}
	return messages
}

// err returns an error of the same kind as err, whose texts hold no credential.
func (r redactor) err(err error) error {
	if err == nil || len(r) == 0 {
		return err
	}
	if fault, ok := errors.AsType[*ucp.Error](err); ok {
		clean := *fault
		if clean.Content = r.text(fault.Content); fault.Cause != nil {
			clean.Cause = errors.New(r.text(fault.Cause.Error()))
		}
		return &clean
	}
	if refusal, ok := errors.AsType[*ucp.Refusal](err); ok {
		return &ucp.Refusal{Messages: r.messages(refusal.Messages), ContinueURL: refusal.ContinueURL}
	}
	return reworded{r.text(err.Error()), err}
}

type reworded struct {
	text  string
	cause error
}

func (e reworded) Error() string { return e.text }

// Is matches sentinels without handing out the cause, whose text is not fit for a log.
func (e reworded) Is(target error) bool { return errors.Is(e.cause, target) }

// secretName reports whether an unknown member of that name is taken for a credential.
func secretName(name string, inPayment bool) bool {
	switch strings.ToLower(name) {
	case "credential", "credentials", "payment_token", "card_number", "pan", "cvc", "cvv", "cryptogram":
		return true
	case "token", "number":
		return inPayment
	}
	return false
}

// members returns a copy of open members without credentials, at any depth.
func (r redactor) members(open map[string]any, inPayment bool) map[string]any {
	if len(open) == 0 {
		return open
	}
	clean := make(map[string]any, len(open))
	for name, v := range open {
		if !secretName(name, inPayment) {
			clean[name] = r.value(v, inPayment || strings.Contains(name, "payment"))
		}
	}
	return clean
}

func (r redactor) value(v any, inPayment bool) any {
	switch v := v.(type) {
	case string:
		return r.text(v)
	case map[string]any:
		return r.members(v, inPayment)
	case ucp.Extra:
		return r.members(v, inPayment)
	case []any:
		clean := make([]any, len(v))
		for i := range v {
			clean[i] = r.value(v[i], inPayment)
		}
		return clean
	default:
		return v
	}
}

// payment returns a copy of p without credentials.
func (r redactor) payment(p Payment) Payment {
	p.Instruments, p.Extra = slices.Clone(p.Instruments), r.members(p.Extra, true)
	for i := range p.Instruments {
		in := &p.Instruments[i]
		in.ID, in.Credential = r.text(in.ID), nil
		in.Display, in.Extra = r.members(in.Display, true), r.members(in.Extra, true)
		in.BillingAddress.Extra = r.members(in.BillingAddress.Extra, true)
	}
	return p
}

// dropCredentials takes the credentials out of a request to create or update, which has no use for them.
// It replaces what it changes.
func (c *Contents) dropCredentials() {
	r := redactorOf(&c.Payment)
	c.Payment, c.Extra = r.payment(c.Payment), r.members(c.Extra, false)
	c.Buyer.Extra, c.Context.Extra = r.members(c.Buyer.Extra, false), r.members(c.Context.Extra, false)
	c.LineItems = slices.Clone(c.LineItems)
	for i := range c.LineItems {
		c.LineItems[i].Extra = r.members(c.LineItems[i].Extra, false)
	}
}

// checkout takes the credentials out of a result. It replaces what it changes.
func (r redactor) checkout(c *Checkout) {
	c.Payment, c.Messages, c.Extra = r.payment(c.Payment), r.messages(c.Messages), r.members(c.Extra, false)
	c.Buyer.Extra, c.Signals.Extra = r.members(c.Buyer.Extra, false), r.members(c.Signals.Extra, false)
}
