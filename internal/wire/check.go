package wire

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxViolations bounds the work and the answer that one bad document causes.
const maxViolations = 50

// Options adjusts one Decode or Append.
type Options struct {
	// Active reports whether an extension was negotiated. Nil means that all were.
	Active func(extension string) bool
	// MaxDepth bounds the nesting that Decode reads. Zero leaves only the scanner's own bound.
	MaxDepth int
	// Unchecked skips every rule but the JSON types, for stored state and others' responses.
	Unchecked bool
	// Secrets lets Append write the fields tagged secret.
	Secrets bool
	// Envelope, when set, is written first as the root's "ucp" member, in place of that field.
	Envelope []byte
	// Omit names unknown members of the root that Append leaves out.
	Omit []string
}

// Violation is one broken rule. It never quotes the offending value.
type Violation struct {
	// Path is the RFC 9535 path of the value from the document's root.
	Path string `json:"path"`
	// Content says what the value must be.
	Content string `json:"content"`
}

// Violations is the error for a well-formed document that breaks its rules.
type Violations []Violation

func (vs Violations) Error() string {
	parts := make([]string, len(vs))
	for i, v := range vs {
		parts[i] = v.Path + ": " + v.Content
	}
	return strings.Join(parts, "; ")
}

// checker holds the rules that reading and writing share. A violation starts with an empty
// path, and each container prepends its step on the way out, so sound documents build none.
type checker struct {
	Options
	found Violations
}

func (c *checker) fail(format string, args ...any) {
	if len(c.found) < maxViolations {
		c.found = append(c.found, Violation{Content: fmt.Sprintf(format, args...)})
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// underName puts the violations found since mark below the named member.
func (c *checker) underName(mark int, name string) {
	if len(c.found) > mark {
		c.under(mark, MemberStep(name))
	}
}

// MemberStep returns the step of a path that selects the named member. A long name is cut.
func MemberStep(name string) string {
	const longest = 80
	if len(name) > longest {
		name = strings.ToValidUTF8(name[:longest], "") + "…"
	}
	if plainName.MatchString(name) {
		return "." + name
	}
	return "[" + string(AppendString(nil, name)) + "]"
}

func (c *checker) underIndex(mark, i int) {
	if len(c.found) > mark {
		c.under(mark, "["+strconv.Itoa(i)+"]")
	}
}

func (c *checker) under(mark int, step string) {
	for i := mark; i < len(c.found); i++ {
		c.found[i].Path = step + c.found[i].Path
	}
}

func (c *checker) result() error {
	if len(c.found) == 0 {
		return nil
	}
	c.under(0, "$")
	return c.found
}

func (c *checker) inactive(f *field) bool {
	return f.ext != "" && c.Active != nil && !c.Active(f.ext)
}

func (c *checker) checkString(n *node, s string) {
	switch {
	case c.Unchecked:
	case s == "" && n.nonEmpty:
		c.fail("is required and must not be empty")
	case n.enum != nil && !slices.Contains(n.enum, s):
		c.fail("must be one of %s", strings.Join(n.enum, ", "))
	case n.format != nil && !n.format.valid(s):
		c.fail("must be %s", n.format.want)
	}
}

func (c *checker) checkNumber(n *node, x float64) {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		c.fail("must be a finite number")
	case c.Unchecked:
	case n.hasMin && x < n.min:
		c.fail("must be at least %v", n.min)
	case n.hasMax && x > n.max:
		c.fail("must be at most %v", n.max)
	case n.kind == kindInt && math.Abs(x) > MaxInteger:
		c.fail("must be within ±%d", int64(MaxInteger))
	}
}

func (c *checker) checkList(n *node, v reflect.Value) {
	switch size := float64(v.Len()); {
	case c.Unchecked:
	case n.hasMin && size < n.min:
		c.fail("must hold at least %v", n.min)
	case n.hasMax && size > n.max:
		c.fail("must hold at most %v", n.max)
	case n.unique:
		seen := make(map[string]bool, v.Len())
		for i := range v.Len() {
			seen[v.Index(i).String()] = true
		}
		if len(seen) < v.Len() {
			c.fail("must not repeat a value")
		}
	}
}

func (c *checker) checkKey(n *node, key string) {
	if !c.Unchecked && n.keys != nil && !n.keys.valid(key) {
		c.fail("must be named with %s", n.keys.want)
	}
}

// validate runs the rule of the type that pointer points to, unless a part has failed since mark.
func (c *checker) validate(pointer reflect.Value, mark int) {
	if c.Unchecked || len(c.found) > mark {
		return
	}
	if err := pointer.Interface().(Validator).Validate(); err != nil {
		c.fail("%v", err)
	}
}
