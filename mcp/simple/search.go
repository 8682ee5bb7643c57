package simple

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

var searchTool = definition{
	name: "ucp_search_products", title: "Search products", uri: "ucp://products/search-results",
	description: "Find things to buy, best match first. Each result can be bought now, and its id is a product_id for the other tools.",
}

const (
	defaultLimit = 10
	// streamPage is the size of a page when each is sent as progress.
	streamPage = 10
	// countedProducts is how many products are read to count results, beyond those that the limit needs.
	countedProducts = 100
	// mostProducts ends a search through products of which nearly none can be bought.
	mostProducts = 1000
)

type searchArguments struct {
	Query    string   `json:"query" ucp:"blank" doc:"A few words for what the shopper wants, such as \"salted butter\"."`
	Category string   `json:"category,omitzero" doc:"Only products in this category."`
	MaxPrice *float64 `json:"max_price,omitzero" ucp:"min=0" doc:"The highest price, in the shop's currency, such as 4.99."`
	Limit    int      `json:"limit,omitzero" ucp:"min=1" doc:"The most results to return. The default is 10."`
	signIn
}

// row is one variant.
type row struct {
	ID       string      `json:"id"`
	Name     string      `json:"name"`
	Price    json.Number `json:"price"`
	Currency string      `json:"currency"`
	// Unit is what the price is for, and a quantity counts, for goods sold by measure.
	Unit         string   `json:"unit,omitzero"`
	Availability string   `json:"availability"`
	Rating       *float64 `json:"rating,omitzero"`
}

func rowOf(p *catalog.Product, v *catalog.Variant) row {
	r := row{
		ID: v.ID, Name: v.Title, Price: decimal(v.Price.Amount, v.Price.Currency), Currency: v.Price.Currency, Unit: unitName(v.QuantityUnit),
		Availability: string(cmp.Or(v.Availability.Status, catalog.Stock(v.Availability.Buyable()).Status)),
	}
	named := slices.ContainsFunc(strings.Fields(p.Title), func(word string) bool { return strings.Contains(v.Title, word) })
	if !named { // Some shops title a variant "Large".
		r.Name = p.Title + " (" + v.Title + ")"
	}
	if rating := cmp.Or(v.Rating, p.Rating); rating != nil {
		r.Rating = &rating.Value
	}
	return r
}

type rows struct {
	Products []row `json:"products"`
}

type searchResult struct {
	rows
	TotalCount int `json:"total_count"`
}

func (s *session) search(ctx context.Context, args *searchArguments) (*answer, error) {
	return s.atHome(ctx, func(where ucp.Context) (*answer, error) {
		req := &catalog.SearchRequest{Query: args.Query, Context: where}
		if category := strings.TrimSpace(args.Category); category != "" {
			req.Filters.Categories = []string{category}
		}
		if args.MaxPrice != nil {
			if err := s.setBudget(ctx, req, *args.MaxPrice); err != nil {
				return nil, err
			}
		}
		found, exact, err := s.gather(ctx, req, min(cmp.Or(args.Limit, defaultLimit), s.host.Limits.Page))
		if err != nil {
			return nil, err
		}
		said := &answer{data: found}
		switch {
		case found.TotalCount == 0:
			said.sentence = "Nothing that can be bought matches. Try other words, a higher max_price, or no category."
		case exact:
			said.sentence = fmt.Sprintf("Found %d; here are the best %d.", found.TotalCount, len(found.Products))
		default:
			said.sentence = fmt.Sprintf("Found about %d or more; here are the best %d.", found.TotalCount, len(found.Products))
		}
		return said, nil
	})
}

// setBudget filters req by price, in the currency that its first match is sold in.
func (s *session) setBudget(ctx context.Context, req *catalog.SearchRequest, budget float64) error {
	probe := *req
	probe.Pagination.Limit = 1
	if strings.TrimSpace(probe.Query) == "" {
		probe.Filters.Price.Max = new(int64(ucp.MaxAmount)) // A search needs some criterion.
	}
	res, err := invoke(ctx, s, catalog.OpSearch, "", &probe)
	if err != nil {
		return err
	}
	if len(res.Products) > 0 {
		req.Context.Currency = res.Products[0].PriceRange.Min.Currency
	}
	req.Filters.Price.Max = new(atMost(budget, req.Context.Currency))
	return nil
}

// gather pages through a search, and reports whether its count is exact. Past the products that
// it has read, it counts one result for each that the merchant says is left.
func (s *session) gather(ctx context.Context, req *catalog.SearchRequest, limit int) (found *searchResult, exact bool, err error) {
	found, req.Pagination.Limit = new(searchResult), countedProducts
	if s.call.Progress != nil {
		req.Pagination.Limit = streamPage
	}
	for read := 0; ctx.Err() == nil; {
		res, err := invoke(ctx, s, catalog.OpSearch, "", req)
		if err != nil {
			return nil, false, err
		}
		before := len(found.Products)
		found.add(req, res.Products, limit)
		s.progress(found.Products[before:], len(found.Products))
		read += len(res.Products)
		page := res.Pagination
		if page == nil || !page.HasNextPage {
			return found, true, nil
		}
		if len(found.Products) == limit && read >= countedProducts || read >= mostProducts || len(res.Products) == 0 {
			if page.TotalCount != nil {
				found.TotalCount += max(*page.TotalCount-read, 0)
			}
			return found, false, nil
		}
		req.Pagination.Cursor = page.Cursor
	}
	return nil, false, ctx.Err()
}

func (r *searchResult) add(req *catalog.SearchRequest, products []catalog.Product, limit int) {
	for i := range products {
		for j := range products[i].Variants {
			if v := &products[i].Variants[j]; v.Availability.Buyable() && req.AllowsPrice(v.Price) {
				if r.TotalCount++; len(r.Products) < limit {
					r.Products = append(r.Products, rowOf(&products[i], v))
				}
			}
		}
	}
}

// progress sends a page of results, as JSON in the message of a notification.
func (s *session) progress(page []row, sofar int) {
	if s.call.Progress == nil || len(page) == 0 {
		return
	}
	if message, err := ucp.Marshal(&rows{page}); err == nil {
		s.call.Progress(sdk.ProgressNotificationParams{Progress: float64(sofar), Message: string(message)})
	}
}
