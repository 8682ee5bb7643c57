package ucpkit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/pipeline"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

const profilePath = "/.well-known/ucp"

func (s *Server) origin() string { return s.base.Scheme + "://" + s.base.Host }

// publish serves the profile and the OAuth metadata, both derived from what is wired.
func (s *Server) publish(w *wiring) error {
	if err := s.serveDocument(profilePath, s.profile(w)); err != nil {
		return err
	}
	paths := []string{s.router.prefix}
	for _, binding := range s.bindings {
		for _, resource := range binding.Resources {
			paths = append(paths, s.router.prefix+resource)
		}
	}
	paths = slices.Compact(slices.Sorted(slices.Values(append(paths, ""))))
	for _, path := range paths {
		s.pipeline.Audiences = append(s.pipeline.Audiences, s.origin()+path)
		if s.issuer() == "" {
			continue
		}
		if err := s.serveDocument(pipeline.MetadataPath+path, s.resourceMetadata(path)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) profile(w *wiring) *ucp.Profile {
	profile := &ucp.Profile{Extra: ucp.Extra{}, UCP: ucp.Envelope{
		Version:         ucp.Version,
		Services:        map[string][]ucp.ServiceEntry{},
		Capabilities:    map[string][]ucp.CapabilityEntry{},
		PaymentHandlers: ucp.PaymentHandlers{},
	}}
	maps.Copy(profile.UCP.PaymentHandlers, w.paymentHandlers)
	for _, c := range w.capabilities {
		entry := ucp.CapabilityEntry{Version: c.Version, Spec: c.Spec, Schema: c.Schema}
		if len(c.Config) > 0 {
			entry.Config = c.Config
		}
		if len(c.Extends) > 0 {
			entry.Extends = c.Extends
		}
		profile.UCP.Capabilities[c.Name] = []ucp.CapabilityEntry{entry}
		if service := serviceOf(c.Name); len(c.Endpoints) > 0 {
			profile.UCP.Services[service] = s.serviceEntries(service, c.Version)
		}
	}
	for _, key := range s.options.SigningKeys {
		profile.Keys = append(profile.Keys, key.Public())
	}
	for _, binding := range s.bindings {
		maps.Copy(profile.Extra, binding.Profile)
	}
	return profile
}

// serviceOf returns the service in a name of the form {reverse-domain}.{service}.{capability}.
func serviceOf(capability string) string {
	labels := strings.Split(capability, ".")
	if strings.HasPrefix(capability, "dev.ucp.") {
		return strings.Join(labels[:3], ".")
	}
	return strings.Join(labels[:max(len(labels)-1, 2)], ".")
}

func (s *Server) serviceEntries(service, version string) []ucp.ServiceEntry {
	var entries []ucp.ServiceEntry
	for _, binding := range s.bindings {
		if binding.Name == "" {
			continue
		}
		entry := ucp.ServiceEntry{Version: version, Transport: binding.Name, Endpoint: s.base.String() + binding.Path}
		file := map[string]string{"rest": "rest.openapi.json", "mcp": "mcp.openrpc.json"}[binding.Name]
		if name, standard := strings.CutPrefix(service, "dev.ucp."); standard && file != "" {
			entry.Spec, entry.Schema = published+"specification/overview", published+"services/"+name+"/"+file
		}
		entries = append(entries, entry)
	}
	return entries
}

// resourceMetadata is RFC 9728's document, which leads a client from a 401 to the issuer.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Name     string   `json:"resource_name"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
	Methods  []string `json:"bearer_methods_supported"`
}

func (s *Server) resourceMetadata(path string) *resourceMetadata {
	// The grocery agent asks for its seven scopes whatever is wired.
	scopes := slices.DeleteFunc(ucp.Scopes(), func(scope string) bool { return scope == ucp.ScopeOrderRead })
	for _, e := range s.host.Endpoints {
		scopes = append(scopes, e.Scopes...)
	}
	slices.Sort(scopes)
	return &resourceMetadata{s.origin() + path, s.options.Name, []string{s.issuer()}, slices.Compact(scopes), []string{"header"}}
}

// serveDocument serves a public, cacheable JSON document at a path from the host's root.
func (s *Server) serveDocument(path string, document any) error {
	body, err := wire.Marshal(document, wire.Options{})
	if err != nil {
		return fmt.Errorf("%s would be invalid: %w", path, err)
	}
	s.router.addWellKnown(path, httpio.Document(body))
	return nil
}
