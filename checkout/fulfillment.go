package checkout

import (
	"errors"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// Fulfillment is the fulfillment extension's member of a checkout.
type Fulfillment struct {
	Methods []Method `json:"methods,omitzero"`
	// AvailableMethods tells of alternatives.
	AvailableMethods []AvailableMethod `json:"available_methods,omitzero"`
	Extra            ucp.Extra         `json:",omitzero"`
}

// Selected returns the destination and the option selected under the first method. Either is nil
// if there is none.
func (f *Fulfillment) Selected() (destination *Destination, option *Option) {
	if len(f.Methods) == 0 {
		return nil, nil
	}
	m := &f.Methods[0]
	if len(m.Groups) > 0 {
		option = m.Groups[0].selected()
	}
	return findDestination(m.Destinations, m.SelectedDestinationID), option
}

// Method is how some lines reach the shopper.
type Method struct {
	ID           string         `json:"id"`
	Type         ucp.MethodType `json:"type"`
	LineItemIDs  []string       `json:"line_item_ids"`
	Destinations []Destination  `json:"destinations,omitzero"`
	// SelectedDestinationID is the id of exactly one of Destinations, or empty.
	SelectedDestinationID string `json:"selected_destination_id,omitzero"`
	// Groups holds one group, unless the platform has declared that it supports several.
	Groups []Group   `json:"groups,omitzero"`
	Extra  ucp.Extra `json:",omitzero"`
}

// Validate checks that the destinations suit the method, and that the selected one is listed once.
func (m *Method) Validate() error {
	selected := 0
	for i := range m.Destinations {
		d := &m.Destinations[i]
		if m.Type == ucp.MethodShipping && d.Type != DestinationAddress || m.Type == ucp.MethodPickup && d.Type != DestinationStore {
			return errors.New("the destinations of shipping are of type shipping_address, and those of pickup business_location")
		}
		if d.ID == m.SelectedDestinationID {
			selected++
		}
	}
	if m.SelectedDestinationID != "" && selected != 1 {
		return errors.New("exactly one of the destinations must have the selected_destination_id")
	}
	return nil
}

// DestinationType says what a [Destination] is. The set is open.
type DestinationType string

// The standard types of destination.
const (
	DestinationAddress DestinationType = "shipping_address"
	DestinationStore   DestinationType = "business_location"
)

// Destination is an address, which fills in PostalAddress, or a store, which has a Name and may
// have an Address.
type Destination struct {
	ID      string            `json:"id"`
	Type    DestinationType   `json:"type"`
	Name    string            `json:"name,omitzero"`
	Address ucp.PostalAddress `json:"address,omitzero"`
	ucp.PostalAddress
}

// Validate checks that a store has a name.
func (d *Destination) Validate() error {
	if d.Type == DestinationStore && d.Name == "" {
		return errors.New("a business_location needs a name")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Destination) SchemaRule() string {
	return `{"anyOf": [{"required": ["name"]}, {"properties": {"type": {"not": {"enum": ["business_location"]}}}}]}`
}

func findDestination(list []Destination, id string) *Destination {
	if i := slices.IndexFunc(list, func(d Destination) bool { return d.ID == id }); i >= 0 {
		return &list[i]
	}
	return nil
}

// Group is lines that travel together, with the options for them.
type Group struct {
	ID          string   `json:"id"`
	LineItemIDs []string `json:"line_item_ids"`
	Options     []Option `json:"options,omitzero"`
	// SelectedOptionID is the id of one of Options, or empty.
	SelectedOptionID string    `json:"selected_option_id,omitzero"`
	Extra            ucp.Extra `json:",omitzero"`
}

func (g *Group) selected() *Option {
	if i := slices.IndexFunc(g.Options, func(o Option) bool { return o.ID == g.SelectedOptionID }); i >= 0 {
		return &g.Options[i]
	}
	return nil
}

// Validate checks that the options have distinct ids, the selected one among them.
func (g *Group) Validate() error {
	ids := make(map[string]bool, len(g.Options))
	for i := range g.Options {
		ids[g.Options[i].ID] = true
	}
	switch {
	case len(ids) < len(g.Options):
		return errors.New("two options have the same id")
	case g.SelectedOptionID != "" && !ids[g.SelectedOptionID]:
		return errors.New("one of the options must have the selected_option_id")
	}
	return nil
}

// Option is a speed or a time slot, with its cost.
type Option struct {
	ID string `json:"id"`
	// Title is enough to choose by.
	Title string `json:"title"`
	// Description repeats neither the title nor the price.
	Description             ucp.Description `json:"description,omitzero"`
	Carrier                 string          `json:"carrier,omitzero"`
	EarliestFulfillmentTime time.Time       `json:"earliest_fulfillment_time,omitzero"`
	LatestFulfillmentTime   time.Time       `json:"latest_fulfillment_time,omitzero"`
	Totals                  []ucp.Total     `json:"totals"`
	Extra                   ucp.Extra       `json:",omitzero"`
}

// Price returns the option's total, in minor units.
func (o *Option) Price() int64 { return ucp.Totals(o.Totals).Amount(ucp.TotalTotal) }

// AvailableMethod is another way that some lines could be had.
type AvailableMethod struct {
	Type        ucp.MethodType `json:"type"`
	LineItemIDs []string       `json:"line_item_ids"`
	// FulfillableOn is "now", or an ISO 8601 date or time.
	FulfillableOn string `json:"fulfillable_on,omitzero"`
	// Description stands alone: what, when and where.
	Description string    `json:"description,omitzero"`
	Extra       ucp.Extra `json:",omitzero"`
}

// FulfillmentRequest is the fulfillment extension's member of a request.
type FulfillmentRequest struct {
	// Methods holds the chosen way to get the goods, usually one.
	Methods []MethodRequest `json:"methods,omitzero"`
	Extra   ucp.Extra       `json:",omitzero"`
}

// DeliverTo returns the request for delivery to an address. An empty option takes the first.
func DeliverTo(address ucp.PostalAddress, optionID string) FulfillmentRequest {
	f := Select(ucp.MethodShipping, "", optionID)
	f.Methods[0].Destinations = []DestinationRequest{{PostalAddress: address}}
	return f
}

// Select returns the request for a store or a saved address, by its id. An empty option takes
// the first.
func Select(method ucp.MethodType, destinationID, optionID string) FulfillmentRequest {
	m := MethodRequest{Type: method, SelectedDestinationID: destinationID, LineItemIDs: []string{}}
	if optionID != "" {
		m.Groups = []GroupRequest{{ID: groupID, SelectedOptionID: optionID}}
	}
	return FulfillmentRequest{Methods: []MethodRequest{m}}
}

// groupID is the id of the engine's one group.
const groupID = "all"

// MethodRequest is a method as an agent asks for it.
type MethodRequest struct {
	// ID is that of the method in the checkout, on an update.
	ID string `json:"id,omitzero"`
	// Type is "shipping" for delivery, or "pickup".
	Type ucp.MethodType `json:"type,omitzero"`
	// LineItemIDs lists the lines that it is for. A lone method is for all of them.
	LineItemIDs []string `json:"line_item_ids,omitzero"`
	// Destinations holds delivery addresses, under "shipping" only. A lone one is selected.
	Destinations []DestinationRequest `json:"destinations,omitzero"`
	// SelectedDestinationID is the id of a store, of a saved address, or of one of destinations.
	// It outranks the context.
	SelectedDestinationID string `json:"selected_destination_id,omitzero"`
	// Groups selects an option, such as a time slot. Without it, the first is selected.
	Groups []GroupRequest `json:"groups,omitzero"`
	Extra  ucp.Extra      `json:",omitzero"`

	// Hint is the selected destination as the pipeline resolved it or, if there is none, as much
	// of the context as suits the method. An address that the agent wrote has no ID in it.
	Hint ucp.Hint `json:"-"`
}

// DestinationRequest is a delivery address as an agent writes it.
type DestinationRequest struct {
	// ID names the address within this checkout. Given alone, it is a saved address.
	ID string `json:"id,omitzero"`
	// Type may be left out: it is always "shipping_address".
	Type DestinationType `json:"type,omitzero"`
	ucp.PostalAddress
}

// GroupRequest selects an option for a group.
type GroupRequest struct {
	// ID is that of the group in the checkout, on an update.
	ID string `json:"id,omitzero"`
	// SelectedOptionID is the id of one of the group's options.
	SelectedOptionID string    `json:"selected_option_id,omitzero"`
	Extra            ucp.Extra `json:",omitzero"`
}
