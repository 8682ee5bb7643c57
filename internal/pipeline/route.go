package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/schemas"
	"github.com/ucpkit/ucpkit/ucp"
)

// route is an endpoint made ready to run.
type route struct {
	*ucp.Endpoint
	handler         ucp.Handler
	request, result *wire.Plan
	capability      *ucp.Capability
	extensions      []extension
	unrelated       []string // the extensions of other capabilities
	open            bool
	// envelope is the "ucp" member of a success with no extension in force.
	envelope []byte
}

// extension is one that applies to a route.
type extension struct {
	*ucp.Capability
	members []member
}

// member is a top-level member that a merchant's extension adds.
type member struct {
	name   string
	schema *schemas.Schema
}

func (p *Pipeline) compile(capability *ucp.Capability, e *ucp.Endpoint) (*route, error) {
	r := &route{Endpoint: e, capability: capability, open: p.Open(capability, &e.Operation)}
	if err := r.compileTypes(); err != nil {
		return nil, fmt.Errorf("operation %s: %w", e.Name, err)
	}
	middleware := p.Middleware
	if e.Mutates {
		middleware = append(slices.Clip(middleware), trackEffect)
	}
	r.handler = e.Handler(middleware...)
	if err := r.findExtensions(p.Capabilities); err != nil {
		return nil, err
	}
	var err error
	r.envelope, err = r.writeEnvelope(ucp.Envelope{}, nil)
	return r, err
}

func (r *route) compileTypes() (err error) {
	if r.Request == nil || r.Request.Kind() != reflect.Struct || r.Result.Kind() != reflect.Struct {
		return fmt.Errorf("make it with ucp.Method.Bind, from two struct types")
	}
	if r.request, err = wire.Compile(r.Request); err != nil {
		return err
	}
	if r.result, err = wire.Compile(r.Result); err != nil {
		return err
	}
	if id := r.request.Member(reflect.New(r.Request).Interface(), "id"); r.HasID() && id.Kind() != reflect.String {
		return fmt.Errorf("its route has an {id}, so %s needs a string field tagged `json:\"id,omitzero\" ucp:\"path\"`", r.Request)
	}
	if r.RequestSchema == nil {
		if r.RequestSchema, err = r.request.SchemaJSON(nil); err != nil {
			return err
		}
	}
	if r.ResultSchema == nil {
		r.ResultSchema, err = r.result.SchemaJSON(nil)
	}
	return err
}

// findExtensions collects the extensions of the route's capability, and theirs in turn.
func (r *route) findExtensions(all []ucp.Capability) error {
	parents := []string{r.capability.Name}
	for p := 0; p < len(parents); p++ {
		for i := range all {
			if !slices.Contains(all[i].Extends, parents[p]) || slices.Contains(parents, all[i].Name) {
				continue
			}
			ext := extension{Capability: &all[i]}
			for _, name := range slices.Sorted(maps.Keys(ext.Members)) {
				schema, err := schemas.Compile(ext.Members[name])
				if err != nil {
					return fmt.Errorf("capability %s: Members[%q]: %w", ext.Name, name, err)
				}
				ext.members = append(ext.members, member{name, schema})
			}
			parents, r.extensions = append(parents, ext.Name), append(r.extensions, ext)
		}
	}
	for _, other := range all {
		if len(other.Extends) > 0 && !slices.Contains(parents, other.Name) {
			r.unrelated = append(r.unrelated, other.Name)
		}
	}
	return nil
}

// active reports whether a capability was negotiated and, if it is an extension, applies to this
// operation.
func (c *call) active(name string) bool {
	return c.Supports(name) && !slices.Contains(c.route.unrelated, name)
}

// checkMembers judges, in the unknown members of a request or a result, those that merchants'
// extensions define. It also returns the names of those whose extension is not in force.
func (c *call) checkMembers(plan *wire.Plan, v any) (violations []ucp.Violation, inactive []string) {
	for _, ext := range c.route.extensions {
		for _, m := range ext.members {
			value := plan.Extra(v)[m.name]
			switch {
			case value == nil:
			case !c.Supports(ext.Name):
				inactive = append(inactive, m.name)
			default:
				data, _ := ucp.Marshal(&value) // A value with no JSON form fails to validate too.
				for _, violation := range m.schema.Validate(data) {
					violation.Path = "$" + wire.MemberStep(m.name) + violation.Path[1:]
					violations = append(violations, violation)
				}
			}
		}
	}
	return violations, inactive
}
