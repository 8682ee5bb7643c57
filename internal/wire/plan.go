// Package wire reads, writes and checks UCP documents in one pass, and derives their JSON
// Schemas, all from the Go types. Scanning and quoting are jsontext's; this package adds what
// UCP asks of a document: presence, bounds, formats, negotiated extensions and kept unknowns.
//
// A field's json tag gives its name, and the member is required unless the tag says omitzero.
// A required string must not be empty, and an empty optional one is absent. The ucp tag holds
// the other rules, separated by commas:
//
//	min=N, max=N  bounds of a number, or of the length of a list
//	enum=a|b      the values a string may take
//	format=F      uri, date, clock, currency, name (reverse-domain) or version
//	keys=F        the format of a map's keys
//	unique        a list of strings has no repeats
//	required      required although omitzero: the pipeline fills it in
//	blank         a required string may be empty
//	ext=NAME      belongs to that extension, and is dropped unless it is active
//	secret        written only when Options.Secrets is set, as is any ucp.Secret
//	path          the resource id, which travels beside the payload
//
// On a list or map, enum and format apply to its strings. A map field named Extra holds the
// members that no other field declares. A type adds rules across fields as a [Validator].
package wire

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// MaxInteger is the largest integer that every JSON reader holds exactly.
const MaxInteger = 1<<53 - 1

// Validator is a type with rules across its fields. Validate runs once each field has passed,
// and its error must not quote the values: it is sent to callers and logged.
type Validator interface{ Validate() error }

// Raw is a JSON value left unread. After decoding it shares memory with the input.
type Raw []byte

type kind uint8

const (
	kindString kind = iota
	kindInt
	kindFloat
	kindBool
	kindTime
	kindNumber
	kindRaw
	kindAny
	kindPointer
	kindList
	kindMap
	kindObject
)

// node is a type together with the rules of the field that holds it.
type node struct {
	kind      kind
	typ       reflect.Type
	size      uintptr
	probe     int // see [probe]
	elem      *node
	object    *object
	validates bool
	min, max  float64
	lowest    int64 // with highest, the integers that need no closer look
	highest   int64
	hasMin    bool
	hasMax    bool
	enum      []string
	format    *format
	keys      *format
	unique    bool
	nonEmpty  bool
}

type object struct {
	fields []field
	// skips holds, for each field, the offset of a word that is zero when the field is to be
	// left out, or -1. It lies apart so that passing over unset fields touches little memory.
	skips    []int
	byName   map[string]int
	required uint64 // bit i is set when fields[i] is required
	extra    *field
}

type field struct {
	*node
	name     string
	prefix   string // `"name":`
	index    []int
	offset   uintptr
	owner    reflect.Type
	goName   string
	doc      string
	ext      string
	omitZero bool
	required bool
	secret   bool
	path     bool
	// conditional marks a field that the options may leave out.
	conditional bool
}

func (f *field) of(parent reflect.Value) reflect.Value {
	if len(f.index) == 1 {
		return parent.Field(f.index[0])
	}
	return parent.FieldByIndex(f.index)
}

// Plan is the compiled form of one Go type. It is safe for concurrent use.
type Plan struct{ root *node }

var (
	plans sync.Map // reflect.Type to *Plan

	// Plans share their structs. Copies would be a megabyte of pointers for each collection to trace.
	compiling sync.Mutex
	compiled  = compiler{}
)

// Compile returns the plan of t, or says which field cannot travel as JSON.
func Compile(t reflect.Type) (*Plan, error) {
	if p, ok := plans.Load(t); ok {
		return p.(*Plan), nil
	}
	compiling.Lock()
	defer compiling.Unlock()
	c := maps.Clone(compiled) // A failure leaves structs half made.
	root, err := c.node(t)
	if err != nil {
		return nil, err
	}
	compiled = c
	p := &Plan{root}
	plans.Store(t, p)
	return p, nil
}

// Member returns the field of v, a pointer to the plan's struct, that holds the named member.
// The result is invalid when there is none.
func (p *Plan) Member(v any, name string) reflect.Value {
	i, ok := p.root.object.byName[name]
	if !ok {
		return reflect.Value{}
	}
	return p.root.object.fields[i].of(reflect.ValueOf(v).Elem())
}

// Extra returns the unknown members of v, a pointer to the plan's struct.
func (p *Plan) Extra(v any) map[string]any {
	if p.root.object.extra == nil {
		return nil
	}
	extra := p.root.object.extra.of(reflect.ValueOf(v).Elem())
	return extra.Convert(reflect.TypeFor[map[string]any]()).Interface().(map[string]any)
}

// compiler remembers the structs it has met, so that recursive types end.
type compiler map[reflect.Type]*object

func (c compiler) node(t reflect.Type) (*node, error) {
	n := &node{typ: t, size: t.Size(), lowest: -MaxInteger, highest: MaxInteger}
	n.validates = reflect.PointerTo(t).Implements(reflect.TypeFor[Validator]())
	var err error
	switch k := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		n.kind = kindTime
	case t == reflect.TypeFor[Raw](), t == reflect.TypeFor[json.RawMessage]():
		n.kind = kindRaw
	case t == reflect.TypeFor[json.Number]():
		n.kind = kindNumber
	case k == reflect.String:
		n.kind = kindString
	case k >= reflect.Int && k <= reflect.Int64:
		n.kind = kindInt
	case k == reflect.Float64:
		n.kind = kindFloat
	case k == reflect.Bool:
		n.kind = kindBool
	case k == reflect.Interface && t.NumMethod() == 0:
		n.kind = kindAny
	case k == reflect.Pointer:
		n.kind = kindPointer
		n.elem, err = c.node(t.Elem())
	case k == reflect.Slice:
		n.kind = kindList
		n.elem, err = c.node(t.Elem())
	case k == reflect.Map && t.Key().Kind() == reflect.String:
		n.kind = kindMap
		n.elem, err = c.node(t.Elem())
	case k == reflect.Struct:
		n.kind = kindObject
		n.object, err = c.object(t)
	default:
		err = fmt.Errorf("%s has no JSON form; use a string, signed integer, float64, bool, time, slice, map or struct", t)
	}
	n.probe = probe(n)
	return n, err
}

func (c compiler) object(t reflect.Type) (*object, error) {
	if o, ok := c[t]; ok {
		return o, nil
	}
	o := &object{byName: map[string]int{}}
	c[t] = o
	var closed [][]int // embedded structs whose fields are not t's own
	for _, sf := range reflect.VisibleFields(t) {
		if slices.ContainsFunc(closed, func(at []int) bool { return len(sf.Index) > len(at) && slices.Equal(sf.Index[:len(at)], at) }) {
			continue
		}
		tag := sf.Tag.Get("json")
		switch {
		case !sf.Anonymous:
		case tag != "":
			closed = append(closed, sf.Index)
		case sf.Type.Kind() != reflect.Struct || sf.Type == reflect.TypeFor[time.Time]():
			return nil, fmt.Errorf("%s.%s: give this embedded field a json tag", t, sf.Name)
		default:
			continue
		}
		if !sf.IsExported() || tag == "-" {
			continue
		}
		f, err := c.field(t, sf, tag)
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", t, sf.Name, err)
		}
		if _, repeated := o.byName[f.name]; repeated || len(o.fields) == 64 {
			return nil, fmt.Errorf("%s.%s: a struct holds at most 64 members, each named once", t, sf.Name)
		}
		if sf.Name == "Extra" && sf.Type.ConvertibleTo(reflect.TypeFor[map[string]any]()) {
			o.extra = &f
			continue
		}
		if f.required {
			o.required |= 1 << len(o.fields)
		}
		o.byName[f.name] = len(o.fields)
		skip := -1
		if f.omitZero && !f.required && f.probe >= 0 {
			skip = int(f.offset) + f.probe
		}
		o.fields, o.skips = append(o.fields, f), append(o.skips, skip)
	}
	return o, nil
}

func (c compiler) field(t reflect.Type, sf reflect.StructField, tag string) (field, error) {
	n, err := c.node(sf.Type)
	if err != nil {
		return field{}, err
	}
	options := strings.Split(tag, ",")
	f := field{node: n, name: options[0], index: sf.Index, offset: sf.Offset, owner: t, goName: sf.Name, doc: sf.Tag.Get("doc")}
	for _, i := range sf.Index[:len(sf.Index)-1] { // Down through the embedded structs.
		f.offset, f.owner = f.offset+f.owner.Field(i).Offset, f.owner.Field(i).Type
	}
	if f.name == "" {
		f.name = sf.Name
	}
	f.prefix = string(AppendString(nil, f.name)) + ":"
	f.omitZero = slices.Contains(options[1:], "omitzero") || slices.Contains(options[1:], "omitempty")
	f.required = !f.omitZero
	n.nonEmpty = f.required
	for rule := range strings.SplitSeq(sf.Tag.Get("ucp"), ",") {
		if err := f.addRule(rule); err != nil {
			return field{}, err
		}
	}
	for held := n; held != nil; held = held.elem {
		f.secret = f.secret || held.typ.Implements(reflect.TypeFor[interface{ IsSecret() }]())
	}
	f.conditional = f.secret || f.ext != "" || f.name == "ucp"
	return f, nil
}

func (f *field) addRule(rule string) (err error) {
	value := f.node
	for value.kind == kindPointer {
		value = value.elem
	}
	leaf := value
	for leaf.elem != nil {
		leaf = leaf.elem
	}
	switch name, arg, _ := strings.Cut(rule, "="); name {
	case "":
	case "min":
		value.hasMin = true
		value.min, err = strconv.ParseFloat(arg, 64)
		value.lowest = int64(math.Ceil(max(value.min, -MaxInteger)))
	case "max":
		value.hasMax = true
		value.max, err = strconv.ParseFloat(arg, 64)
		value.highest = int64(math.Floor(min(value.max, MaxInteger)))
	case "enum":
		leaf.enum = strings.Split(arg, "|")
	case "format":
		leaf.format, err = formatNamed(arg)
	case "keys":
		value.keys, err = formatNamed(arg)
	case "unique":
		value.unique = true
	case "required":
		f.required = true
	case "blank":
		value.nonEmpty = false
	case "ext":
		f.ext = arg
	case "secret":
		f.secret = true
	case "path":
		f.path = true
	default:
		err = fmt.Errorf("unknown rule %q in the ucp tag", rule)
	}
	return err
}
