package schemas_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/schemas"
	"github.com/ucpkit/ucpkit/ucp"
)

var mutants = flag.Int("mutants", 250, "mutations to try on each document; a large number tries them all")

var extensions = []string{ucp.CapFulfillment, ucp.CapDiscount, ucp.CapBuyerConsent}

// absent stands for the removal of a member or an element.
const absent = "absent"

// replacements are what each value of a document is changed to.
var replacements = []string{
	absent, `null`, `""`, `"x y"`, `"error"`, `"discount"`, `"C62"`, `"24:00"`, `"2026-02-30"`, `true`, `false`,
	`0`, `-1`, `2.0`, `1.5`, `200`, `9007199254740992`, `[]`, `["a.b", "a.b"]`, `{}`, `{"Not A Name": {}}`,
}

// The deliberate differences. Besides these, the checker reads null and an empty optional string
// as absent, and our types may declare a member that the published schemas leave open.
var (
	// onlyTheChecker holds, by their messages, the rules that come from the specification's prose.
	onlyTheChecker = []string{
		`sum to|price times quantity|beyond ±2\^53|must be above zero`, // Sums are exact.
		`the same unit|automatic discount has no code`,
		`price_range must hold|unit_price.amount must be`,
		`names a line that is not in|must have the selected_`,              // Ids refer to something.
		`needs an order|has no actions|needs a continue_url|must be https`, // A checkout's status has its rules.
	}

	// stricterThanPublished is where we refuse what the published schemas let through. Each
	// pattern is for "operation.direction path=replacement".
	stricterThanPublished = []string{
		`=""$`,                 // A required string is not empty.
		`=9007199254740992$`,   // Every integer is within ±(2^53-1), as the prose demands.
		`result \$\.currency=`, // It is an ISO 4217 code.
		`\.messages\[0\]\.(url|image_url|presentation|severity)=`, // One type serves the three kinds of message.
		`\$\.fulfillment\.methods\[0\]\.destinations`,             // Their members are typed whatever the method's type.
	}

	// looserThanPublished is where we accept what they refuse.
	looserThanPublished = []string{
		`\.(extends|constraints)[.=]`,                 // We pass these through: a name or list of names, and an expression.
		`checkout\.result \$\.ucp\.payment_handlers=`, // The rules of checkout always add it.
		// One type serves create and update, and a lone method or group need not repeat what is plain.
		`request \$\.fulfillment\.methods\[0\](\.type|\.line_item_ids|\.groups\[0\](\.id)?)?=(absent|null|""|\{.*)$`,
	}
)

func listed(patterns []string, what string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return regexp.MustCompile(p).MatchString(what) })
}

// place is one value within a document.
type place struct {
	path  string
	steps []any // member names and indexes
}

func places(v any, at place) []place {
	var found []place
	visit := func(child, step any, path string) {
		next := place{at.path + path, append(slices.Clip(at.steps), step)}
		found = append(append(found, next), places(child, next)...)
	}
	switch v := v.(type) {
	case object:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			visit(v[name], name, "."+name)
		}
	case []any:
		for i := range v {
			visit(v[i], i, fmt.Sprintf("[%d]", i))
		}
	}
	return found
}

// mutate returns a copy of v with the value at steps replaced.
func mutate(v any, steps []any, replacement string) any {
	if len(steps) == 0 {
		return json.RawMessage(replacement)
	}
	remove := len(steps) == 1 && replacement == absent
	if i, ok := steps[0].(int); ok {
		list := slices.Clone(v.([]any))
		if remove {
			return slices.Delete(list, i, i+1)
		}
		list[i] = mutate(list[i], steps[1:], replacement)
		return list
	}
	members, name := maps.Clone(v.(object)), steps[0].(string)
	if members[name] = mutate(members[name], steps[1:], replacement); remove {
		delete(members, name)
	}
	return members
}

// judge is the three verdicts on one kind of document.
type judge struct {
	name      string
	goType    reflect.Type
	schema    json.RawMessage
	published func(*testing.T, []byte) error
	members   []string // those that the published schemas declare
}

func judges(t *testing.T) []judge {
	t.Helper()
	var all []judge
	for _, row := range standard.Rows() {
		request, result := oracle.Members(t, row.Name, extensions...)
		all = append(all, judge{row.Name + ".result", row.Result, schemas.Result(row.Name), func(t *testing.T, doc []byte) error {
			t.Helper()
			return oracle.Result(t, row.Name, doc, extensions...)
		}, result})
		if row.Argument != "" {
			all = append(all, judge{row.Name + ".request", row.Request, schemas.Request(row.Name), func(t *testing.T, doc []byte) error {
				t.Helper()
				return oracle.Request(t, row.Name, doc, extensions...)
			}, request})
		}
	}
	return all
}

// check returns the checker's verdict on reading a document, having made sure that what it
// accepts, it also writes, and validly.
func (j judge) check(t *testing.T, own *schemas.Schema, doc []byte) error {
	t.Helper()
	v := reflect.New(j.goType).Interface()
	if err := wire.Unmarshal(doc, v, wire.Options{}); err != nil {
		return err
	}
	written, err := wire.Marshal(v, wire.Options{Secrets: true})
	require.NoError(t, err, "%s", doc)
	require.Empty(t, own.Validate(written), "%s", doc)
	return nil
}

func TestTheCheckerOurSchemasAndThePublishedOnesAgree(t *testing.T) {
	for _, j := range judges(t) {
		t.Run(j.name, func(t *testing.T) {
			own, err := schemas.Compile(j.schema)
			require.NoError(t, err)
			whole := seed(t, parse(t, j.schema).(object), j.name)
			doc := marshal(t, whole)
			require.NoError(t, j.check(t, own, doc))
			require.NoError(t, j.published(t, doc))

			all := places(whole, place{path: "$"})
			order := rand.New(rand.NewPCG(2026, 825)).Perm(len(all) * len(replacements))
			refused := 0
			for _, n := range order[:min(*mutants, len(order))] {
				if !j.agree(t, own, whole, all[n/len(replacements)], replacements[n%len(replacements)]) {
					refused++
				}
			}
			assert.Positive(t, refused)
		})
	}
}

// agree holds the three verdicts on one mutant together, and returns the checker's.
func (j judge) agree(t *testing.T, own *schemas.Schema, whole any, at place, replacement string) bool {
	t.Helper()
	what := j.name + " " + at.path + "=" + replacement
	doc := marshal(t, mutate(whole, at.steps, replacement))
	checked := j.check(t, own, doc)

	// The checker reads a null member, or an empty optional string, as absent.
	if _, member := at.steps[len(at.steps)-1].(string); member && (replacement == `null` || replacement == `""`) {
		without := marshal(t, mutate(whole, at.steps, absent))
		if same := (j.check(t, own, without) == nil) == (checked == nil); same && (checked == nil || own.Validate(without) != nil) {
			doc = without
		}
	}
	violations, published := own.Validate(doc), j.published(t, doc)
	switch {
	case (checked == nil) != (violations == nil):
		assert.True(t, checked != nil && published == nil && listed(onlyTheChecker, checked.Error()),
			"%s: the checker says %v; our schema says %v", what, checked, violations)
	case checked != nil && published == nil:
		assert.True(t, !j.declares(at) || listed(stricterThanPublished, what), "%s: only we say %v", what, checked)
	case checked == nil && published != nil:
		assert.True(t, listed(looserThanPublished, what), "%s: only the published schema refuses it", what)
	}
	return checked == nil
}

// declares reports whether the published schemas know each member on the way to a place.
func (j judge) declares(at place) bool {
	path := ""
	for _, step := range at.steps {
		switch name, member := step.(string); {
		case !member:
			path += "[]"
		case name == anyName || name == anyVersion:
			path += "/*"
		default:
			if path += "/" + name; !slices.Contains(j.members, path) {
				return false
			}
		}
	}
	return true
}

func marshal(t *testing.T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return data
}
