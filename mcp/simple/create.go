package simple

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/ucp"
)

var createTool = definition{
	name: "ucp_create_checkout", title: "Start a checkout", uri: "ucp://checkout/session",
	description: "Price some items for delivery, with fees and tax, and get a session_id. Nothing is charged yet: " +
		"show the shopper the total, then call ucp_complete_checkout.",
}

type createArguments struct {
	Items    []wanted `json:"items" ucp:"min=1" doc:"What to buy."`
	Currency string   `json:"currency,omitzero" doc:"An ISO 4217 code, such as USD. The default is the shop's currency."`
	signIn
	Extra ucp.Extra `json:",omitzero"`
}

type wanted struct {
	ProductID string `json:"product_id" doc:"An id from a search, or a SKU."`
	Quantity  int64  `json:"quantity" ucp:"min=1" doc:"How many. For goods priced per unit, such as lb, how many of that unit."`
}

type sessionResult struct {
	SessionID string    `json:"session_id"`
	Status    string    `json:"status"`
	Cart      bill      `json:"cart"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

type bill struct {
	Items    []billItem  `json:"items"`
	Subtotal json.Number `json:"subtotal"`
	// Charges are the fees, tax and discounts between the subtotal and the total.
	Charges  []billCharge `json:"charges"`
	Total    json.Number  `json:"total"`
	Currency string       `json:"currency"`
	// Delivery is the place and the slot.
	Delivery string `json:"delivery,omitzero"`
}

type billItem struct {
	ProductID string      `json:"product_id"`
	Name      string      `json:"name"`
	Quantity  json.Number `json:"quantity"`
	Unit      string      `json:"unit,omitzero"`
	Price     json.Number `json:"price"`
	Total     json.Number `json:"total"`
}

type billCharge struct {
	Type   ucp.TotalType `json:"type"`
	Name   string        `json:"name,omitzero"`
	Amount json.Number   `json:"amount"`
}

func billOf(c *checkout.Checkout) bill {
	b := bill{Subtotal: decimal(c.Totals.Amount(ucp.TotalSubtotal), c.Currency), Total: decimal(c.Total(), c.Currency), Currency: c.Currency}
	b.Delivery = delivery(c)
	for _, line := range c.LineItems {
		unit := line.Item.QuantityUnit
		amount, _ := line.Item.Amount(line.Quantity) // The pipeline has checked that it fits.
		if own := ucp.Totals(line.Totals).Amount(ucp.TotalSubtotal); own != 0 {
			amount = own
		}
		b.Items = append(b.Items, billItem{
			line.Item.ID, line.Item.Title, units(line.Quantity, unit), unitName(unit), decimal(line.Item.Price, c.Currency), decimal(amount, c.Currency),
		})
	}
	for _, t := range c.Totals {
		if t.Type != ucp.TotalSubtotal && t.Type != ucp.TotalTotal {
			b.Charges = append(b.Charges, billCharge{t.Type, t.DisplayText, decimal(t.Amount, c.Currency)})
		}
	}
	return b
}

func (s *session) create(ctx context.Context, args *createArguments) (*answer, error) {
	if limit := s.host.Limits.Lines; len(args.Items) > limit {
		return nil, fail("items holds %d, and the limit is %d. Split the order.", len(args.Items), limit)
	}
	if s.isGuest() {
		// The catalog may be open where checkout is not. Signing in comes before all else.
		if _, err := invoke(ctx, s, checkout.OpGet, "-", &checkout.GetRequest{}); !errors.Is(err, ucp.ErrNotFound) && err != nil {
			return nil, err
		}
	}
	if name := strayPlace(args.Extra); name != "" {
		return nil, fail("There is no argument %.40q here: call again without it. %s", name, addressAdvice)
	}
	currency := strings.ToUpper(strings.TrimSpace(args.Currency))
	return s.atHome(ctx, func(where ucp.Context) (*answer, error) {
		where.Currency = currency
		c, err := s.quote(ctx, slices.Clone(args.Items), where)
		if err != nil {
			return nil, err
		}
		if currency != "" && currency != c.Currency {
			s.abandon(ctx, c)
			return nil, fail("This shop sells in %s, not %.10s. Call again without currency.", c.Currency, currency)
		}
		data, err := s.show(ctx, c)
		if err != nil {
			return nil, err
		}
		next := "call ucp_complete_checkout."
		if destination, _ := c.Fulfillment.Selected(); destination == nil && c.Status != checkout.StatusReady {
			next = "call ucp_complete_checkout with a shipping_address, which may change the total."
		}
		sentence := fmt.Sprintf("The total is %s. Once the shopper agrees, %s", spoken(c.Total(), c.Currency), next)
		warnings := slices.DeleteFunc(c.Messages, func(m ucp.Message) bool { return m.Type != ucp.MessageWarning })
		return &answer{data: data, sentence: strings.TrimSpace(sentence + " " + sentences(warnings))}, nil
	})
}

// quote returns a new checkout that holds exactly the items, or says what cannot be had.
func (s *session) quote(ctx context.Context, items []wanted, where ucp.Context) (*checkout.Checkout, error) {
	steps, err := s.resolve(ctx, items, where)
	if err != nil {
		return nil, err
	}
	req := &checkout.CreateRequest{Contents: checkout.Contents{Context: where}}
	if req.LineItems, err = linesOf(items, steps); err != nil {
		return nil, err
	}
	c, err := s.open(ctx, req)
	if err != nil {
		return nil, err
	}
	// Without a catalog lookup, this is the first that we hear of goods sold by measure.
	relearnt := false
	for _, line := range c.LineItems {
		if actual := line.Item.QuantityUnit.Steps(); actual != max(steps[line.Item.ID], 1) {
			steps[line.Item.ID], relearnt = actual, true
		}
	}
	if relearnt {
		s.abandon(ctx, c)
		if req.LineItems, err = linesOf(items, steps); err != nil {
			return nil, err
		}
		if c, err = s.open(ctx, req); err != nil {
			return nil, err
		}
	}
	if !holds(c, req.LineItems) {
		s.abandon(ctx, c)
		return nil, short(c.Messages)
	}
	return c, nil
}

func (s *session) open(ctx context.Context, req *checkout.CreateRequest) (*checkout.Checkout, error) {
	c, err := invoke(ctx, s, checkout.OpCreate, "", req)
	if refusal := ucp.AsRefusal(err); refusal != nil && (refusal.Code() == ucp.CodeOutOfStock || refusal.Code() == ucp.CodeItemUnavailable) {
		return nil, short(refusal.Messages)
	}
	if err == nil && slices.ContainsFunc(c.Messages, func(m ucp.Message) bool { return m.Code == ucp.CodeAddressUndeliverable }) {
		s.abandon(ctx, c)
		return nil, ucp.ErrUndeliverable
	}
	return c, err
}

func short(messages []ucp.Message) error {
	messages = slices.DeleteFunc(messages, func(m ucp.Message) bool { return m.Code == checkout.CodeMissing })
	return fail("Not all of that can be had, so no checkout was made. %s "+
		"Lower the quantity or find something else with ucp_search_products, then call ucp_create_checkout again.", sentences(messages))
}

// abandon cancels a checkout that the caller will not hear of. If that fails, it expires.
func (s *session) abandon(ctx context.Context, c *checkout.Checkout) {
	_, _ = invoke(ctx, s, checkout.OpCancel, c.ID, &checkout.CancelRequest{})
}

func linesOf(items []wanted, steps map[string]int64) ([]ucp.LineRequest, error) {
	lines := make([]ucp.LineRequest, len(items))
	for i, item := range items {
		quantity, err := ucp.MulDiv(item.Quantity, max(steps[item.ProductID], 1), 1)
		if err != nil {
			return nil, fail("The quantity of items[%d] is too large. Lower it.", i)
		}
		lines[i] = ucp.Line(item.ProductID, quantity)
	}
	return lines, nil
}

// holds reports whether c has the full quantity of each line.
func holds(c *checkout.Checkout, lines []ucp.LineRequest) bool {
	missing := map[string]int64{}
	for _, line := range lines {
		missing[line.Item.ID] += line.Quantity
	}
	for _, line := range c.LineItems {
		missing[line.Item.ID] -= line.Quantity
	}
	return !slices.ContainsFunc(lines, func(line ucp.LineRequest) bool { return missing[line.Item.ID] != 0 })
}

// resolve replaces each item's id by that of its variant, and returns the steps in one unit of
// each. A shop with no catalog lookup takes the ids as they are.
func (s *session) resolve(ctx context.Context, items []wanted, where ucp.Context) (map[string]int64, error) {
	steps, ids := map[string]int64{}, make([]string, len(items))
	for i := range items {
		items[i].ProductID = strings.TrimSpace(items[i].ProductID)
		if ids[i] = items[i].ProductID; ids[i] == "" {
			return nil, unknownProduct("")
		}
	}
	if s.endpoints[catalog.OpLookup.Name] == nil {
		return steps, nil
	}
	exact, err := s.lookUp(ctx, ids, where)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		if exact[id] == nil {
			if exact[id], err = s.onlyVariant(ctx, id, where); err != nil {
				return nil, err
			}
		}
		items[i].ProductID, steps[exact[id].ID] = exact[id].ID, exact[id].QuantityUnit.Steps()
	}
	return steps, nil
}

// lookUp returns the variants that some ids name exactly.
func (s *session) lookUp(ctx context.Context, ids []string, where ucp.Context) (map[string]*catalog.Variant, error) {
	exact := map[string]*catalog.Variant{}
	for batch := range slices.Chunk(ids, s.host.Limits.LookupIDs) {
		res, err := invoke(ctx, s, catalog.OpLookup, "", &catalog.LookupRequest{IDs: batch, Context: where})
		if err != nil {
			return nil, err
		}
		for _, p := range res.Products {
			for i := range p.Variants {
				for _, input := range p.Variants[i].Inputs {
					if input.Match != catalog.MatchFeatured && (exact[input.ID] == nil || input.ID == p.Variants[i].ID) {
						exact[input.ID] = &p.Variants[i]
					}
				}
			}
		}
	}
	return exact, nil
}

// onlyVariant returns the variant of a product that has no other. It never picks for the shopper.
func (s *session) onlyVariant(ctx context.Context, id string, where ucp.Context) (*catalog.Variant, error) {
	p, err := s.fetch(ctx, id, where)
	if err != nil {
		return nil, err
	}
	if len(p.Variants) == 1 && !slices.ContainsFunc(p.Options, func(o catalog.Option) bool { return len(o.Values) > 1 }) {
		return &p.Variants[0], nil
	}
	var choices []string
	for _, r := range rowsOf(p) {
		choices = append(choices, fmt.Sprintf("%s (%s, %s)", r.ID, r.offer(), r.Availability))
	}
	return nil, fail("%s comes in several kinds. Call again with the product_id of one: %s.", p.Title, strings.Join(choices, "; "))
}
