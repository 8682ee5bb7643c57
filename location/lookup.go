package location

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

// lookup is the rule of lookup_locations.
func (e *enforcer) lookup(ctx context.Context, req *LookupRequest, next ucp.Func[LookupRequest, LookupResult]) (*LookupResult, error) {
	t := req.terms()
	if err := t.check(ctx, e.lookups); err != nil {
		return nil, err
	}
	ids, skipped := batch(req.IDs, e.Limits.LookupIDs)
	ask := *req
	ask.IDs = slices.Clone(ids)
	got, err := next(ctx, &ask)
	if errors.Is(err, ucp.ErrNotFound) && len(ids) == 1 { // An unknown id is no failure.
		got, err = new(LookupResult), nil
	}
	if err != nil {
		return nil, err
	}

	res := *got
	resolved := make(map[string]bool, len(ids))
	for _, id := range ids {
		resolved[id] = false
	}
	res.Locations = append([]Location{}, correlate(e.refine(got.Locations, t), resolved)...)
	res.BuyerAddresses = correlate(savedAddresses(ctx, got.BuyerAddresses), resolved)
	res.Messages = lookupMessages(&res)
	explained := slices.ContainsFunc(res.Messages, func(m ucp.Message) bool { return m.Code == ucp.CodeNotFound })
	for _, id := range ids {
		// With criteria, a missing store may exist and merely fail them.
		if !resolved[id] && !explained && t.criteria() == 0 {
			res.Messages = append(res.Messages, ucp.Info(ucp.CodeNotFound, fmt.Sprintf("No store or saved address has the id %.200q.", id)))
		}
	}
	if skipped > 0 {
		res.Messages = append(res.Messages, ucp.Info(ucp.CodeBatchLimitApplied, fmt.Sprintf(
			"A lookup takes at most %d distinct ids. The last %d of %d were not processed; send those in another request.",
			len(ids), skipped, len(ids)+skipped)))
	}
	return &res, e.checkHours(res.Locations)
}

// batch returns the first distinct ids, up to most, and the number of distinct ones left over.
func batch(all []string, most int) (ids []string, skipped int) {
	seen := make(map[string]bool)
	for _, id := range all {
		if !seen[id] && len(ids) < most {
			ids = append(ids, id)
		}
		seen[id] = true
	}
	return ids, len(seen) - len(ids)
}

// correlate returns the places that were asked for, each once, with inputs that name the
// requested ids: its own, and the aliases that the service gave. The keys of resolved are the
// requested ids, and it marks those that are answered.
func correlate[T any, P place[T]](list []T, resolved map[string]bool) (kept []T) {
	at := make(map[string]int, len(resolved))
	for i := range list {
		id, given := P(&list[i]).identity()
		aliases := *given
		*given = nil
		for _, input := range append([]Input{{ID: id}}, aliases...) {
			if _, asked := resolved[input.ID]; !asked {
				continue
			}
			resolved[input.ID] = true
			if _, ok := at[id]; !ok {
				at[id] = len(kept)
				kept = append(kept, list[i])
			}
			_, inputs := P(&kept[at[id]]).identity()
			if j := slices.IndexFunc(*inputs, func(in Input) bool { return in.ID == input.ID }); j < 0 {
				*inputs = append(*inputs, input)
			} else if input.Extra != nil {
				(*inputs)[j] = input
			}
		}
	}
	return kept
}

// lookupMessages returns the service's messages. Of the guide's, only the one about pickup can
// be said of a lookup: the others describe a search.
func lookupMessages(res *LookupResult) []ucp.Message {
	others, claimed := splitGuide(res.Messages)
	if claimed[ucp.CodePickupNotSupported] && len(res.Locations) == 0 {
		return append([]ucp.Message{ucp.PickupNotSupported()}, others...)
	}
	return others
}
