package simple

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/lease"
	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/ucp"
)

var productTool = definition{
	name: "ucp_get_product", title: "Get a product", uri: "ucp://products/details",
	description: "Get one product's description, price and availability, with the other sizes or kinds that it comes in.",
}

type productArguments struct {
	ProductID string `json:"product_id" doc:"An id from a search, or a SKU."`
	signIn
}

type productResult struct {
	row
	SKU         string   `json:"sku,omitzero"`
	Description string   `json:"description"`
	Categories  []string `json:"categories,omitzero"`
	ImageURL    string   `json:"image_url,omitzero"`
	URL         string   `json:"url,omitzero"`
	// Variants lists every choice, this one too.
	Variants []row `json:"variants"`
}

func (s *session) product(ctx context.Context, args *productArguments) (*answer, error) {
	return s.atHome(ctx, func(where ucp.Context) (*answer, error) {
		p, err := s.fetch(ctx, strings.TrimSpace(args.ProductID), where)
		if err != nil {
			return nil, err
		}
		v, whole := &p.Variants[0], p
		if len(p.Selected) > 0 { // The id named a variant, so the others were left out.
			if whole, err = s.fetch(ctx, p.ID, where); err != nil {
				return nil, err
			}
		}
		res := &productResult{row: rowOf(p, v), SKU: v.SKU, URL: cmp.Or(v.URL, p.URL), Variants: rowsOf(whole),
			Description: cmp.Or(v.Description.Plain, p.Description.Plain, v.Description.Markdown, v.Description.HTML)}
		for _, category := range slices.Concat(p.Categories, v.Categories) {
			res.Categories = append(res.Categories, category.Value)
		}
		media := slices.Concat(v.Media, p.Media)
		if i := slices.IndexFunc(media, func(m catalog.Media) bool { return m.Type == "image" }); i >= 0 {
			res.ImageURL = media[i].URL
		}
		return &answer{data: res, sentence: fmt.Sprintf("%s, and is %s.", res.offer(), strings.ReplaceAll(res.Availability, "_", " "))}, nil
	})
}

func (r *row) offer() string {
	return strings.TrimSuffix(fmt.Sprintf("%s costs %s %s per %s", r.Name, r.Price, r.Currency, r.Unit), " per ")
}

func rowsOf(p *catalog.Product) []row {
	all := make([]row, len(p.Variants))
	for i := range all {
		all[i] = rowOf(p, &p.Variants[i])
	}
	return all
}

// fetch returns the variant that id names or, since it selects no option, all of a product's.
func (s *session) fetch(ctx context.Context, id string, where ucp.Context) (*catalog.Product, error) {
	if id == "" {
		return nil, unknownProduct(id)
	}
	res, err := invoke(ctx, s, catalog.OpProduct, "", &catalog.ProductRequest{ID: id, Selected: []catalog.SelectedOption{}, Context: where})
	if errors.Is(err, ucp.ErrNotFound) {
		return nil, unknownProduct(id)
	}
	if err != nil {
		return nil, err
	}
	return &res.Product, nil
}

func unknownProduct(id string) error {
	return fail("No product has the id or SKU %.100q. Find one with ucp_search_products, and use its id.", id)
}

func (a *adapter) categories() mcpserver.Resource {
	return mcpserver.Resource{
		Definition: &sdk.Resource{
			URI: "ucp://catalog/categories", Name: "categories", Title: "Categories", MIMEType: "application/json",
			Description: "The shop's categories, any of which ucp_search_products takes as its category.",
		},
		Read: func(ctx context.Context, _ *mcpserver.Call) ucp.Reply {
			body, err := a.readCategories(ctx)
			if err != nil {
				a.host.Logger.ErrorContext(ctx, "ucp: list the categories", "error", err)
				return httpio.Fault(&ucp.Error{Code: ucp.CodeInternal, Content: "The server failed."})
			}
			return ucp.Reply{Body: body}
		},
	}
}

func (a *adapter) readCategories(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, a.host.Limits.Timeout)
	defer cancel()
	var categories []catalog.Category
	err := lease.Safely(func() (err error) {
		categories, err = a.Categories.Categories(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	var list struct {
		Categories []string `json:"categories"`
	}
	for _, category := range categories {
		list.Categories = append(list.Categories, category.Value)
	}
	return ucp.Marshal(&list)
}
