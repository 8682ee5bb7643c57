package ucp

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/ucpkit/ucpkit/internal/wire"
)

// Marshal returns the wire form of v, a pointer to a UCP type, without checking its rules.
// Payment credentials are left out.
func Marshal(v any) ([]byte, error) { return wire.Marshal(v, wire.Options{Unchecked: true}) }

// Unmarshal reads the wire form into v, a pointer to a zero value of a UCP type. It refuses
// malformed JSON and wrong types, and checks no other rule.
func Unmarshal(data []byte, v any) error {
	return wire.Unmarshal(data, v, wire.Options{Unchecked: true})
}

// Extra holds the members of an object that its type does not declare, such as those of your
// own extensions. Store any value that has a JSON form. Values that were read are nil, bool,
// string, json.Number, []any or map[string]any. A name that the type declares is never written.
type Extra map[string]any

// Get reads the named member into v, a pointer, and reports whether there is one. It checks v's
// rules as a request's are checked, and its error, if returned from an operation, tells the
// caller what to mend.
func (e Extra) Get(name string, v any) (bool, error) {
	member := e[name]
	if member == nil {
		return false, nil
	}
	data, err := Marshal(&member)
	if err == nil {
		err = wire.Unmarshal(data, v, wire.Options{})
	}
	if err != nil {
		return true, &Error{Code: CodeInvalidRequest, Content: fmt.Sprintf("The member %q is invalid: %v", name, err)}
	}
	return true, nil
}

// Secret is a token or credential. It prints, logs and marshals as a placeholder; convert it to
// a string to use it.
type Secret string

const redacted = "[redacted]"

// Format prints the placeholder, for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// IsSecret marks the type, so that no response or stored value holds a member of it.
func (Secret) IsSecret() {}

// LogValue logs the placeholder.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText returns the placeholder.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
