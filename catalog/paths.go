package catalog

import (
	"regexp"
	"strconv"

	"github.com/ucpkit/ucpkit/ucp"
)

// Messages and policies point at products and variants by position. When the rules move or leave
// out some, the pointers follow, or an allergen warning would end up on another product.

// positions captures the indexes of the product, the variant and the method that a path begins with.
var positions = func() *regexp.Regexp {
	member := func(name string) string { return `(?:\.` + name + `\b|\[['"]` + name + `['"]\])` }
	const at = `\[(\d+)\]`
	return regexp.MustCompile(`^\$(?:` + member("product") + `|` + member("products") + at + `)` +
		`(?:` + member("variants") + at + `(?:` + member("fulfillment") + member("methods") + at + `)?)?`)
}()

// move is a merchant's products, and what the rules made of them.
type move struct{ before, after []Product }

// messages returns the messages about what remains, pointing at its new place.
func (m move) messages(all []ucp.Message) (kept []ucp.Message) {
	for _, message := range all {
		if path, remains := m.follow(message.Path); remains {
			kept = append(kept, message.At(path))
		}
	}
	return kept
}

// policies returns the policies that cover what remains, pointing at its new place.
func (m move) policies(all []ucp.Policy) (kept []ucp.Policy) {
	for _, policy := range all {
		var paths []string
		for _, old := range policy.AppliesTo {
			if path, remains := m.follow(old); remains {
				paths = append(paths, path)
			}
		}
		if len(paths) > 0 || len(policy.AppliesTo) == 0 {
			policy.AppliesTo = paths
			kept = append(kept, policy)
		}
	}
	return kept
}

// follow returns the new path of what path named, and whether that is still in the result.
func (m move) follow(path string) (string, bool) {
	at := positions.FindStringSubmatchIndex(path)
	if at == nil {
		return path, true
	}
	var old, now [3]int
	for level := range old {
		if from, to := at[2*level+2], at[2*level+3]; from >= 0 {
			old[level], _ = strconv.Atoi(path[from:to]) // Out of range, it is the largest int.
		}
	}
	hasVariant, hasMethod := at[4] >= 0, at[6] >= 0
	now[0] = find(m.before, m.after, old[0], func(p *Product) string { return p.ID })
	if hasVariant && now[0] >= 0 {
		before, after := m.before[old[0]].Variants, m.after[now[0]].Variants
		now[1] = find(before, after, old[1], func(v *Variant) string { return v.ID })
		if hasMethod && now[1] >= 0 {
			now[2] = find(before[old[1]].Fulfillment.Methods, after[now[1]].Fulfillment.Methods, old[2],
				func(m *Method) string { return string(m.Type) })
		}
	}
	for level := len(now) - 1; level >= 0; level-- {
		if from, to := at[2*level+2], at[2*level+3]; from >= 0 {
			path = path[:from] + strconv.Itoa(now[level]) + path[to:]
		}
	}
	return path, min(now[0], now[1], now[2]) >= 0
}

// find returns where before[i] is in after, or -1.
func find[T any](before, after []T, i int, key func(*T) string) int {
	if i >= len(before) {
		return -1
	}
	return index(after, func(x *T) bool { return key(x) == key(&before[i]) })
}
