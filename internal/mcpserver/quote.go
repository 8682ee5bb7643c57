package mcpserver

import (
	"encoding/binary"
	"slices"
)

// spellings has, for each byte of a JSON text, how a JSON string spells it: two bytes, and above
// them how many of the two count. A JSON text has no control characters but white space.
var spellings = func() (table [256]uint32) {
	for c := range table {
		table[c] = uint32(c) | 1<<16
	}
	for c, letter := range map[byte]uint32{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'} {
		table[c] = '\\' | letter<<8 | 2<<16
	}
	return table
}()

// appendQuoted appends a valid JSON text as a JSON string. A general quoter branches at each of
// the many quotation marks, which came to a quarter of the time of a whole call.
func appendQuoted(b, text []byte) []byte {
	b = append(b, '"')
	n := len(b)
	b = slices.Grow(b, 2*len(text))[:n+2*len(text)]
	for _, c := range text {
		spelling := spellings[c]
		binary.LittleEndian.PutUint16(b[n:n+2], uint16(spelling))
		n += int(spelling >> 16)
	}
	return append(b[:n], '"')
}
