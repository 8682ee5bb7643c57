package ucp

import "errors"

// Codes of the warning that a discount code was refused.
const (
	CodeDiscountInvalid               Code = "discount_code_invalid"
	CodeDiscountExpired               Code = "discount_code_expired"
	CodeDiscountAlreadyApplied        Code = "discount_code_already_applied"
	CodeDiscountCombinationDisallowed Code = "discount_code_combination_disallowed"
	CodeDiscountUserNotLoggedIn       Code = "discount_code_user_not_logged_in"
	CodeDiscountUserIneligible        Code = "discount_code_user_ineligible"
)

// DiscountsRequest is the discount extension's member of a request.
type DiscountsRequest struct {
	// Codes replaces the codes sent before, and [] clears them. Letter case does not matter.
	Codes []string `json:"codes,omitzero"`
	Extra Extra    `json:",omitzero"`
}

// Discounts is the discount extension's member of a cart or checkout.
type Discounts struct {
	// Codes echoes the request's, refused ones too.
	Codes []string `json:"codes,omitzero"`
	// Applied lists every discount in force, with or without a code.
	Applied []AppliedDiscount `json:"applied,omitzero"`
	Extra   Extra             `json:",omitzero"`
}

// AppliedDiscount is a discount in force.
type AppliedDiscount struct {
	// Code is empty for an automatic discount.
	Code  string `json:"code,omitzero"`
	Title string `json:"title"`
	// Amount is the saving in minor units, above zero.
	Amount    int64 `json:"amount" ucp:"min=0"`
	Automatic bool  `json:"automatic,omitzero"`
	// Method is "each" if worked out line by line, or "across" if split among lines.
	Method string `json:"method,omitzero" ucp:"enum=each|across"`
	// Priority is the order of application, from 1.
	Priority int `json:"priority,omitzero" ucp:"min=1"`
	// Provisional marks a discount that rests on the unverified claim in Eligibility.
	Provisional bool   `json:"provisional,omitzero"`
	Eligibility string `json:"eligibility,omitzero" ucp:"format=name"`
	// Allocations say where Amount falls, and sum to it.
	Allocations []Allocation `json:"allocations,omitzero"`
	Extra       Extra        `json:",omitzero"`
}

// Allocation is the part of a discount that falls on one line or row.
type Allocation struct {
	// Path is an RFC 9535 path, such as $.line_items[0].
	Path   string `json:"path"`
	Amount int64  `json:"amount" ucp:"min=0"`
	Extra  Extra  `json:",omitzero"`
}

// Validate checks that the discount saves something, and that its allocations sum to it.
func (d *AppliedDiscount) Validate() error {
	switch {
	case d.Amount == 0:
		return errors.New("the amount must be above zero; leave out a discount that saves nothing")
	case d.Automatic && d.Code != "":
		return errors.New("an automatic discount has no code")
	case len(d.Allocations) == 0:
		return nil
	}
	var sum tally
	for _, a := range d.Allocations {
		sum.add(a.Amount)
	}
	return sum.mustBe(d.Amount, "the amount", "its allocations")
}
