package ucp

import (
	"errors"
	"strconv"
)

// Common codes of UN/CEFACT Recommendation 20.
const (
	UnitEach       = "C62"
	UnitPound      = "LBR"
	UnitOunce      = "ONZ"
	UnitKilogram   = "KGM"
	UnitGram       = "GRM"
	UnitLitre      = "LTR"
	UnitMillilitre = "MLT"
)

// QuantityUnit says what a quantity counts: steps of 10^-Scale of Unit. With pounds at scale 2,
// a quantity of 150 is 1.5 lb, and the price is for one pound. Nil means whole items, and the
// methods accept it.
type QuantityUnit struct {
	// Unit is a UN/CEFACT Recommendation 20 code, such as LBR or KGM.
	Unit string `json:"unit"`
	// Scale is the number of decimals in a quantity.
	Scale int `json:"scale,omitzero" ucp:"min=0,max=15"`
	// DisplayText is the unit as a shopper reads it, such as "lb".
	DisplayText string `json:"display_text"`
	// Increment is the number of steps that quantities are multiples of. The default is 1.
	Increment int64 `json:"increment,omitzero" ucp:"min=1"`
	Extra     Extra `json:",omitzero"`
}

// Steps returns the quantity that makes one whole unit: 10^Scale.
func (u *QuantityUnit) Steps() int64 {
	steps := int64(1)
	if u != nil {
		for range u.Scale {
			steps *= 10
		}
	}
	return steps
}

// Code returns u's Unit, or [UnitEach] for nil.
func (u *QuantityUnit) Code() string {
	if u == nil {
		return UnitEach
	}
	return u.Unit
}

// Format writes a quantity for a shopper, as "3" or "1.50 lb".
func (u *QuantityUnit) Format(quantity int64) string {
	if u.Code() == UnitEach {
		return strconv.FormatInt(quantity, 10)
	}
	return Decimal(quantity, u.Scale) + " " + u.DisplayText
}

// Validate checks that whole items have no decimals.
func (u *QuantityUnit) Validate() error { return validateScale(u.Unit, u.Scale) }

// SchemaRule states Validate in JSON Schema.
func (*QuantityUnit) SchemaRule() string { return scaleRule }

// Measure is an amount of something: Value steps of 10^-Scale of Unit.
type Measure struct {
	Value       int64  `json:"value"`
	Unit        string `json:"unit"`
	Scale       int    `json:"scale,omitzero" ucp:"min=0,max=15"`
	DisplayText string `json:"display_text"`
	Extra       Extra  `json:",omitzero"`
}

// Validate checks that whole items have no decimals.
func (m *Measure) Validate() error { return validateScale(m.Unit, m.Scale) }

// SchemaRule states Validate in JSON Schema.
func (*Measure) SchemaRule() string { return scaleRule }

const scaleRule = `{"not": {"required": ["scale"], "properties": {"unit": {"enum": ["C62"]}, "scale": {"minimum": 1}}}}`

func validateScale(unit string, scale int) error {
	if unit == UnitEach && scale != 0 {
		return errors.New("the unit C62 counts whole items, so its scale must be 0")
	}
	return nil
}

// UnitPrice lets shoppers compare packs: an item that holds Measure costs Amount per Reference.
type UnitPrice struct {
	Amount    int64   `json:"amount" ucp:"min=0"`
	Currency  string  `json:"currency" ucp:"format=currency"`
	Measure   Measure `json:"measure"`
	Reference Measure `json:"reference"`
	Extra     Extra   `json:",omitzero"`
}

// Validate checks that both measures are positive and of one unit.
func (p *UnitPrice) Validate() error {
	switch {
	case p.Measure.Value < 1 || p.Reference.Value < 1:
		return errors.New("the values of measure and reference must be at least 1")
	case p.Measure.Unit != p.Reference.Unit:
		return errors.New("measure and reference must have the same unit")
	}
	return nil
}

// SchemaRule states the bounds of Validate in JSON Schema.
func (*UnitPrice) SchemaRule() string {
	return `{"properties": {
		"reference": {"properties": {"value": {"minimum": 1}}},
		"measure": {"properties": {"value": {"minimum": 1}}}}}`
}
