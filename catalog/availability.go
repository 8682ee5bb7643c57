package catalog

import (
	"errors"

	"github.com/ucpkit/ucpkit/ucp"
)

// Status qualifies an [Availability]. The set is open; with one of your own, set Available too.
type Status string

// The standard statuses. The first three can be bought.
const (
	InStock      Status = "in_stock"
	Backorder    Status = "backorder"
	Preorder     Status = "preorder"
	OutOfStock   Status = "out_of_stock"
	Discontinued Status = "discontinued"
)

// Availability says whether something can be had. Agents read either field, so the server fills
// in the one that you leave out. The zero value says nothing.
type Availability struct {
	Available *bool     `json:"available,omitzero"`
	Status    Status    `json:"status,omitzero"`
	Extra     ucp.Extra `json:",omitzero"`
}

// Stock returns the availability of something that is in stock, or out of it.
func Stock(inStock bool) Availability {
	if inStock {
		return Availability{Available: new(true), Status: InStock}
	}
	return Availability{Available: new(false), Status: OutOfStock}
}

// Buyable reports whether nothing in a says that the item cannot be had. Available outranks Status.
func (a Availability) Buyable() bool {
	if a.Available != nil {
		return *a.Available
	}
	return a.Status != OutOfStock && a.Status != Discontinued
}

// partial reports whether one field is missing, and follows from the other.
func (a *Availability) partial() bool {
	switch a.Status {
	case "":
		return a.Available != nil
	case InStock, Backorder, Preorder, OutOfStock, Discontinued:
		return a.Available == nil
	default:
		return false
	}
}

func (a *Availability) complete() {
	switch {
	case !a.partial():
	case a.Available == nil:
		a.Available = new(a.Buyable())
	case *a.Available:
		a.Status = InStock
	default:
		a.Status = OutOfStock
	}
}

// Fulfillment says how a variant can reach the shopper.
type Fulfillment struct {
	// Methods has one entry for each type.
	Methods []Method  `json:"methods,omitzero"`
	Extra   ucp.Extra `json:",omitzero"`
}

// Validate checks that no type of method is listed twice.
func (f *Fulfillment) Validate() error {
	for i := range f.Methods {
		for j := range i {
			if f.Methods[i].Type == f.Methods[j].Type {
				return errors.New("methods must list each type once, for one location")
			}
		}
	}
	return nil
}

// Method is one way in which a variant can reach the shopper.
type Method struct {
	Type ucp.MethodType `json:"type"`
	// Description is shown as it is: "Ready in two hours".
	Description ucp.Description `json:"description,omitzero"`
	// Availability outranks the variant's, for this method.
	Availability Availability `json:"availability,omitzero"`
	// Location is the id of the store, for pickup. Checkout must accept it as a destination.
	Location string `json:"location,omitzero"`
	// Options previews some of the choices that checkout will offer, such as the cheapest and the fastest.
	Options []MethodOption `json:"options,omitzero"`
	Extra   ucp.Extra      `json:",omitzero"`
}

// MethodOption is one choice within a [Method].
type MethodOption struct {
	ID string `json:"id"`
	// Title tells it from the others without its description.
	Title       string          `json:"title"`
	Description ucp.Description `json:"description,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`
}
