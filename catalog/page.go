package catalog

import (
	"context"

	"github.com/ucpkit/ucpkit/internal/cursor"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// Page returns the page that req asks for of matches, which are all the products that match its
// query, best first. It applies the filters, and counts the results. Cursors hold a position, so
// rank the same search the same way each time. A damaged cursor, or one from another search, is
// an error to return as it is. The result shares memory with matches.
func Page(req *SearchRequest, matches []Product) (*SearchResult, error) {
	products, page, err := pageOf(req, matches)
	if err != nil {
		return nil, err
	}
	return &SearchResult{Products: products, Pagination: page}, nil
}

func pageOf(req *SearchRequest, matches []Product) ([]Product, *ucp.Page, error) {
	s := req.sieve()
	total := len(matches)
	var passing []int
	if s.set() {
		for i := range matches {
			if s.admits(&matches[i]) {
				passing = append(passing, i)
			}
		}
		total = len(passing)
	}
	from, to, page, err := cursor.Page(req.Pagination, req.fingerprint(), total)
	switch {
	case err != nil:
		return nil, nil, err
	case !s.set():
		return matches[from:to:to], page, nil
	}
	products := make([]Product, to-from)
	for i, at := range passing[from:to] {
		products[i] = matches[at]
		s.narrow(&products[i])
	}
	return products, page, nil
}

// PageFunc is [Page] for matches that are not products yet, such as the ids that an index gives.
// It calls build, in order, only until the page is full and one more is known to pass the
// filters; each product that build returns needs a variant. With filters, the results are
// counted only if they fit on one page. It stops at build's first error, or when ctx ends.
func PageFunc[T any](ctx context.Context, req *SearchRequest, matches []T, build func(match T) (Product, error)) (*SearchResult, error) {
	s, search := req.sieve(), req.fingerprint()
	from, _, err := cursor.Read(req.Pagination.Cursor, search)
	if err != nil {
		return nil, err
	}
	size := cursor.Limit(req.Pagination, len(matches))
	products := make([]Product, 0, size)
	next := from
	for ; next < len(matches) && (len(products) < size || s.set()); next++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p, err := build(matches[next])
		if err != nil {
			return nil, err
		}
		if s.set() && !s.admits(&p) {
			continue
		}
		if len(products) == size {
			break
		}
		s.narrow(&p)
		p.complete()
		products = append(products, p)
	}
	page := &ucp.Page{HasNextPage: next < len(matches)}
	if page.HasNextPage {
		// The position is among all matches, so the next page does not build these again.
		page.Cursor = cursor.New(search, next, "")
	}
	if !s.set() {
		page.TotalCount = new(len(matches))
	} else if from == 0 && !page.HasNextPage {
		page.TotalCount = new(len(products))
	}
	return &SearchResult{Products: products, Pagination: page}, nil
}

// fingerprint returns what a cursor is bound to: all that decides which products match.
func (r *SearchRequest) fingerprint() []byte {
	b := make([]byte, 0, 128)
	for _, part := range [...]string{r.Query, r.Hint.ID, r.Hint.PostalCode, r.Context.Currency} {
		b = wire.AppendString(b, part)
	}
	if r.Filters.set() || len(r.Filters.Extra) > 0 {
		filters, _ := ucp.Marshal(&r.Filters) // A member that has no JSON form binds nothing.
		b = append(b, filters...)
	}
	if len(r.Extra) > 0 {
		inputs, _ := ucp.Marshal(&r.Extra)
		b = append(b, inputs...)
	}
	return b
}
