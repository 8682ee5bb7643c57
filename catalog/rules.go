package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/cursor"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// longestName bounds a filter's values, in bytes. Each is compared with every match.
const longestName = 500

var errNoSelectedVariant = errors.New("catalog: GetProduct returned no variant, or none that meets the product's Selected; " +
	"return every variant and leave Selected nil to have the selection made")

// Rules enforces the protocol around a merchant's catalog. The server makes one; Hint and Limits are required.
type Rules struct {
	// Hint resolves the place that a request names.
	Hint ucp.HintResolver
	// Limits has its defaults filled in.
	Limits ucp.Limits
	// Extensions names the merchant's own extensions of search.
	Extensions []string
}

// Capabilities returns catalog search and, unless lookup is nil, catalog lookup.
func (r Rules) Capabilities(search Service, lookup LookupService) []ucp.Capability {
	offered := []ucp.Capability{{Name: ucp.CapCatalogSearch, Endpoints: []ucp.Endpoint{
		OpSearch.Bind(search.SearchCatalog, r.search),
	}}}
	if lookup == nil {
		return offered
	}
	return append(offered, ucp.Capability{Name: ucp.CapCatalogLookup, Endpoints: []ucp.Endpoint{
		OpLookup.Bind(lookup.LookupCatalog, r.lookup),
		OpProduct.Bind(lookup.GetProduct, r.product),
	}})
}

func (r Rules) search(ctx context.Context, req *SearchRequest, next ucp.Func[SearchRequest, SearchResult]) (*SearchResult, error) {
	req.Query = strings.TrimSpace(req.Query)
	if !req.hasInput(slices.ContainsFunc(r.Extensions, ucp.CallFrom(ctx).Supports)) {
		return nil, ucp.Invalid("$.query", "is required, unless a filter is given")
	}
	limit := cursor.Limit(req.Pagination, r.Limits.Page)
	req.Pagination.Limit = limit
	res, err := call(ctx, r, req, next, &req.Context, &req.Filters, &req.Hint)
	if err != nil {
		return nil, err
	}
	s, products, page := req.sieve(), res.Products, res.Pagination
	switch {
	case page == nil:
		req.Pagination.Limit = limit
		if products, page, err = pageOf(req, products); err != nil {
			return nil, err
		}
	case len(products) > limit:
		// Cutting the page would lose the rest of it, since the merchant's cursor points past it.
		return nil, fmt.Errorf("catalog: SearchCatalog returned a page of %d products for a Pagination.Limit of %d; "+
			"keep to the limit, or use catalog.Page", len(products), limit)
	default:
		if products = s.sift(products); len(products) < len(res.Products) {
			page = &ucp.Page{Cursor: page.Cursor, HasNextPage: page.HasNextPage, Extra: page.Extra}
		}
	}
	products = completed(products)
	warnings := s.skipped(products)
	if page == res.Pagination && same(products, res.Products) && warnings == nil {
		return res, nil
	}
	out, m := *res, move{res.Products, products}
	out.Products, out.Pagination = products, page
	out.Messages, out.Policies = append(m.messages(res.Messages), warnings...), m.policies(res.Policies)
	return &out, nil
}

// hasInput reports whether r has a query, a filter or an extension's member to search by. Unless an
// extension is in force, a member with a plain name is a slip, such as "q".
func (r *SearchRequest) hasInput(extended bool) bool {
	if r.Query != "" || r.Filters.set() {
		return true
	}
	for name, value := range r.Filters.Extra {
		if value != nil && !isFulfillmentFilter(name) {
			return true
		}
	}
	for name, value := range r.Extra {
		if value != nil && name != "ucp" && (extended || wire.IsName(name)) {
			return true
		}
	}
	return false
}

func (r Rules) lookup(ctx context.Context, req *LookupRequest, next ucp.Func[LookupRequest, LookupResult]) (*LookupResult, error) {
	if i := slices.Index(req.IDs, ""); i >= 0 {
		return nil, ucp.Invalid(fmt.Sprintf("$.ids[%d]", i), "must not be empty")
	}
	req.IDs = distinct(req.IDs)
	if err := r.bounded("ids", len(req.IDs)); err != nil {
		return nil, err
	}
	ids := slices.Clone(req.IDs)
	res, err := call(ctx, r, req, next, &req.Context, &req.Filters, &req.Hint)
	if err != nil {
		return nil, err
	}
	out, s := *res, req.sieve()
	out.Products = newCorrelator(ids, s).correlate(res.Products)
	m := move{res.Products, out.Products}
	out.Messages, out.Policies = append(m.messages(res.Messages), s.skipped(out.Products)...), m.policies(res.Policies)
	return &out, nil
}

func (r Rules) product(ctx context.Context, req *ProductRequest, next ucp.Func[ProductRequest, ProductResult]) (*ProductResult, error) {
	if err := cmp.Or(r.bounded("selected", len(req.Selected)), checkNames(r, "preferences", req.Preferences)); err != nil {
		return nil, err
	}
	for i, choice := range req.Selected {
		if index(req.Selected[:i], func(earlier *SelectedOption) bool { return alike(earlier.Name, choice.Name) }) >= 0 {
			return nil, ucp.Invalid(fmt.Sprintf("$.selected[%d].name", i), "names an option a second time; select one value of each")
		}
	}
	res, err := call(ctx, r, req, next, &req.Context, &req.Filters, &req.Hint)
	switch _, worded := errors.AsType[*ucp.Refusal](err); {
	case !worded && errors.Is(err, ucp.ErrNotFound):
		return nil, errNoProduct()
	case err != nil:
		return nil, err
	}
	out := *res
	if err := out.Product.choose(req); err != nil {
		return nil, err
	}
	m := move{[]Product{res.Product}, []Product{out.Product}}
	out.Messages, out.Policies = append(m.messages(res.Messages), req.sieve().skipped(m.after)...), m.policies(res.Policies)
	return &out, nil
}

// call does what the three operations share: it checks the filters, resolves the hint and runs next.
func call[Req, Res any](ctx context.Context, r Rules, req *Req, next ucp.Func[Req, Res], from *ucp.Context, filters *Filters, hint *ucp.Hint) (*Res, error) {
	if price := filters.Price; price.Min != nil && price.Max != nil && *price.Min > *price.Max {
		return nil, ucp.Invalid("$.filters.price.min", "must not be above max")
	}
	err := cmp.Or(checkNames(r, "filters.categories", filters.Categories), checkNames(r, "filters.methods", filters.Methods))
	if err != nil {
		return nil, err
	}
	from.Currency = strings.ToUpper(strings.TrimSpace(from.Currency))
	if *hint, err = r.resolve(ctx, from, &filters.FulfillsTo); err != nil {
		return nil, err
	}
	res, err := next(ctx, req)
	if err != nil {
		return nil, undeliverable(err, *hint, &filters.FulfillsTo)
	}
	return res, nil
}

// checkNames refuses a list of names that would cost far more to compare than to send.
func checkNames[S ~string](r Rules, field string, names []S) error {
	if i := slices.IndexFunc(names, func(name S) bool { return len(name) > longestName }); i >= 0 {
		return ucp.Invalid(fmt.Sprintf("$.%s[%d]", field, i), fmt.Sprintf("must be at most %d bytes long", longestName))
	}
	return r.bounded(field, len(names))
}

// bounded refuses a list that is longer than a lookup may be.
func (r Rules) bounded(name string, length int) error {
	if length <= r.Limits.LookupIDs {
		return nil
	}
	return &ucp.Error{
		Code:    ucp.CodeRequestTooLarge,
		Content: fmt.Sprintf("%s holds %d values, and the limit is %d. Send fewer at a time.", name, length, r.Limits.LookupIDs),
	}
}
