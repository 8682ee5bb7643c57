// Package cursor makes the opaque cursors of paged searches. A cursor holds a position and a
// checksum over that position and its search, so any replica can read it, and one that was
// damaged or comes from another search is refused. It is not signed: a position grants nothing
// that the search does not.
package cursor

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"

	"github.com/ucpkit/ucpkit/ucp"
)

// DefaultLimit is the size of a page when the request names none.
const DefaultLimit = 10

const sumSize = 8

// Limit returns the size of page that req asks for, or the default, and no more than most.
func Limit(req ucp.PageRequest, most int) int {
	if req.Limit <= 0 {
		return min(DefaultLimit, most)
	}
	return min(req.Limit, most)
}

// Page returns the bounds of the page that req asks for among total results, and what to say of
// it. Search is any digest of the criteria: all that decides the results and their order, and
// not the limit, which may change from page to page. A cursor past the end gives an empty page.
func Page(req ucp.PageRequest, search []byte, total int) (from, to int, page *ucp.Page, err error) {
	from, _, err = Read(req.Cursor, search)
	if err != nil {
		return 0, 0, nil, err
	}
	from = min(from, total)
	to = from + Limit(req, total-from)
	page = &ucp.Page{HasNextPage: to < total, TotalCount: &total}
	if page.HasNextPage {
		page.Cursor = New(search, to, "")
	}
	return from, to, page, nil
}

// New returns the cursor of a position in search: an offset, a key, or both.
func New(search []byte, offset int, key string) string {
	position := append(binary.AppendUvarint(nil, uint64(offset)), key...)
	return base64.RawURLEncoding.EncodeToString(append(checksum(search, position), position...))
}

// Read returns the position that [New] was given. The empty cursor is the start. The error is
// that of [Invalid].
func Read(cursor string, search []byte) (offset int, key string, err error) {
	if cursor == "" {
		return 0, "", nil
	}
	raw, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	if err != nil || len(raw) <= sumSize || !bytes.Equal(raw[:sumSize], checksum(search, raw[sumSize:])) {
		return 0, "", Invalid()
	}
	n, size := binary.Uvarint(raw[sumSize:])
	if size <= 0 || n >= 1<<30 {
		return 0, "", Invalid()
	}
	return int(n), string(raw[sumSize+size:]), nil
}

// Invalid returns the fault for a cursor that cannot be followed.
func Invalid() error {
	return ucp.Invalid("$.pagination.cursor", "is damaged, out of date or from another search; "+
		"send it unchanged with the same criteria, or leave it out to start again")
}

func checksum(search, position []byte) []byte {
	searchSum := sha256.Sum256(search)
	sum := sha256.Sum256(append(searchSum[:], position...))
	return sum[:sumSize]
}
