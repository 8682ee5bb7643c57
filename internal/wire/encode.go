package wire

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Append checks v, a pointer to the plan's type, and appends its JSON to dst. Nil lists and maps
// are written as [] and {}, and keys in order, so equal values give equal bytes. The error is
// [Violations], and the bytes are then of no use.
func (p *Plan) Append(dst []byte, v any, opts Options) ([]byte, error) {
	e := encoder{checker: checker{Options: opts}, out: dst}
	e.value(p.root, reflect.ValueOf(v).Elem())
	return e.out, e.result()
}

// Marshal is [Plan.Append] for a pointer to any type.
func Marshal(v any, opts Options) ([]byte, error) {
	p, err := planOf(v)
	if err != nil {
		return nil, err
	}
	return p.Append(make([]byte, 0, 1024), v, opts)
}

// AppendString appends s as a JSON string, with U+FFFD for bytes that are not UTF-8.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // Its only error reports that replacement.
	return dst
}

// maxWriteDepth ends a value that points back at itself before it exhausts the stack.
const maxWriteDepth = 10000

type encoder struct {
	checker
	out   []byte
	depth int
}

func (e *encoder) value(n *node, v reflect.Value) {
	mark := len(e.found)
	switch n.kind {
	case kindString:
		e.string(n, v.String())
	case kindInt:
		e.checkNumber(n, float64(v.Int()))
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case kindFloat:
		e.checkNumber(n, v.Float())
		e.out = jsontext.AppendFloat(e.out, v.Float(), 64)
	case kindBool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case kindTime:
		e.time(n, v)
	case kindRaw:
		e.open(json.RawMessage(v.Bytes()))
	case kindAny:
		e.open(v.Interface())
	case kindPointer:
		if v.IsNil() {
			e.fail("is required")
		} else {
			e.value(n.elem, v.Elem())
		}
	default:
		e.container(n, v)
	}
	if n.validates {
		e.validate(v, mark)
	}
}

func (e *encoder) container(n *node, v reflect.Value) {
	if e.depth++; e.depth > maxWriteDepth {
		panic("ucpkit: a " + n.typ.String() + " contains itself")
	}
	switch n.kind {
	case kindList:
		e.list(n, v)
	case kindMap:
		e.out = append(e.out, '{')
		e.members(n, v, nil)
		e.close('}')
	default:
		e.object(n.object, v)
	}
	e.depth--
}

func (e *encoder) string(n *node, s string) {
	if n.format != uriFormat {
		e.checkString(n, s)
	} else if !plainURL(s) {
		s = escapeURI(s)
		e.checkString(n, s)
	}
	e.out = AppendString(e.out, s)
}

func (e *encoder) time(n *node, v reflect.Value) {
	t, _ := reflect.TypeAssert[time.Time](v)
	out, err := t.AppendText(append(e.out, '"'))
	switch {
	case err != nil:
		e.fail("must be a time that RFC 3339 can state")
		return
	case t.IsZero() && n.nonEmpty && !e.Unchecked:
		e.fail("is required")
	}
	e.out = append(out, '"')
}

var openOptions = jsonv2.JoinOptions(
	jsonv2.Deterministic(true),
	jsonv2.WithMarshalers(jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, n json.Number) error {
		return enc.WriteValue(jsontext.Value(n))
	})),
)

// open writes a value whose shape the protocol leaves open.
func (e *encoder) open(v any) {
	b, err := jsonv2.Marshal(v, openOptions)
	if err != nil {
		e.fail("holds a %T that has no JSON form", v)
	}
	e.out = append(e.out, b...)
}

// close ends a container, each of whose entries was followed by a comma.
func (e *encoder) close(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out[last] = bracket
	} else {
		e.out = append(e.out, bracket)
	}
}

func (e *encoder) list(n *node, v reflect.Value) {
	e.checkList(n, v)
	e.out = append(e.out, '[')
	for i := range v.Len() {
		mark := len(e.found)
		e.value(n.elem, v.Index(i))
		e.underIndex(mark, i)
		e.out = append(e.out, ',')
	}
	e.close(']')
}

// members writes a map's entries. In a struct's Extra, a name that the struct declares is
// left out: the field speaks for it.
func (e *encoder) members(n *node, v reflect.Value, within *object) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		name := key.String()
		if within != nil {
			if _, declared := within.byName[name]; declared || e.depth == 1 && slices.Contains(e.Omit, name) {
				continue
			}
		}
		mark := len(e.found)
		e.checkKey(n, name)
		e.out = append(AppendString(e.out, name), ':')
		e.value(n.elem, v.MapIndex(key))
		e.underName(mark, name)
		e.out = append(e.out, ',')
	}
}

func (e *encoder) object(o *object, v reflect.Value) {
	e.out = append(e.out, '{')
	enveloped := e.depth == 1 && e.Envelope != nil
	if enveloped {
		e.out = append(append(append(e.out, `"ucp":`...), e.Envelope...), ',')
	}
	for i := range o.fields {
		f := &o.fields[i]
		fv := f.of(v)
		if enveloped && f.name == "ucp" {
			continue
		}
		mark := len(e.found)
		switch {
		case f.omitZero && isZero(f.kind, fv):
			if f.required && !e.Unchecked {
				e.fail("is required")
			}
		case f.secret && !e.Secrets, e.inactive(f):
		default:
			e.out = append(e.out, f.prefix...)
			e.value(f.node, fv)
			e.out = append(e.out, ',')
		}
		e.underName(mark, f.name)
	}
	if o.extra != nil {
		if extra := o.extra.of(v); !extra.IsNil() {
			e.members(o.extra.node, extra, o)
		}
	}
	e.close('}')
}

// isZero is reflect's IsZero with the commonest kinds inlined.
func isZero(k kind, v reflect.Value) bool {
	switch k {
	case kindString:
		return v.String() == ""
	case kindPointer, kindList, kindMap:
		return v.IsNil()
	default:
		return v.IsZero()
	}
}
