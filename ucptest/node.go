package ucptest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	codec "github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

type object = map[string]any

// node is a plain JSON value and its path. Nothing is coerced: names keep their case, null is not
// absence, and numbers keep their spelling. Looking into the wrong type finds nothing.
type node struct {
	value   any
	path    string
	present bool
}

func parse(data []byte) node {
	n, _ := parseStrictly(data)
	return n
}

// parseStrictly also reports a repeated name, for which the last value is kept.
func parseStrictly(data []byte) (node, error) {
	n := node{path: "$"}
	err := ucp.Unmarshal(data, &n.value)
	n.present = n.value != nil
	return n, err
}

// remark is a value that is shown as it is written.
type remark string

// fact stands for a part of an answer that is not JSON.
func fact(name string, value any) node { return node{remark(fmt.Sprint(value)), name, true} }

func mustJSON(v any) []byte {
	data, _ := codec.Marshal(&v, codec.Options{Unchecked: true}) // Only plain values come here.
	return data
}

func (n node) get(names ...string) node {
	for _, name := range names {
		members, _ := n.value.(object)
		n.value, n.present = members[name]
		n.path += codec.MemberStep(name)
	}
	return n
}

func (n node) names() []string {
	members, _ := n.value.(object)
	return slices.Sorted(maps.Keys(members))
}

func (n node) list() []node {
	values, _ := n.value.([]any)
	nodes := make([]node, len(values))
	for i, v := range values {
		nodes[i] = node{v, n.path + "[" + strconv.Itoa(i) + "]", true}
	}
	return nodes
}

// where returns the first element of a list whose member at names is want.
func (n node) where(want any, names ...string) node {
	for _, element := range n.list() {
		if element.get(names...).is(want) {
			return element
		}
	}
	return node{path: n.path}
}

// pluck returns a list of the member at names of each element, at the list's own path.
func (n node) pluck(names ...string) node {
	values := []any{}
	for _, element := range n.list() {
		values = append(values, element.get(names...).value)
	}
	return node{values, n.path, n.present}
}

func (n node) text() string {
	s, _ := n.value.(string)
	return s
}

// integer returns 0 for what is not a whole number within UCP's range.
func (n node) integer() int64 {
	number, _ := n.value.(json.Number)
	x, _ := number.Float64()
	if x != math.Trunc(x) || math.Abs(x) > ucp.MaxAmount {
		return 0
	}
	return int64(x)
}

func (n node) isObject() bool {
	_, ok := n.value.(object)
	return ok
}

// is compares n with a plain value, or with an int64 in any spelling.
func (n node) is(want any) bool {
	if x, ok := want.(int64); ok {
		_, number := n.value.(json.Number)
		return number && n.integer() == x
	}
	return n.present && reflect.DeepEqual(n.value, want)
}

func (n node) walk(visit func(node)) {
	visit(n)
	for _, name := range n.names() {
		n.get(name).walk(visit)
	}
	for _, element := range n.list() {
		element.walk(visit)
	}
}

// String spells out no object, since one may be a shopper's address.
func (n node) String() string {
	switch v := n.value.(type) {
	case remark:
		return string(v)
	case object:
		return "an object"
	case []any:
		if slices.ContainsFunc(n.list(), func(e node) bool { return e.isObject() || len(e.list()) > 0 }) {
			return fmt.Sprintf("a list of %d", len(v))
		}
	}
	if !n.present {
		return "nothing"
	}
	return string(mustJSON(n.value))
}

// at returns the value at a path below n.
func (n node) at(path string) node {
	if n.path == path {
		return n
	}
	children := n.list()
	for _, name := range n.names() {
		children = append(children, n.get(name))
	}
	for _, child := range children {
		if strings.HasPrefix(path, child.path) {
			if found := child.at(path); found.present {
				return found
			}
		}
	}
	return node{path: path}
}
