// Package httpio is the HTTP plumbing that the transports share: bounded bodies, the request
// headers of UCP, and JSON responses. The usual spelling of each header takes no parser.
package httpio

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ucpkit/ucpkit/ucp"
)

// Buffer is a reusable byte slice. Store back into B whatever append returns.
type Buffer struct{ B []byte }

// maxPooled keeps one large call from pinning its memory.
const maxPooled = 1 << 20

var buffers = sync.Pool{New: func() any { return &Buffer{B: make([]byte, 0, 4096)} }}

// NewBuffer returns an empty buffer.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Free gives b back. Nothing may use its bytes afterwards.
func (b *Buffer) Free() {
	if cap(b.B) <= maxPooled {
		b.B = b.B[:0]
		buffers.Put(b)
	}
}

// Fit makes room in b for size bytes the next time. It is for a buffer that was lent to a
// function whose result may not be its own, and so must not be stored back.
func (b *Buffer) Fit(size int) {
	if size > cap(b.B) && size <= maxPooled/2 {
		b.B = make([]byte, 0, 2*size)
	}
}

// Fill reads from r until it ends or b holds size bytes. It grows with what arrives, not with
// what was promised.
func (b *Buffer) Fill(r io.Reader, size int64) error {
	for int64(len(b.B)) < size {
		if len(b.B) == cap(b.B) {
			b.B = slices.Grow(b.B, len(b.B)+1)
		}
		n, err := r.Read(b.B[len(b.B):min(int64(cap(b.B)), size)])
		b.B = b.B[:len(b.B)+n]
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadJSON reads r's body into b, and refuses one that is over limit bytes or not labelled as
// JSON. An empty body needs no label. On a fault, b holds what was read.
func (b *Buffer) ReadJSON(r *http.Request, limit int64) *ucp.Error {
	if r.ContentLength > limit {
		return TooLarge(limit)
	}
	if r.Body == nil {
		return nil
	}
	if err := b.Fill(r.Body, max(limit, limit+1)); err != nil { // The sum may overflow.
		if outer, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return TooLarge(outer.Limit)
		}
		return &ucp.Error{Code: ucp.CodeInvalidJSON, Content: "The body was cut short. Send the request again."}
	}
	switch {
	case int64(len(b.B)) > limit:
		return TooLarge(limit)
	case len(b.B) == 0:
		return nil
	case !isMediaType(First(r.Header, "Content-Type"), "application/json"):
		return &ucp.Error{Code: ucp.CodeUnsupportedMediaType, Content: "The Content-Type header must be application/json."}
	}
	if coding := First(r.Header, "Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return &ucp.Error{Code: ucp.CodeUnsupportedMediaType, Content: "The body must be sent uncompressed, without a Content-Encoding header."}
	}
	return nil
}

// TooLarge returns the fault for a request of more than limit bytes.
func TooLarge(limit int64) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeBodyTooLarge, Content: fmt.Sprintf("The request is larger than the limit of %d bytes.", limit)}
}

// isMediaType ignores parameters: JSON has none, and a charset has no effect on it (RFC 8259).
func isMediaType(value, want string) bool {
	if value == want {
		return true
	}
	name, _, _ := strings.Cut(value, ";")
	return strings.EqualFold(strings.TrimSpace(name), want)
}

// Accepts reports whether the Accept header names that media type. Wildcards do not count.
func Accepts(h http.Header, mediaType string) bool {
	for _, line := range h["Accept"] {
		for value := range strings.SplitSeq(line, ",") {
			if isMediaType(value, mediaType) {
				_, weight, weighted := strings.Cut(value, "q=")
				return !weighted || strings.Trim(weight, "0. ") != ""
			}
		}
	}
	return false
}
