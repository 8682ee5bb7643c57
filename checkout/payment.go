package checkout

import (
	"fmt"
	"log/slog"

	"github.com/ucpkit/ucpkit/ucp"
)

// Payment holds the instruments of a checkout.
type Payment struct {
	// Instruments holds the ways to pay. Completion takes exactly one.
	Instruments []Instrument `json:"instruments,omitzero"`
	Extra       ucp.Extra    `json:",omitzero"`
}

// CardToken returns a payment by one card, which that handler has turned into a token.
func CardToken(handlerID string, token ucp.Secret) Payment {
	return Payment{Instruments: []Instrument{{
		ID: "card", HandlerID: handlerID, Type: "card", Credential: &Credential{Type: "token", Token: token},
	}}}
}

// Instrument is one way to pay, such as a card.
type Instrument struct {
	// ID is the platform's own name for the instrument.
	ID string `json:"id"`
	// HandlerID is the id of one of the checkout's ucp.payment_handlers.
	HandlerID string `json:"handler_id"`
	// Type is the kind of instrument, such as "card".
	Type string `json:"type"`
	// Selected marks the one that the shopper chose.
	Selected bool `json:"selected,omitzero"`
	// BillingAddress is the address that the instrument is registered to.
	BillingAddress ucp.PostalAddress `json:"billing_address,omitzero"`
	// Credential is what the handler gave for this payment. It is never returned or stored.
	Credential *Credential `json:"credential,omitzero" ucp:"secret"`
	// Display is what to show of it, such as brand and last_digits.
	Display map[string]any `json:"display,omitzero"`
	Extra   ucp.Extra      `json:",omitzero"`
}

// Credential authorizes a payment. It prints, logs and marshals as a placeholder.
type Credential struct {
	// Type is the handler's name for this kind of credential, such as "token".
	Type string `json:"type"`
	// Token stands for the card or account. Never send a card number.
	Token ucp.Secret `json:"token,omitzero"`
	Extra ucp.Extra  `json:",omitzero"`
}

// Format prints the placeholder, for every verb.
func (c Credential) Format(f fmt.State, verb rune) { c.Token.Format(f, verb) }

// LogValue logs the placeholder.
func (c Credential) LogValue() slog.Value { return c.Token.LogValue() }

// MarshalText returns the placeholder.
func (c Credential) MarshalText() ([]byte, error) { return c.Token.MarshalText() }
