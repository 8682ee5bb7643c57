package client

import (
	"context"
	"errors"
	"iter"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

// Products yields every product of a search, and fetches each page when it is reached. An error
// is yielded once, last.
func (c *Client) Products(ctx context.Context, req *catalog.SearchRequest) iter.Seq2[*catalog.Product, error] {
	return pages(req, func(req *catalog.SearchRequest) *ucp.PageRequest { return &req.Pagination },
		func(req *catalog.SearchRequest) ([]catalog.Product, *ucp.Page, error) {
			res, err := c.SearchCatalog(ctx, req)
			if err != nil {
				return nil, nil, err
			}
			return res.Products, res.Pagination, nil
		})
}

// Locations is to stores what [Client.Products] is to products.
func (c *Client) Locations(ctx context.Context, req *location.SearchRequest) iter.Seq2[*location.Location, error] {
	return pages(req, func(req *location.SearchRequest) *ucp.PageRequest { return &req.Pagination },
		func(req *location.SearchRequest) ([]location.Location, *ucp.Page, error) {
			res, err := c.SearchLocations(ctx, req)
			if err != nil {
				return nil, nil, err
			}
			return res.Locations, res.Pagination, nil
		})
}

func pages[Req, T any](first *Req, at func(*Req) *ucp.PageRequest, fetch func(*Req) ([]T, *ucp.Page, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		req := new(Req)
		if first != nil {
			*req = *first
		}
		for seen := map[string]bool{"": true, at(req).Cursor: true}; ; {
			items, page, err := fetch(req)
			for i := range items {
				if !yield(&items[i], nil) {
					return
				}
			}
			switch {
			case err != nil:
				yield(nil, err)
				return
			case page == nil || !page.HasNextPage:
				return
			case seen[page.Cursor]:
				yield(nil, errors.New("the merchant promises a next page, but its cursor is missing or came before"))
				return
			}
			seen[page.Cursor], at(req).Cursor = true, page.Cursor
		}
	}
}
