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
	aboutDelivery  = regexp.MustCompile(`(?i)addr|ship|deliver|street|line1|postal|zip`)
	aboutRecipient = regexp.MustCompile(`(?i)^((first|last|full|recipient)_?)?name$|recipient|phone|email`)
)

// destination returns the address that was given, or nil. One that cannot be read whole is
// refused, since the goods would go somewhere else.
func (args *completeArguments) destination() (*ucp.PostalAddress, error) {
	const advice = "Call again with a shipping_address that has line1, line2 if any, city, state, postal_code and country."
	to := &args.ShippingAddress
	for _, name := range slices.Sorted(maps.Keys(args.Extra)) {
		if args.Extra[name] != nil && aboutDelivery.MatchString(name) && !strings.Contains(name, "billing") {
			return nil, fail("Nothing was charged: there is no argument %.40q. %s", name, advice)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to.Extra)) {
		if value := to.Extra[name]; value != nil && value != "" && !aboutRecipient.MatchString(name) {
			return nil, fail("Nothing was charged: shipping_address has no member %.40q. %s", name, advice)
		}
	}
	if cmp.Or(to.Line1, to.Line2, to.City, to.State, to.PostalCode, to.Country) == "" {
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
