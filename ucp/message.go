package ucp

import "errors"

// MessageType says how much a [Message] matters.
type MessageType string

// The types of message.
const (
	MessageError   MessageType = "error"
	MessageWarning MessageType = "warning"
	MessageInfo    MessageType = "info"
)

// Severity says who can resolve an error.
type Severity string

// The severities of an error.
const (
	// SeverityRecoverable means that the agent can mend its request and try again.
	SeverityRecoverable Severity = "recoverable"
	// SeverityBuyerInput means that the shopper must supply something on your site.
	SeverityBuyerInput Severity = "requires_buyer_input"
	// SeverityBuyerReview means that the shopper must approve something on your site.
	SeverityBuyerReview Severity = "requires_buyer_review"
	// SeverityUnrecoverable means that there is no resource left to act on.
	SeverityUnrecoverable Severity = "unrecoverable"
)

// Code identifies a message or an [Error] to a program. The set is open: add your own.
type Code string

// Codes of business outcomes.
const (
	CodeNotFound                 Code = "not_found"
	CodeLocationNotFound         Code = "location_not_found"
	CodeAddressUndeliverable     Code = "address_undeliverable"
	CodeOutOfStock               Code = "out_of_stock"
	CodeItemUnavailable          Code = "item_unavailable"
	CodeQuantityAdjusted         Code = "quantity_adjusted"
	CodeQuantityUnitMismatch     Code = "quantity_unit_mismatch"
	CodeBatchLimitApplied        Code = "batch_limit_applied"
	CodePaymentFailed            Code = "payment_failed"
	CodeCapabilitiesIncompatible Code = "capabilities_incompatible"
)

// Codes of the four messages that Google's grocery agent matches word for word. The pipeline
// sends them, and replaces any other wording under these codes.
const (
	CodePickupNotSupported   Code = "pickup_not_supported"
	CodeNoDeliveryAddresses  Code = "no_delivery_addresses_stored"
	CodeNoPickupLocations    Code = "no_pickup_locations_stored"
	CodeSavedAddressRequired Code = "buyer_address_locations_required"
)

// Message tells the agent, and through it the shopper, about an outcome. Make one with [Info],
// [Warning], [Recoverable] or [Unrecoverable].
type Message struct {
	Type MessageType `json:"type" ucp:"enum=error|warning|info"`
	// Code is required on errors and warnings.
	Code Code `json:"code,omitzero"`
	// Path is the RFC 9535 path, from the response's root, of what the message is about.
	Path string `json:"path,omitzero"`
	// ContentType is "plain", the default, or "markdown".
	ContentType string `json:"content_type,omitzero" ucp:"enum=plain|markdown"`
	Content     string `json:"content"`
	// Severity is required on errors.
	Severity Severity `json:"severity,omitzero" ucp:"enum=recoverable|requires_buyer_input|requires_buyer_review|unrecoverable"`
	// Presentation is "disclosure" on a warning that must stay visible. The default is "notice".
	Presentation string `json:"presentation,omitzero"`
	// ImageURL is a warning's symbol.
	ImageURL string `json:"image_url,omitzero" ucp:"format=uri"`
	// URL leads to more about a warning.
	URL   string `json:"url,omitzero" ucp:"format=uri"`
	Extra Extra  `json:",omitzero"`
}

// Info returns a message that needs no action.
func Info(code Code, content string) Message {
	return Message{Type: MessageInfo, Code: code, Content: content}
}

// Warning returns a message that the shopper must be shown.
func Warning(code Code, content string) Message {
	return Message{Type: MessageWarning, Code: code, Content: content}
}

// Recoverable returns an error that the agent can mend by changing its request.
func Recoverable(code Code, content string) Message {
	return Message{Type: MessageError, Code: code, Content: content, Severity: SeverityRecoverable}
}

// Unrecoverable returns an error that leaves no resource to act on.
func Unrecoverable(code Code, content string) Message {
	return Message{Type: MessageError, Code: code, Content: content, Severity: SeverityUnrecoverable}
}

// At returns m about the value at path.
func (m Message) At(path string) Message {
	m.Path = path
	return m
}

// Validate checks that m has the members its type requires.
func (m *Message) Validate() error {
	switch {
	case m.Type != MessageInfo && m.Code == "":
		return errors.New("an error or a warning needs a code")
	case m.Type == MessageError && m.Severity == "":
		return errors.New("an error needs a severity")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Message) SchemaRule() string {
	return `{"anyOf": [
		{"properties": {"type": {"enum": ["info"]}}},
		{"properties": {"type": {"enum": ["warning"]}}, "required": ["code"]},
		{"required": ["code", "severity"]}]}`
}

// GuideMessage returns the exact message that the grocery guide mandates under code, and false
// for a code that is not one of its four.
func GuideMessage(code Code) (Message, bool) {
	switch code {
	case CodePickupNotSupported:
		return PickupNotSupported(), true
	case CodeNoDeliveryAddresses:
		return NoDeliveryAddresses(), true
	case CodeNoPickupLocations:
		return NoPickupLocations(), true
	case CodeSavedAddressRequired:
		return SavedAddressRequired(), true
	default:
		return Message{}, false
	}
}

// PickupNotSupported returns the guide's message for a merchant that only delivers.
func PickupNotSupported() Message {
	return Info(CodePickupNotSupported, "In store pickup is not supported. Only delivery is available.")
}

// NoDeliveryAddresses returns the guide's message for a shopper with no saved address.
func NoDeliveryAddresses() Message {
	return Info(CodeNoDeliveryAddresses, "No delivery addresses stored on the linked account.")
}

// NoPickupLocations returns the guide's message for a shopper with no saved store.
func NoPickupLocations() Message {
	return Info(CodeNoPickupLocations, "No stored pickup store locations found for the linked account.")
}

// SavedAddressRequired returns the guide's error for a shopper who must first save an address.
func SavedAddressRequired() Message {
	return Recoverable(CodeSavedAddressRequired, "The partner you are trying to connect with this tool "+
		"doesn't have any saved delivery address for the linked account. Inform the user they must first "+
		"add a delivery address for their linked account on partner's app/website, then continue the journey here.")
}
