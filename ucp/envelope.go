package ucp

// Status says whether an operation had an effect to report. Empty means success.
type Status string

// The values of [Envelope.Status].
const (
	StatusSuccess Status = "success"
	StatusError   Status = "error"
)

// Envelope is the "ucp" member of a response or a profile. In a result, leave it nil: the
// pipeline writes it. If you set one, its version, status and capabilities are still replaced.
type Envelope struct {
	Version string `json:"version" ucp:"format=version"`
	Status  Status `json:"status,omitzero" ucp:"enum=success|error"`
	// SupportedVersions maps other releases to their profiles' URLs.
	SupportedVersions map[string]string `json:"supported_versions,omitzero" ucp:"keys=version,format=uri"`
	// Services lists, in a profile, each service's endpoints.
	Services map[string][]ServiceEntry `json:"services,omitzero" ucp:"keys=name"`
	// Capabilities lists what is offered or, in a response, what was in force.
	Capabilities map[string][]CapabilityEntry `json:"capabilities,omitzero" ucp:"keys=name"`
	// PaymentHandlers lists the ways to pay, by the name of their specification.
	PaymentHandlers PaymentHandlers `json:"payment_handlers,omitzero" ucp:"keys=name"`
	// MapOrder gives the order in which to show the keys of the named maps.
	MapOrder map[string][]string `json:"map_order,omitzero"`
	// RequestConstraints is a constraint expression that the next request must meet. You enforce it.
	RequestConstraints map[string]any `json:"request_constraints,omitzero"`
	Extra              Extra          `json:",omitzero"`
}

// ServiceEntry is one transport of a service in a profile.
type ServiceEntry struct {
	Version   string         `json:"version" ucp:"format=version"`
	ID        string         `json:"id,omitzero"`
	Spec      string         `json:"spec,omitzero" ucp:"format=uri"`
	Schema    string         `json:"schema,omitzero" ucp:"format=uri"`
	Transport string         `json:"transport" ucp:"enum=rest|mcp|a2a|embedded"`
	Endpoint  string         `json:"endpoint,omitzero" ucp:"format=uri"`
	Config    map[string]any `json:"config,omitzero"`
	Extra     Extra          `json:",omitzero"`
}

// CapabilityEntry is one version of a capability in a profile or a response.
type CapabilityEntry struct {
	Version string `json:"version" ucp:"format=version"`
	ID      string `json:"id,omitzero"`
	Spec    string `json:"spec,omitzero" ucp:"format=uri"`
	Schema  string `json:"schema,omitzero" ucp:"format=uri"`
	// Extends names an extension's parents. The protocol allows one name or a list of them.
	Extends any            `json:"extends,omitzero"`
	Config  map[string]any `json:"config,omitzero"`
	Extra   Extra          `json:",omitzero"`
}

// PaymentHandlers maps the reverse-domain name of a way to pay to its configured instances.
type PaymentHandlers map[string][]PaymentHandler

// PaymentHandler is one way to pay.
type PaymentHandler struct {
	// ID is what an instrument gives as its handler_id.
	ID string `json:"id"`
	// Version is the version of the handler's own specification, as YYYY-MM-DD.
	Version string `json:"version" ucp:"format=version"`
	Spec    string `json:"spec,omitzero" ucp:"format=uri"`
	Schema  string `json:"schema,omitzero" ucp:"format=uri"`
	// AvailableInstruments restricts what the handler takes. Nil means no restriction.
	AvailableInstruments []AvailableInstrument `json:"available_instruments,omitzero" ucp:"min=1"`
	// Config is public: it appears in the profile.
	Config map[string]any `json:"config,omitzero"`
	Extra  Extra          `json:",omitzero"`
}

// AvailableInstrument is a type of instrument that a handler takes.
type AvailableInstrument struct {
	Type string `json:"type"`
	// Constraints is a constraint expression on such instruments.
	Constraints map[string]any `json:"constraints,omitzero"`
	Extra       Extra          `json:",omitzero"`
}

// Profile is the document at /.well-known/ucp, or a platform's counterpart.
type Profile struct {
	UCP Envelope `json:"ucp"`
	// Keys verify the signatures of the profile's owner.
	Keys  []JWK `json:"keys,omitzero"`
	Extra Extra `json:",omitzero"`
}

// JWK is a public key, as RFC 7517 writes it. It has no place for private members.
type JWK struct {
	KeyID      string   `json:"kid"`
	Type       string   `json:"kty"`
	Curve      string   `json:"crv,omitzero"`
	X          string   `json:"x,omitzero"`
	Y          string   `json:"y,omitzero"`
	Algorithm  string   `json:"alg,omitzero"`
	Use        string   `json:"use,omitzero"`
	Operations []string `json:"key_ops,omitzero"`
}
