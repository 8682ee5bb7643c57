package cart

import (
	"math/rand/v2"
	"strconv"

	"github.com/ucpkit/ucpkit/ucp"
)

// slot is a requested line in its place.
type slot struct {
	want *ucp.LineRequest
	old  *ucp.LineItem // the line that it continues, or nil
	id   string        // that of the priced line; empty if it was left out
}

// arrange pairs each requested line with the old line that it continues, by line id or else by
// item, and orders them: those that stay as before, then the new ones as requested.
func arrange(wanted []ucp.LineRequest, old []ucp.LineItem) []slot {
	heirs := make([]*ucp.LineRequest, len(old))
	placed := make([]bool, len(wanted))
	index := make(map[string]int, len(old))
	for i := range old {
		index[old[i].ID] = i
	}
	for w := range wanted {
		if i, ok := index[wanted[w].ID]; ok && heirs[i] == nil {
			heirs[i], placed[w] = &wanted[w], true
		}
	}

	// Chain the unclaimed lines of each item, first to last, so that repeats pair up in order.
	clear(index)
	next := make([]int, len(old))
	for i := len(old) - 1; i >= 0; i-- {
		if heirs[i] == nil {
			next[i], index[old[i].Item.ID] = index[old[i].Item.ID], i+1
		}
	}
	for w := range wanted {
		if i := index[wanted[w].Item.ID] - 1; i >= 0 && !placed[w] {
			heirs[i], placed[w], index[wanted[w].Item.ID] = &wanted[w], true, next[i]
		}
	}

	slots := make([]slot, 0, len(wanted))
	for i, heir := range heirs {
		if heir != nil {
			slots = append(slots, slot{want: heir, old: &old[i]})
		}
	}
	for w := range wanted {
		if !placed[w] {
			slots = append(slots, slot{want: &wanted[w]})
		}
	}
	return slots
}

// lineID returns old's id, or a new one. Random ids are never reused, with no counter to keep.
func lineID(old *ucp.LineItem) string {
	if old != nil {
		return old.ID
	}
	return "li_" + strconv.FormatUint(rand.Uint64(), 36)
}

// linkParents points each parent_id at the line that the agent meant, which may have named a new
// line with an id of its own, and clears one whose parent is gone.
func linkParents(lines []ucp.LineItem, slots []slot) {
	var ids map[string]string
	for i := range lines {
		if lines[i].ParentID == "" {
			continue
		}
		if ids == nil {
			ids = make(map[string]string, 2*len(slots))
			for _, s := range slots {
				ids[s.want.ID], ids[s.id] = s.id, s.id
			}
		}
		if lines[i].ParentID = ids[lines[i].ParentID]; lines[i].ParentID == lines[i].ID {
			lines[i].ParentID = ""
		}
	}
}
