package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// SyntaxError reports input that is not one JSON value. It gives a place, and none of the text.
type SyntaxError struct {
	Offset int64
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Reason, e.Offset) }

// Decode reads data into v, a pointer to a zero value of the plan's type, and checks it. The
// error is a [*SyntaxError] or [Violations]; with the latter, v holds what could be read.
// A null member is absent, and a whole number may be written as 2.0 or 2e0.
func (p *Plan) Decode(data []byte, v any, opts Options) error {
	d := decoders.Get().(*decoder)
	d.checker = checker{Options: opts}
	d.data = bytes.TrimPrefix(data, []byte("\ufeff")) // RFC 8259 lets a reader ignore the mark.
	d.source = *bytes.NewBuffer(d.data)
	d.scan.Reset(&d.source, jsontext.AllowDuplicateNames(true)) // object and entry find them.

	d.value(p.root, reflect.ValueOf(v).Elem())
	err := d.finish()

	d.checker, d.data, d.source, d.stop = checker{}, nil, bytes.Buffer{}, nil
	d.scan.Reset(&d.source)
	decoders.Put(d)
	return err
}

// Unmarshal is [Plan.Decode] for a pointer to any type.
func Unmarshal(data []byte, v any, opts Options) error {
	p, err := planOf(v)
	if err != nil {
		return err
	}
	return p.Decode(data, v, opts)
}

func planOf(v any) (*Plan, error) {
	rv := reflect.ValueOf(v)
	if rv.Kind() != reflect.Pointer || rv.IsNil() {
		return nil, fmt.Errorf("want a non-nil pointer, got %T", v)
	}
	return Compile(rv.Type().Elem())
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// errEnough stops a read that has found all the violations it will report.
var errEnough = errors.New("enough violations")

type decoder struct {
	checker
	scan   jsontext.Decoder
	source bytes.Buffer
	data   []byte
	stop   error // once set, nothing more is read
}

func (d *decoder) finish() error {
	if d.stop == nil {
		if end := d.scan.InputOffset(); len(bytes.TrimLeft(d.data[end:], " \t\r\n")) > 0 {
			return &SyntaxError{end, "text after the JSON value"}
		}
	}
	if d.stop == nil || errors.Is(d.stop, errEnough) {
		return d.result()
	}
	if errors.Is(d.stop, io.EOF) || errors.Is(d.stop, io.ErrUnexpectedEOF) {
		return &SyntaxError{int64(len(d.data)), "the JSON ends early"}
	}
	fault := &SyntaxError{d.scan.InputOffset(), "a character that JSON or UTF-8 does not allow"}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](d.stop); ok {
		fault.Offset = syntactic.ByteOffset
	}
	return fault
}

// next reads one whole value.
func (d *decoder) next() []byte {
	raw, err := d.scan.ReadValue()
	if err != nil && d.stop == nil {
		d.stop = err
	}
	return raw
}

// enter reads an opening bracket.
func (d *decoder) enter() {
	_, d.stop = d.scan.ReadToken()
	if d.MaxDepth > 0 && d.scan.StackDepth() > d.MaxDepth {
		d.fail("is nested deeper than the limit of %d levels", d.MaxDepth)
		d.stop = errEnough
	}
}

// more reports whether the open container has another entry, and otherwise reads its end.
func (d *decoder) more() bool {
	if d.stop == nil && len(d.found) == maxViolations {
		d.stop = errEnough
	}
	if d.stop != nil {
		return false
	}
	if k := d.scan.PeekKind(); k != '}' && k != ']' && k != jsontext.KindInvalid {
		return true
	}
	_, d.stop = d.scan.ReadToken()
	return false
}

// text reads a string. The result is valid until the next read.
func (d *decoder) text() []byte {
	raw := d.next()
	if d.stop != nil {
		return nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	s, err := jsontext.AppendUnquote(nil, raw)
	d.stop = err
	return s
}

// expect reports whether the next value is of the wanted kind, and otherwise passes over it.
func (d *decoder) expect(want jsontext.Kind, what string) bool {
	got := d.scan.PeekKind()
	if got == want || want == 't' && got == 'f' {
		return true
	}
	d.next()
	d.fail("must be %s, not %s", what, kindNames[got])
	return false
}

var kindNames = map[jsontext.Kind]string{
	'n': "null", 't': "a boolean", 'f': "a boolean", '"': "a string", '0': "a number", '{': "an object", '[': "an array",
}

func (d *decoder) value(n *node, v reflect.Value) {
	mark := len(d.found)
	switch n.kind {
	case kindString:
		if d.expect('"', "a string") {
			d.string(n, v, d.text())
		}
		return
	case kindInt:
		d.integer(n, v)
	case kindFloat:
		if d.expect('0', "a number") {
			x, _ := strconv.ParseFloat(string(d.next()), 64) // Out of range, x is infinite.
			d.checkNumber(n, x)
			v.SetFloat(x)
		}
	case kindBool:
		if d.expect('t', "true or false") {
			v.SetBool(string(d.next()) == "true")
		}
	case kindTime:
		d.time(v)
	case kindNumber:
		if d.expect('0', "a number") {
			v.SetString(string(d.next()))
		}
	case kindRaw:
		d.raw(n, v)
	case kindAny:
		if x := d.open(); x != nil {
			v.Set(reflect.ValueOf(x))
		}
	case kindPointer:
		v.Set(reflect.New(n.elem.typ))
		d.value(n.elem, v.Elem())
	case kindList:
		d.list(n, v)
	case kindMap:
		d.entries(n, v)
	case kindObject:
		d.object(n.object, v)
	}
	if n.validates && d.stop == nil {
		d.validate(v.Addr(), mark)
	}
}

func (d *decoder) string(n *node, v reflect.Value, text []byte) {
	mark, s := len(d.found), string(text)
	v.SetString(s)
	if d.checkString(n, s); n.validates && d.stop == nil {
		d.validate(v.Addr(), mark)
	}
}

func (d *decoder) integer(n *node, v reflect.Value) {
	if !d.expect('0', "an integer") {
		return
	}
	x, whole := parseInteger(d.next())
	switch {
	case !whole:
		d.fail("must be an integer, not a fraction")
	case v.OverflowInt(x) || d.Unchecked && (x == math.MaxInt64 || x == math.MinInt64):
		d.fail("is too large")
	default:
		d.checkNumber(n, float64(x))
		v.SetInt(x)
	}
}

// parseInteger reads a JSON number exactly. One too large for an int64 is clamped.
func parseInteger(raw []byte) (x int64, whole bool) {
	if x, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return x, true
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(string(raw)), "e")
	units, decimals, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(units+decimals, "0")
	if strings.Trim(digits, "-") == "" {
		return 0, true
	}
	shift, _ := strconv.ParseInt(exponent, 10, 32) // Absent is 0, and out of range is clamped.
	zeros := shift + int64(len(units)-len(digits))
	if zeros < 0 {
		return 0, false
	}
	x, _ = strconv.ParseInt(digits+strings.Repeat("0", int(min(zeros, 20))), 10, 64)
	return x, true
}

func (d *decoder) time(v reflect.Value) {
	if !d.expect('"', "a string") {
		return
	}
	var t time.Time
	if t.UnmarshalText(bytes.ToUpper(d.text())) != nil {
		d.fail("must be an RFC 3339 time with an offset, such as 2026-12-24T09:30:00-06:00")
	}
	v.Set(reflect.ValueOf(t))
}

func (d *decoder) raw(n *node, v reflect.Value) {
	size := len(d.next())
	end := int(d.scan.InputOffset())
	raw := d.data[end-size : end : end]
	if n.typ != reflect.TypeFor[Raw]() {
		raw = bytes.Clone(raw)
	}
	v.SetBytes(raw)
}

var openMap, openList = func() (m, l *node) {
	m, _ = compiler{}.node(reflect.TypeFor[map[string]any]())
	l, _ = compiler{}.node(reflect.TypeFor[[]any]())
	return m, l
}()

// open reads a value of any shape, with numbers as json.Number so that no digit is lost.
func (d *decoder) open() any {
	switch k := d.scan.PeekKind(); k {
	case '{':
		var m map[string]any
		d.entries(openMap, reflect.ValueOf(&m).Elem())
		return m
	case '[':
		var l []any
		d.list(openList, reflect.ValueOf(&l).Elem())
		return l
	case '"':
		return string(d.text())
	case '0':
		return json.Number(d.next())
	case 't', 'f':
		d.next()
		return k == 't'
	default:
		d.next()
		return nil
	}
}

func (d *decoder) list(n *node, v reflect.Value) {
	if !d.expect('[', "an array") {
		return
	}
	d.enter()
	for i := 0; d.more(); i++ {
		if i == v.Cap() {
			v.Grow(max(3*i, 2)) // Few lists have three entries, and long ones are copied less often.
		}
		v.SetLen(i + 1)
		mark := len(d.found)
		d.value(n.elem, v.Index(i))
		d.underIndex(mark, i)
	}
	if v.IsNil() {
		v.Set(reflect.MakeSlice(n.typ, 0, 0))
	}
	if d.stop == nil {
		d.checkList(n, v)
	}
}

func (d *decoder) entries(n *node, v reflect.Value) {
	if !d.expect('{', "an object") {
		return
	}
	v.Set(reflect.MakeMap(n.typ))
	var absent []reflect.Value
	for d.enter(); d.more(); {
		name := string(d.text())
		if n.elem.kind != kindAny && d.scan.PeekKind() == 'n' {
			absent = append(absent, reflect.ValueOf(name).Convert(n.typ.Key()))
		}
		d.entry(n, v, name)
	}
	for _, key := range absent { // They stayed this long so that a repeat of one was found.
		v.SetMapIndex(key, reflect.Value{})
	}
}

// entry reads the value of the named member into the map v.
func (d *decoder) entry(n *node, v reflect.Value, name string) {
	if d.stop != nil {
		return
	}
	mark := len(d.found)
	d.checkKey(n, name)
	elem := reflect.New(n.elem.typ).Elem()
	if d.scan.PeekKind() == 'n' {
		d.next()
	} else {
		d.value(n.elem, elem)
	}
	size := v.Len()
	v.SetMapIndex(reflect.ValueOf(name).Convert(n.typ.Key()), elem)
	if v.Len() == size {
		d.fail("appears twice")
	}
	d.underName(mark, name)
}

func (d *decoder) object(o *object, v reflect.Value) {
	if !d.expect('{', "an object") {
		return
	}
	var seen, present uint64
	var extra reflect.Value
	for d.enter(); d.more(); {
		name := d.text()
		if d.stop != nil {
			return
		}
		i, declared := o.find(name)
		if !declared && o.extra == nil && d.Unchecked {
			d.next()
			continue
		}
		if !declared || d.inactive(&o.fields[i]) {
			d.unknown(o, v, &extra, string(name))
			continue
		}
		f, mark := &o.fields[i], len(d.found)
		if seen&(1<<i) != 0 {
			d.next()
			d.fail("appears twice")
		} else if d.member(f, f.of(v)) {
			present |= 1 << i
		}
		seen |= 1 << i
		d.underName(mark, f.name)
	}
	for missing := o.required &^ present; missing != 0 && d.stop == nil && !d.Unchecked; missing &= missing - 1 {
		mark := len(d.found)
		d.fail("is required")
		d.underName(mark, o.fields[bits.TrailingZeros64(missing)].name)
	}
}

// find looks a member up. Structs are small, so comparing names beats hashing them.
func (o *object) find(name []byte) (int, bool) {
	for i := range o.fields {
		if o.fields[i].name == string(name) {
			return i, true
		}
	}
	return 0, false
}

// member reads a declared member, and reports whether it was present.
func (d *decoder) member(f *field, v reflect.Value) bool {
	switch next := d.scan.PeekKind(); {
	case next == 'n':
		d.next()
		return false
	case next == '"' && f.kind == kindString:
		text := d.text()
		if f.omitZero && len(text) == 0 {
			return false
		}
		d.string(f.node, v, text)
	default:
		d.value(f.node, v)
	}
	return true
}

// unknown reads a member that o does not declare into its Extra. A struct without one gets a
// scratch map, so that limits and repeats are still found.
func (d *decoder) unknown(o *object, v reflect.Value, extra *reflect.Value, name string) {
	n := openMap
	if o.extra != nil {
		n = o.extra.node
	}
	if !extra.IsValid() {
		*extra = reflect.MakeMap(n.typ)
		if o.extra != nil {
			o.extra.of(v).Set(*extra)
		}
	}
	d.entry(n, *extra, name)
}
