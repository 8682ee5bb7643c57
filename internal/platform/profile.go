package platform

import (
	"errors"
	"fmt"
	"time"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// maxProfile bounds a profile's document, and also the memory of what is kept of it.
	maxProfile = 256 << 10
	// maxConfig bounds the JSON of one capability's config, which grows manyfold when decoded.
	maxConfig = 32 << 10
	maxDepth  = 64

	webhookMember = "webhook_url"
)

// profile is what is kept of a fetched profile. It is never modified once cached.
type profile struct {
	ucp.Platform
	badWebhook error // Why WebhookURL is empty although the profile gives one.
	etag       string
	ttl        time.Duration // As first served, for a 304 that does not repeat it.
}

// document is a profile with every member left unread until it is needed: real ones omit much
// that the schema requires, and what this server does not use cannot be wrong for it.
type document struct {
	UCP struct {
		Version      string   `json:"version"`
		Capabilities wire.Raw `json:"capabilities,omitzero"`
		Handlers     wire.Raw `json:"payment_handlers,omitzero"`
	} `json:"ucp"`
	Keys wire.Raw `json:"keys,omitzero"`
}

type capabilityEntry struct {
	Version string   `json:"version"`
	Schema  string   `json:"schema,omitzero"`
	Config  wire.Raw `json:"config,omitzero"`
}

// malformed says what a profile must be. It never quotes the document, which a caller may have no
// other way to read.
func malformed(format string, args ...any) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeProfileMalformed, Content: "The platform's profile " + fmt.Sprintf(format, args...) + "."}
}

// read decodes a member, if it is there.
func read(member wire.Raw, v any) error {
	if len(member) == 0 || string(member) == "null" {
		return nil
	}
	return wire.Unmarshal(member, v, wire.Options{Unchecked: true, MaxDepth: maxDepth})
}

// parseProfile reads the profile that was fetched from url, and negotiates with it.
func parseProfile(url string, body []byte, offer offer, client *guard.Client) (*profile, *ucp.Error) {
	var doc document
	err := read(body, &doc)
	if _, ok := errors.AsType[*wire.SyntaxError](err); ok {
		return nil, malformed("is not valid JSON")
	}
	if _, notDate := time.Parse(time.DateOnly, doc.UCP.Version); err != nil || notDate != nil {
		return nil, malformed("must be a JSON object with a ucp.version of the form YYYY-MM-DD, no repeated name and at most %d levels", maxDepth)
	}
	if doc.UCP.Version != ucp.Version {
		return nil, &ucp.Error{
			Code:    ucp.CodeVersionUnsupported,
			Content: fmt.Sprintf("The platform's profile is for UCP %s, and this merchant speaks %s.", doc.UCP.Version, ucp.Version),
		}
	}
	p := &profile{Platform: ucp.Platform{Profile: url, Keys: readKeys(doc.Keys), Instruments: readInstruments(doc.UCP.Handlers)}}
	if fault := p.negotiate(doc.UCP.Capabilities, offer); fault != nil {
		return nil, fault
	}
	if given := p.Config[ucp.CapOrder][webhookMember]; given != nil && given != "" {
		webhook, _ := given.(string)
		if p.badWebhook = client.CheckURL(webhook); p.badWebhook == nil {
			p.WebhookURL = webhook
		}
	}
	if p.weight() > maxProfile {
		return nil, malformed("holds too many keys or too much config")
	}
	return p, nil
}

// negotiate fills in the capabilities in force, and their config.
func (p *profile) negotiate(capabilities wire.Raw, offer offer) *ucp.Error {
	var listed map[string]wire.Raw
	if read(capabilities, &listed) != nil {
		return malformed("must give ucp.capabilities as an object, by name")
	}
	shared := make(map[string]*capabilityEntry)
	for _, c := range offer {
		var entries []capabilityEntry
		if read(listed[c.name], &entries) != nil {
			return malformed(`must give the capability %s as a list of objects, each with a "version"`, c.name)
		}
		for i, entry := range entries {
			if entry.Version == c.version && (entry.Schema == "" || CheckSchemaURL(c.name, entry.Schema) == nil) {
				shared[c.name] = &entries[i]
				break
			}
		}
	}
	p.Capabilities = offer.negotiate(func(name string) bool { return shared[name] != nil })
	for _, name := range p.Capabilities {
		var config map[string]any
		if raw := shared[name].Config; len(raw) > maxConfig || read(raw, &config) != nil {
			return malformed("must give the config of %s as an object of at most %d KiB", name, maxConfig>>10)
		}
		if config != nil {
			if p.Config == nil {
				p.Config = make(map[string]map[string]any)
			}
			p.Config[name] = config
		}
	}
	return nil
}

// readKeys skips what it cannot read: key types are open, and one never spoils the others.
func readKeys(member wire.Raw) []ucp.JWK {
	var listed []wire.Raw
	_ = read(member, &listed)
	var keys []ucp.JWK
	for _, raw := range listed {
		var key ucp.JWK
		if read(raw, &key) == nil && key.KeyID != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// readInstruments returns the types of each handler that restricts them in all of its entries.
// What it cannot read restricts nothing.
func readInstruments(member wire.Raw) map[string][]string {
	var handlers map[string][]struct {
		Available []struct {
			Type string `json:"type"`
		} `json:"available_instruments"`
	}
	if read(member, &handlers) != nil {
		return nil
	}
	restricted := map[string][]string{}
	for name, entries := range handlers {
		for _, entry := range entries {
			if len(entry.Available) == 0 {
				delete(restricted, name)
				break
			}
			for _, instrument := range entry.Available {
				restricted[name] = append(restricted[name], instrument.Type)
			}
		}
	}
	return restricted
}

// weight estimates, from above, the bytes of memory that p holds.
func (p *profile) weight() int {
	n := 1024 + len(p.Profile) + len(p.etag) + 16*len(p.Capabilities)
	for _, k := range p.Keys {
		n += 384 + len(k.KeyID) + len(k.Type) + len(k.Curve) + len(k.X) + len(k.Y) + len(k.Algorithm) + len(k.Use)
		for _, op := range k.Operations {
			n += weigh(op)
		}
	}
	for name, types := range p.Instruments {
		n += weigh(name)
		for _, t := range types {
			n += weigh(t)
		}
	}
	for _, config := range p.Config {
		n += weigh(config)
	}
	return n
}

func weigh(value any) int {
	n := 64
	switch v := value.(type) {
	case string:
		n += len(v)
	case fmt.Stringer: // A number.
		n += len(v.String())
	case []any:
		for _, element := range v {
			n += weigh(element)
		}
	case map[string]any:
		n += 320
		for name, member := range v {
			n += weigh(name) + weigh(member)
		}
	}
	return n
}
