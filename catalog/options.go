package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ucpkit/ucpkit/internal/fold"
	"github.com/ucpkit/ucpkit/ucp"
)

// choose narrows p to what req selects and its filters pass. A p whose Selected is set has been
// narrowed already, so its selection stands unless req names a variant.
func (p *Product) choose(req *ProductRequest) error {
	s, whole := req.sieve(), p.Selected == nil
	p.complete()
	if whole {
		p.Options = p.allOptions()
	}
	first := p.pinned(req)
	switch {
	case first >= 0 && (whole || len(p.Variants[first].Options) > 0):
		p.Selected = p.Variants[first].Options
	case !whole:
	case req.Selected != nil:
		p.Selected = p.relax(req.Selected, req.Preferences)
	default:
		if i := p.featured(s); i >= 0 {
			p.Selected = p.Variants[i].Options
		}
	}
	if p.Selected == nil && len(p.Options) > 0 {
		p.Selected = []SelectedOption{}
	}
	if whole && p.statesOptions() {
		p.signal()
	}
	return p.keepSelected(s, first)
}

// pinned returns the index of the variant that req names, or -1 if it names the product.
func (p *Product) pinned(req *ProductRequest) int {
	if i := p.index(func(v *Variant) bool { return v.ID == req.ID }); i >= 0 && (p.ID != req.ID || len(req.Selected) == 0) {
		return i
	}
	if p.ID == req.ID || p.Handle == req.ID {
		return -1
	}
	return p.index(func(v *Variant) bool {
		match, ok := v.match(req.ID)
		return ok && match != MatchFeatured
	})
}

// keepSelected leaves p with the variants that meet its selection and pass the filters, led by
// the one at index pinned, or by the featured one if that is -1.
func (p *Product) keepSelected(s sieve, pinned int) error {
	var lead *Variant
	if pinned >= 0 {
		lead = &p.Variants[pinned]
	}
	if p.statesOptions() {
		p.Variants = only(p.Variants, func(v *Variant) bool { return v == lead || v.meets(p.Selected, "") })
	}
	if len(p.Variants) == 0 {
		return errNoSelectedVariant
	}
	s.narrow(p)
	first := p.featured(s)
	if lead != nil {
		first = p.index(func(v *Variant) bool { return v.ID == lead.ID })
	}
	if first < 0 {
		return ucp.Refuse(ucp.Unrecoverable(ucp.CodeNotFound, "The product exists, but what was asked for does not pass the filters."))
	}
	if first > 0 {
		p.Variants = slices.Concat(p.Variants[first:first+1], p.Variants[:first], p.Variants[first+1:])
	}
	return nil
}

// statesOptions reports whether anything says which variant has which value.
func (p *Product) statesOptions() bool {
	return p.index(func(v *Variant) bool { return len(v.Options) > 0 }) >= 0
}

// meets reports whether v has every selected value, apart from that of the option named except.
func (v *Variant) meets(selected []SelectedOption, except string) bool {
	return index(selected, func(want *SelectedOption) bool {
		return want.Name != except &&
			index(v.Options, func(has *SelectedOption) bool { return has.Name == want.Name && has.Label == want.Label }) < 0
	}) < 0
}

type optionKey struct{ name, label string }

// allOptions returns a deep copy of p's options, with any that only its variants state.
func (p *Product) allOptions() []Option {
	options := slices.Clone(p.Options)
	listed := map[optionKey]int{}
	for i := range options {
		options[i].Values = slices.Clone(options[i].Values)
		for j, value := range options[i].Values {
			listed[optionKey{options[i].Name, value.Label}] = j
		}
	}
	for i := range p.Variants {
		for _, has := range p.Variants[i].Options {
			at := index(options, func(o *Option) bool { return o.Name == has.Name })
			if at < 0 {
				at, options = len(options), append(options, Option{Name: has.Name})
			}
			option, key := &options[at], optionKey{has.Name, has.Label}
			if _, ok := listed[key]; !ok {
				listed[key] = len(option.Values)
				option.Values = append(option.Values, OptionValue{Label: has.Label})
			}
			value := &option.Values[listed[key]]
			value.ID = cmp.Or(value.ID, has.ID)
		}
	}
	return options
}

// relax returns as much of wanted as some variant meets, in the request's order and the
// merchant's spelling. Options in preferences are given up strictly from its end. The others
// count for less, and each is kept if it can be.
func (p *Product) relax(wanted []SelectedOption, preferences []string) []SelectedOption {
	rank := func(name string) int {
		if i := slices.IndexFunc(preferences, func(preferred string) bool { return alike(preferred, name) }); i >= 0 {
			return i
		}
		return len(preferences)
	}
	order := slices.Clone(wanted)
	slices.SortStableFunc(order, func(a, b SelectedOption) int { return rank(a.Name) - rank(b.Name) })
	kept := make([]SelectedOption, 0, len(order))
	for _, want := range order {
		choice, known := p.spell(want)
		kept = append(kept, choice)
		if known && p.index(func(v *Variant) bool { return v.meets(kept, "") }) >= 0 {
			continue
		}
		if kept = kept[:len(kept)-1]; rank(want.Name) < len(preferences) {
			break
		}
	}
	position := func(name string) int {
		return index(wanted, func(want *SelectedOption) bool { return alike(want.Name, name) })
	}
	slices.SortFunc(kept, func(a, b SelectedOption) int { return position(a.Name) - position(b.Name) })
	return kept
}

// spell returns the value of p's options that want names, by its id or else its label.
func (p *Product) spell(want SelectedOption) (SelectedOption, bool) {
	i := index(p.Options, func(o *Option) bool { return alike(o.Name, want.Name) })
	if i < 0 {
		return want, false
	}
	option, plain := &p.Options[i], fold.Text(want.Label)
	for _, is := range []func(*OptionValue) bool{
		func(v *OptionValue) bool { return want.ID != "" && v.ID == want.ID },
		func(v *OptionValue) bool { return v.Label == want.Label },
		func(v *OptionValue) bool { return alike(v.Label, want.Label) },
		func(v *OptionValue) bool { return plain != "" && accented(v.Label) && fold.Text(v.Label) == plain },
	} {
		if j := index(option.Values, is); j >= 0 {
			return SelectedOption{Name: option.Name, ID: option.Values[j].ID, Label: option.Values[j].Label}, true
		}
	}
	return want, false
}

// accented reports a label that people may type in another way. Others are not folded, since
// folding drops punctuation, which tells "A+" from "A-".
func accented(label string) bool {
	return strings.ContainsFunc(label, func(r rune) bool { return r > unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsMark(r)) })
}

// signal says of each option value whether choosing it, and keeping the rest of the selection,
// leads to a variant. It writes to p.Options, which allOptions has copied.
func (p *Product) signal() {
	buyable := map[optionKey]bool{}
	for i := range p.Variants {
		v := &p.Variants[i]
		for _, has := range v.Options {
			if key := (optionKey{has.Name, has.Label}); v.meets(p.Selected, has.Name) {
				buyable[key] = buyable[key] || v.Availability.Buyable()
			}
		}
	}
	for _, option := range p.Options {
		for i := range option.Values {
			value := &option.Values[i]
			available, exists := buyable[optionKey{option.Name, value.Label}]
			value.Available, value.Exists = cmp.Or(value.Available, &available), cmp.Or(value.Exists, &exists)
		}
	}
}
