package ucp

import (
	"fmt"
	"time"
)

// Limits bounds what one request may ask. A zero field takes its default.
type Limits struct {
	// Body is the size of a request in bytes. The default is 1 MiB.
	Body int64
	// Depth is the nesting of its JSON. The default is 64.
	Depth int
	// Lines is the number of lines in a cart or checkout. The default is 500.
	Lines int
	// LookupIDs is the number of distinct ids in a lookup. The default is 100.
	LookupIDs int
	// Page is the number of results on a page. The default is 100.
	Page int
	// Timeout is the deadline of a call's context. The default is 30 seconds.
	Timeout time.Duration
}

// CheckLines returns the fault for a request with more lines than l allows, or nil.
func (l Limits) CheckLines(lines int) error {
	if lines <= l.Lines {
		return nil
	}
	return &Error{Code: CodeRequestTooLarge, Content: fmt.Sprintf("$.line_items holds %d lines, and the limit is %d.", lines, l.Lines)}
}
