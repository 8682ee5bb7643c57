package simple

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/ucp"
)

type address struct {
	Line1      string    `json:"line1,omitzero" doc:"The number and street."`
	Line2      string    `json:"line2,omitzero" doc:"The apartment or floor."`
	City       string    `json:"city,omitzero" doc:"The city."`
	State      string    `json:"state,omitzero" doc:"The state or province."`
	PostalCode string    `json:"postal_code,omitzero" doc:"The ZIP or postal code."`
	Country    string    `json:"country,omitzero" doc:"The country, best as a two-letter code."`
	Extra      ucp.Extra `json:",omitzero"`
}

var (
	placeName     = regexp.MustCompile(`(?i)addr|shipping|ship_?to|deliver|destination|location|street|line_?1|postal|zip`)
	harmlessName  = regexp.MustCompile(`(?i)^(_?meta|billing_?address|e?mail_?address)$`)
	recipientName = regexp.MustCompile(`(?i)^(((first|last|full|recipient)_?)?name|recipient|phone(_?number)?|email)$`)
)

const addressAdvice = "Give ucp_complete_checkout a shipping_address that has line1, line2 if any, city, state, postal_code and country."

// strayPlace returns an unknown argument that names a place, or holds one, or else "". To pass it
// over would send the goods somewhere else.
func strayPlace(unknown map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		within, _ := unknown[name].(map[string]any)
		if unknown[name] != nil && !harmlessName.MatchString(name) && (placeName.MatchString(name) || strayPlace(within) != "") {
			return name
		}
	}
	return ""
}

// destination returns the address that was given, or nil. One that cannot be read whole is refused.
func (args *completeArguments) destination() (*ucp.PostalAddress, error) {
	if name := strayPlace(args.Extra); name != "" {
		return nil, fail("Nothing was charged: there is no argument %.40q. %s", name, addressAdvice)
	}
	to := &args.ShippingAddress
	empty := cmp.Or(to.Line1, to.Line2, to.City, to.State, to.PostalCode, to.Country) == ""
	for _, name := range slices.Sorted(maps.Keys(to.Extra)) {
		value := to.Extra[name]
		if _, text := value.(string); value != nil && value != "" && (empty || !text || !recipientName.MatchString(name)) {
			return nil, fail("Nothing was charged: shipping_address has no member %.40q. %s", name, addressAdvice)
		}
	}
	if empty {
		return nil, nil
	}
	return &ucp.PostalAddress{
		StreetAddress: to.Line1, ExtendedAddress: to.Line2, AddressLocality: to.City,
		AddressRegion: to.State, PostalCode: to.PostalCode, AddressCountry: to.Country,
	}, nil
}

// delivery says where and when a checkout's goods go, or is "" if that is open.
func delivery(c *checkout.Checkout) string {
	to, slot := c.Fulfillment.Selected()
	if to == nil {
		return ""
	}
	parts := []string{to.Name, to.StreetAddress, to.ExtendedAddress, to.AddressLocality, to.PostalCode}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	if slot != nil {
		text += " (" + slot.Title + ")"
	}
	return text
}
