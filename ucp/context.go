package ucp

// Context is what an agent knows of the shopper's situation. It is a hint, and proves nothing.
// For where the goods go, read the request's [Hint], which the pipeline resolves from it.
type Context struct {
	// Location is the id of a store, to pick up there.
	Location string `json:"location,omitzero"`
	// BuyerAddressLocation is the id of one of the shopper's saved addresses, to deliver there.
	BuyerAddressLocation string `json:"buyer_address_location,omitzero"`
	// PostalCode asks for delivery within that postal code.
	PostalCode string `json:"postal_code,omitzero"`
	// AddressRegion is the shopper's state or province.
	AddressRegion string `json:"address_region,omitzero"`
	// AddressCountry is the shopper's country, best as a two-letter code.
	AddressCountry string `json:"address_country,omitzero"`
	// Intent is what the shopper is trying to do, in their words.
	Intent string `json:"intent,omitzero"`
	// Language is a BCP 47 tag. It outranks the Accept-Language header.
	Language string `json:"language,omitzero"`
	// Currency is the ISO 4217 code that the shopper prefers, and that price filters are in.
	Currency string `json:"currency,omitzero"`
	// Eligibility lists unverified claims, such as membership of a loyalty programme.
	Eligibility []string `json:"eligibility,omitzero" ucp:"unique,format=name"`
	// Payment lists how the shopper would like to pay, favourite first.
	Payment []PaymentPreference `json:"payment,omitzero"`
	Extra   Extra               `json:",omitzero"`
}

// PaymentPreference is a way that the shopper would like to pay.
type PaymentPreference struct {
	// Handler is the name of a payment handler.
	Handler string `json:"handler" ucp:"format=name"`
	// Types lists types of instrument, such as "card".
	Types []string `json:"types,omitzero"`
	Extra Extra    `json:",omitzero"`
}

// Signals is what the platform itself observed, for fraud checks. Keep it no longer than the
// purchase needs.
type Signals struct {
	// BuyerIP is the shopper's IP address.
	BuyerIP string `json:"dev.ucp.buyer_ip,omitzero"`
	// UserAgent is the shopper's browser or app.
	UserAgent string `json:"dev.ucp.user_agent,omitzero"`
	Extra     Extra  `json:",omitzero" ucp:"keys=name"`
}

// Attribution holds campaign and click ids. It must not change a response.
type Attribution map[string]string

// Buyer is who is buying, as the agent tells it.
type Buyer struct {
	// FirstName is the shopper's given name.
	FirstName string `json:"first_name,omitzero"`
	// LastName is the shopper's family name.
	LastName string `json:"last_name,omitzero"`
	// Email is where confirmations go.
	Email string `json:"email,omitzero"`
	// PhoneNumber is in E.164 form, such as +13125550100.
	PhoneNumber string `json:"phone_number,omitzero"`
	// Consent holds the shopper's choices, by the purposes that an earlier response listed.
	Consent Consent `json:"consent,omitzero" ucp:"keys=name,ext=dev.ucp.shopping.buyer_consent"`
	Extra   Extra   `json:",omitzero"`
}

// PageRequest asks for one page of a search.
type PageRequest struct {
	// Cursor comes from the previous page of the same search.
	Cursor string `json:"cursor,omitzero"`
	// Limit is the most results wanted. The default is 10.
	Limit int   `json:"limit,omitzero" ucp:"min=1"`
	Extra Extra `json:",omitzero"`
}
