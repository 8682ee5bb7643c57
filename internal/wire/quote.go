package wire

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// AppendString appends s as a JSON string, with U+FFFD for bytes that are not UTF-8.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	if needsNoEscape(s) {
		return append(append(append(dst, '"'), s...), '"')
	}
	dst, _ = jsontext.AppendQuote(dst, s) // Its only error reports that replacement.
	return dst
}

// needsNoEscape reports whether s is all printable ASCII, with no quote or backslash. It tests
// eight bytes at a time: a byte's top bit ends up set if it was, or if a subtraction borrowed.
func needsNoEscape[S ~string | ~[]byte](s S) bool {
	if len(s) < 8 {
		for i := range len(s) {
			if b := s[i]; b < ' ' || b >= 0x80 || b == '"' || b == '\\' {
				return false
			}
		}
		return true
	}
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	var found uint64
	for i := 0; i < len(s); i += 8 {
		b := s[min(i, len(s)-8):][:8] // The last word overlaps the one before.
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		found |= w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)
	}
	return found&tops == 0
}
