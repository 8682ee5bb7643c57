package ucp

import (
	"context"
	"log/slog"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// PostalAddress is a street address. It logs as a placeholder.
type PostalAddress struct {
	// StreetAddress is the number and street.
	StreetAddress string `json:"street_address,omitzero"`
	// ExtendedAddress is the apartment, floor or care-of line.
	ExtendedAddress string `json:"extended_address,omitzero"`
	// AddressLocality is the city.
	AddressLocality string `json:"address_locality,omitzero"`
	// AddressRegion is the state or province.
	AddressRegion string `json:"address_region,omitzero"`
	// AddressCountry is the country, best as a two-letter code.
	AddressCountry string `json:"address_country,omitzero"`
	// PostalCode is the ZIP or postal code.
	PostalCode string `json:"postal_code,omitzero"`
	// FirstName is the recipient's given name.
	FirstName string `json:"first_name,omitzero"`
	// LastName is the recipient's family name.
	LastName string `json:"last_name,omitzero"`
	// PhoneNumber reaches the recipient.
	PhoneNumber string `json:"phone_number,omitzero"`
	Extra       Extra  `json:",omitzero"`
}

// LogValue keeps the address out of logs.
func (PostalAddress) LogValue() slog.Value { return slog.StringValue(redacted) }

// Locality is an area, given by any of country, region and postal code.
type Locality struct {
	// AddressCountry is the country, best as a two-letter code.
	AddressCountry string `json:"address_country,omitzero"`
	// AddressRegion is the state or province.
	AddressRegion string `json:"address_region,omitzero"`
	// PostalCode is the ZIP or postal code.
	PostalCode string `json:"postal_code,omitzero"`
	Extra      Extra  `json:",omitzero"`
}

// Geo is a point on the WGS 84 ellipsoid. It logs as a placeholder.
type Geo struct {
	// Latitude is in degrees north.
	Latitude float64 `json:"latitude" ucp:"min=-90,max=90"`
	// Longitude is in degrees east.
	Longitude float64 `json:"longitude" ucp:"min=-180,max=180"`
	Extra     Extra   `json:",omitzero"`
}

// LogValue keeps the coordinates out of logs.
func (Geo) LogValue() slog.Value { return slog.StringValue(redacted) }

// NormalizePostalCode returns the form in which postal codes compare: capitals and digits, with
// no space or punctuation, and a ZIP+4 cut to its ZIP. "sw1a 1aa" gives "SW1A1AA".
func NormalizePostalCode(code string) string {
	code = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, norm.NFKC.String(code))
	if len(code) == 9 && strings.Trim(code, "0123456789") == "" {
		return code[:5]
	}
	return code
}

// HintKind says how a request named its place.
type HintKind string

// The kinds of hint, in rising precedence. Only HintStore means pickup.
const (
	// HintNone is delivery, to no place yet. Use your default shelf.
	HintNone HintKind = ""
	// HintPostalCode is delivery somewhere within a postal code.
	HintPostalCode HintKind = "postal_code"
	// HintAddress is delivery to an address.
	HintAddress HintKind = "address"
	// HintStore is pickup at a store.
	HintStore HintKind = "store"
)

// Hint is the place that a request wants prices and stock for. The pipeline has resolved it: a
// store exists, and a saved address is this shopper's. If you do not serve the place, return
// [ErrUndeliverable].
type Hint struct {
	Kind HintKind `json:"kind,omitzero"`
	// ID and Name are those of the store or saved address.
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
	// PostalCode is the place's, after [NormalizePostalCode], whatever the kind.
	PostalCode string `json:"postal_code,omitzero"`
	// Address is as much as is known of the place, as written.
	Address PostalAddress `json:"address,omitzero"`
	Geo     *Geo          `json:"geo,omitzero"`
}

// Pickup reports whether the shopper collects the goods. Otherwise they are delivered.
func (h Hint) Pickup() bool { return h.Kind == HintStore }

// LogValue logs the kind, and keeps the place out of logs.
func (h Hint) LogValue() slog.Value { return slog.StringValue(string(h.Kind)) }

// HintResolver turns a request's context, which may be nil, into its hint, as the caller of
// ctx. An id that names no such place gives a [*Refusal].
type HintResolver func(ctx context.Context, from *Context) (Hint, error)
