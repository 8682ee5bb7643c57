package location

import (
	"context"
	"errors"

	"github.com/ucpkit/ucpkit/internal/cursor"
	"github.com/ucpkit/ucpkit/ucp"
)

// search is the rule of search_locations.
func (e *enforcer) search(ctx context.Context, req *SearchRequest, next ucp.Func[SearchRequest, SearchResult]) (*SearchResult, error) {
	t := req.terms()
	if err := t.check(ctx, e.searches); err != nil {
		return nil, err
	}
	p, err := newPager(t, req.Pagination, e.Limits.Page)
	if err != nil {
		return nil, err
	}
	shopper, browse := ucp.Shopper(ctx) != "", req.Browse()

	ask := *req
	ask.Pagination.Cursor, ask.Pagination.Limit = p.theirs, p.limit
	savedOnly := e.DeliveryOnly || shopper && browse
	if savedOnly {
		ask.Query, ask.Distance, ask.Serves, ask.Filters = "", nil, nil, Filters{}
		ask.Pagination.Cursor, ask.Pagination.Limit = "", maxSaved
	}
	got, err := next(ctx, &ask)
	if err != nil {
		return nil, err
	}

	res := *got
	res.BuyerAddresses = firstSaved(unique(savedAddresses(ctx, got.BuyerAddresses)))
	res.Locations = unique(e.refine(got.Locations, t))
	if savedOnly {
		res.Locations, res.Pagination = firstSaved(res.Locations), nil
	} else if res.Pagination != nil && len(res.Locations) < len(got.Locations) {
		page := *res.Pagination
		page.TotalCount, res.Pagination = nil, &page // It counted some that do not match.
	}
	if e.DeliveryOnly {
		res.Locations = res.Locations[:0]
	}
	if res.Messages, err = e.searchMessages(&res, shopper, browse); err != nil {
		return nil, err
	}
	if res.Locations, res.Pagination, err = p.cut(res.Locations, res.Pagination); err != nil {
		return nil, err
	}
	return &res, e.checkHours(res.Locations)
}

func firstSaved[T any](list []T) []T { return list[:min(len(list), maxSaved)] }

// unique drops from list, in place, the places that repeat an id, and clears the inputs.
func unique[T any, P place[T]](list []T) []T {
	seen := make(map[string]bool, len(list))
	kept := list[:0]
	for i := range list {
		if id, inputs := P(&list[i]).identity(); !seen[id] {
			seen[id], *inputs = true, nil
			kept = append(kept, list[i])
		}
	}
	return kept
}

// searchMessages returns the guide's messages that are true of res, then the service's others.
// A service may itself say that it has no pickup, or needs a saved address, where res agrees.
func (e *enforcer) searchMessages(res *SearchResult, shopper, browse bool) (messages []ucp.Message, err error) {
	others, claimed := splitGuide(res.Messages)
	noStores, noAddresses := len(res.Locations) == 0, shopper && len(res.BuyerAddresses) == 0
	if noAddresses && browse && (e.RequireSavedAddress || claimed[ucp.CodeSavedAddressRequired]) {
		return nil, ucp.Refuse(ucp.SavedAddressRequired())
	}
	switch {
	case e.DeliveryOnly, noStores && claimed[ucp.CodePickupNotSupported]:
		messages = append(messages, ucp.PickupNotSupported())
	case noStores && shopper && browse:
		messages = append(messages, ucp.NoPickupLocations())
	}
	if noAddresses {
		messages = append(messages, ucp.NoDeliveryAddresses())
	}
	return append(messages, others...), nil
}

// splitGuide parts a service's own messages from its copies of the guide's.
func splitGuide(messages []ucp.Message) (others []ucp.Message, claimed map[ucp.Code]bool) {
	for _, m := range messages {
		if _, guide := ucp.GuideMessage(m.Code); !guide {
			others = append(others, m)
			continue
		}
		if claimed == nil {
			claimed = map[ucp.Code]bool{}
		}
		claimed[m.Code] = true
	}
	return others, claimed
}

// pager pages whatever a service returns: its whole list, or pages of its own of any size. The
// agent's cursor wraps the service's, with the number of results to pass over from there.
type pager struct {
	search      []byte
	theirs      string
	skip, limit int
}

func newPager(t terms, req ucp.PageRequest, most int) (p pager, err error) {
	p.search, p.limit = t.digest(), cursor.Limit(req, most)
	p.skip, p.theirs, err = cursor.Read(req.Cursor, p.search)
	return p, err
}

func (p pager) cut(stores []Location, theirs *ucp.Page) ([]Location, *ucp.Page, error) {
	total := len(stores)
	from := min(p.skip, total)
	to := from + min(p.limit, total-from)
	page := new(ucp.Page)
	if theirs != nil {
		page.TotalCount, page.Extra = theirs.TotalCount, theirs.Extra
	} else if p.theirs == "" {
		page.TotalCount = &total
	}
	switch {
	case to < total:
		page.Cursor = cursor.New(p.search, to, p.theirs)
	case theirs == nil || !theirs.HasNextPage:
	case theirs.Cursor == "" || theirs.Cursor == p.theirs:
		return nil, nil, errors.New("SearchLocations set Pagination.HasNextPage without a new Cursor; set one, or leave Pagination nil to have the list paged")
	default:
		page.Cursor = cursor.New(p.search, p.skip-from, theirs.Cursor)
	}
	page.HasNextPage = page.Cursor != ""
	return stores[from:to], page, nil
}
