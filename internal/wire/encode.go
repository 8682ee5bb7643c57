package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Append checks v, a pointer to the plan's type, and appends its JSON to dst. Nil lists and maps
// are written as [] and {}, and keys in order, so equal values give equal bytes. The error is
// [Violations], and the bytes are then of no use.
func (p *Plan) Append(dst []byte, v any, opts Options) ([]byte, error) {
	rv := reflect.ValueOf(v)
	if rv.Elem().Type() != p.root.typ {
		panic("wire: the plan of " + p.root.typ.String() + " was given a " + rv.Type().String())
	}
	e := encoder{checker: checker{Options: opts}}
	dst = e.value(dst, p.root, rv.UnsafePointer())
	return dst, e.result()
}

// Marshal is [Plan.Append] for a pointer to any type. The result has no spare capacity to speak
// of, so that it can be kept.
func Marshal(v any, opts Options) ([]byte, error) {
	p, err := planOf(v)
	if err != nil {
		return nil, err
	}
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf, err = p.Append((*buf)[:0], v, opts)
	return slices.Clone(*buf), err
}

// maxWriteDepth ends a value that points back at itself before it exhausts the stack.
const maxWriteDepth = 10000

// encoder writes values given by their address, which it only reads. Most of a UCP type's fields
// are unset, and testing each through reflect.Value cost more than writing the others. Every
// address comes with the node of its type, and every offset from that type's reflect.Type.
type encoder struct {
	checker
	depth int
}

func (e *encoder) value(out []byte, n *node, p unsafe.Pointer) []byte {
	mark := len(e.found)
	switch n.kind {
	case kindString:
		out = e.string(out, n, *(*string)(p))
	case kindInt:
		x := intAt(p, n.size)
		if x < n.lowest || x > n.highest {
			e.checkNumber(n, float64(x))
		}
		out = strconv.AppendInt(out, x, 10)
	case kindFloat:
		e.checkNumber(n, *(*float64)(p))
		out = jsontext.AppendFloat(out, *(*float64)(p), 64)
	case kindBool:
		out = strconv.AppendBool(out, *(*bool)(p))
	case kindTime:
		out = e.time(out, n, (*time.Time)(p))
	case kindNumber:
		out = e.open(out, *(*json.Number)(p))
	case kindRaw:
		out = e.open(out, *(*json.RawMessage)(p))
	case kindAny:
		out = e.open(out, *(*any)(p))
	case kindPointer:
		if target := *(*unsafe.Pointer)(p); target != nil {
			out = e.value(out, n.elem, target)
		} else {
			e.fail("is required")
		}
	case kindList:
		out = e.list(out, n, p)
	case kindMap:
		out = end(e.members(append(out, '{'), n, p, nil), '}')
	case kindObject:
		out = e.object(out, n, p)
	}
	if n.validates && !e.Unchecked {
		e.validate(reflect.NewAt(n.typ, p), mark)
	}
	return out
}

func intAt(p unsafe.Pointer, size uintptr) int64 {
	switch size {
	case 8:
		return *(*int64)(p)
	case 4:
		return int64(*(*int32)(p))
	case 2:
		return int64(*(*int16)(p))
	default:
		return int64(*(*int8)(p))
	}
}

// isZero reports whether the value at p holds nothing that would be written.
func isZero(n *node, p unsafe.Pointer) bool {
	switch {
	case n.probe >= 0:
		return *(*uintptr)(unsafe.Add(p, n.probe)) == 0
	case n.kind == kindTime:
		return (*time.Time)(p).IsZero()
	case n.kind != kindObject:
		return intAt(p, n.size) == 0
	}
	for i := range n.object.fields {
		if f := &n.object.fields[i]; !isZero(f.node, unsafe.Add(p, f.offset)) {
			return false
		}
	}
	return n.object.extra == nil || isZero(n.object.extra.node, unsafe.Add(p, n.object.extra.offset))
}

// probe returns the offset of the word that is zero exactly when a value of n is unset, or -1.
func probe(n *node) int {
	switch n.kind {
	case kindString, kindNumber:
		return int(unsafe.Sizeof(uintptr(0))) // its length
	case kindPointer, kindMap, kindList, kindRaw, kindAny:
		return 0 // Each starts with a pointer that is nil when it is.
	default:
		return -1
	}
}

func (e *encoder) string(out []byte, n *node, s string) []byte {
	if n.format == uriFormat && !plainURL(s) {
		s = escapeURI(s)
		e.checkString(n, s)
	} else if s == "" || n.enum != nil || n.format != nil && n.format != uriFormat {
		e.checkString(n, s)
	}
	return AppendString(out, s)
}

func (e *encoder) time(out []byte, n *node, t *time.Time) []byte {
	text, err := t.AppendText(append(out, '"'))
	switch {
	case err != nil:
		e.fail("must be a time that RFC 3339 can state")
		return out
	case t.IsZero() && n.nonEmpty && !e.Unchecked:
		e.fail("is required")
	}
	return append(text, '"')
}

// openOptions is set by init, since it leads back to the encoder that uses it.
var openOptions jsonv2.Options

func init() {
	number := jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, n json.Number) error { return enc.WriteValue(jsontext.Value(n)) })
	// A UCP type within an open value still has its unknown members in place, and no secrets.
	ours := jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v any) error {
		t := reflect.TypeOf(v).Elem()
		if t.Kind() != reflect.Struct {
			return errors.ErrUnsupported
		}
		p, err := Compile(t)
		if err != nil || p.root.object == nil || p.root.object.extra == nil {
			return errors.ErrUnsupported
		}
		data, err := p.Append(nil, v, Options{Unchecked: true})
		return cmp.Or(err, enc.WriteValue(data))
	})
	openOptions = jsonv2.JoinOptions(jsonv2.Deterministic(true), jsonv2.WithMarshalers(jsonv2.JoinMarshalers(number, ours)))
}

// open writes a value whose shape the protocol leaves open.
func (e *encoder) open(out []byte, v any) []byte {
	b, err := jsonv2.Marshal(v, openOptions)
	if err != nil {
		e.fail("holds a %T that has no JSON form", v)
	}
	return append(out, b...)
}

// end closes a container, each of whose entries was followed by a comma.
func end(out []byte, bracket byte) []byte {
	if last := len(out) - 1; out[last] == ',' {
		out[last] = bracket
		return out
	}
	return append(out, bracket)
}

func (e *encoder) list(out []byte, n *node, p unsafe.Pointer) []byte {
	if n.hasMin || n.hasMax || n.unique {
		e.checkList(n, reflect.NewAt(n.typ, p).Elem())
	}
	out = append(out, '[')
	elements := *(*[]struct{})(p) // Every slice has the same header.
	first := unsafe.Pointer(unsafe.SliceData(elements))
	for i := range elements {
		mark := len(e.found)
		out = append(e.value(out, n.elem, unsafe.Add(first, uintptr(i)*n.elem.size)), ',')
		e.underIndex(mark, i)
	}
	return end(out, ']')
}

// members writes a map's entries. In a struct's Extra, a name that the struct declares is
// left out: the field speaks for it.
func (e *encoder) members(out []byte, n *node, p unsafe.Pointer, within *object) []byte {
	v := reflect.NewAt(n.typ, p).Elem()
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	elem := reflect.New(n.elem.typ)
	for _, key := range keys {
		name := key.String()
		if within != nil {
			if _, declared := within.byName[name]; declared || e.depth == 1 && slices.Contains(e.Omit, name) {
				continue
			}
		}
		mark := len(e.found)
		e.checkKey(n, name)
		elem.Elem().Set(v.MapIndex(key))
		out = append(e.value(append(AppendString(out, name), ':'), n.elem, elem.UnsafePointer()), ',')
		e.underName(mark, name)
	}
	return out
}

func (e *encoder) object(out []byte, n *node, p unsafe.Pointer) []byte {
	if e.depth++; e.depth > maxWriteDepth {
		panic("wire: a " + n.typ.String() + " contains itself")
	}
	out = append(out, '{')
	enveloped := e.depth == 1 && e.Envelope != nil
	if enveloped {
		out = append(append(append(out, `"ucp":`...), e.Envelope...), ',')
	}
	o := n.object
	for i, skip := range o.skips {
		if skip >= 0 && *(*uintptr)(unsafe.Add(p, skip)) == 0 {
			continue
		}
		f := &o.fields[i]
		at, mark := unsafe.Add(p, f.offset), len(e.found)
		switch {
		case f.conditional && (enveloped && f.name == "ucp" || f.secret && !e.Secrets || e.inactive(f)):
		case skip < 0 && f.omitZero && isZero(f.node, at):
			if f.required && !e.Unchecked {
				e.fail("is required")
			}
		case f.kind == kindString && !f.validates:
			out = append(e.string(append(out, f.prefix...), f.node, *(*string)(at)), ',')
		default:
			start := len(out)
			out = append(e.value(append(out, f.prefix...), f.node, at), ',')
			if f.kind == kindObject && !f.required && len(out)-start == len(f.prefix)+len("{},") {
				out = out[:start] // All that it held was left out.
			}
		}
		if len(e.found) > mark {
			e.underName(mark, f.name)
		}
	}
	if o.extra != nil {
		if at := unsafe.Add(p, o.extra.offset); *(*uintptr)(at) != 0 {
			out = e.members(out, o.extra.node, at, o)
		}
	}
	e.depth--
	return end(out, '}')
}
