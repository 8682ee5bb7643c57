// Package setup checks options at start-up, and names every field that is wrong at once.
package setup

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/store"
)

// Check gathers what is wrong with one struct of options.
type Check struct {
	// Of names the struct, as in "cart.Config".
	Of       string
	problems []error
}

// Need notes the fix for a field, unless ok.
func (c *Check) Need(ok bool, field, fix string) {
	if !ok {
		c.Sound(field, errors.New(fix))
	}
}

// Sound notes what is wrong with a field, unless err is nil.
func (c *Check) Sound(field string, err error) {
	if err != nil {
		c.problems = append(c.problems, fmt.Errorf("%s.%s: %w", c.Of, field, err))
	}
}

// Store checks the field Store. Engines and the server compare theirs, to be sure that it is one.
func (c *Check) Store(st store.Store) {
	c.Need(st != nil, "Store", "is required, and is the same for the server and its engines; use sqlstore.New, or store.NewMemory() for a demo")
	c.Need(st == nil || reflect.ValueOf(st).Comparable(), "Store", "cannot be compared; give a pointer to it")
}

// LinkStart checks the start of a page's URL, to which a token will be appended.
func (c *Check) LinkStart(field, link, example string) {
	c.Need(Secure(link) && strings.ContainsAny(link[len(link)-1:], "/=#"), field,
		fmt.Sprintf("must be the start of an https URL that ends in / or =, such as %q; http is for loopback only", example))
}

// Err returns all that was noted, or nil.
func (c *Check) Err() error { return errors.Join(c.problems...) }

// Secure reports whether link is an https URL, or an http one on loopback.
func Secure(link string) bool {
	u, err := url.Parse(link)
	return err == nil && (u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && guard.IsLoopback(u.Hostname()))
}
