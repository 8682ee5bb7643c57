package simple

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// definition describes one tool. Its result is also embedded as the resource at uri.
type definition struct{ name, title, description, uri string }

// answer is what a tool has to say.
type answer struct {
	// sentence is for the model. After a failure, it says what to do next.
	sentence string
	// data points to the structuredContent, or is nil.
	data   any
	failed bool
}

// Error makes a failed answer an error, so that any step of a tool can return one.
func (a *answer) Error() string { return a.sentence }

func fail(format string, args ...any) *answer {
	return &answer{sentence: fmt.Sprintf(format, args...), failed: true}
}

// signIn is the argument that every tool has.
type signIn struct {
	Auth struct {
		Token ucp.Secret `json:"token,omitzero" doc:"The shopper's access token, with or without the word Bearer."`
	} `json:"auth,omitzero" doc:"Only for clients that cannot send an Authorization header."`
}

// token returns the token without the scheme that may stand before it.
func (s *signIn) token() ucp.Secret {
	token := strings.TrimSpace(string(s.Auth.Token))
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	return ucp.Secret(token)
}

type arguments[T any] interface {
	*T
	token() ucp.Secret
}

// addTool adds a tool, if the operation that it stands on is wired.
func addTool[T any, P arguments[T]](a *adapter, on *ucp.Operation, d definition, run func(*session, context.Context, P) (*answer, error)) error {
	if a.endpoints[on.Name] == nil {
		return nil
	}
	plan, err := wire.Compile(reflect.TypeFor[T]())
	if err != nil {
		return err
	}
	schema, err := plan.SchemaJSON(nil)
	a.tools = append(a.tools, mcpserver.Tool{
		Definition: &sdk.Tool{
			Name: d.name, Title: d.title, Description: d.description, InputSchema: json.RawMessage(schema),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: !on.Mutates, DestructiveHint: new(on.KeyRequired), IdempotentHint: !on.Creates},
		},
		Run: func(ctx context.Context, call *mcpserver.Call) mcpserver.Result {
			s, args := newSession(a, call), P(new(T))
			var said *answer
			err := plan.Decode(call.Arguments, args, wire.Options{MaxDepth: mcpserver.Depth(a.host)})
			if err != nil {
				err = fail("The arguments are invalid (%v). Mend them, and call %s again.", err, d.name)
			} else if err = s.signIn(args.token()); err == nil {
				said, err = run(s, ctx, args)
			}
			return s.result(d, said, err)
		},
	})
	return err
}

// result puts a tool's answer or error in MCP's terms. A fault of identity stays a fault, with
// its status and challenge, since it is the client that must act on it and not the model.
func (s *session) result(d definition, said *answer, err error) mcpserver.Result {
	if denied, ok := errors.AsType[*fault](err); ok && denied.Challenge != "" {
		return mcpserver.Result{Reply: denied.Reply}
	}
	if err != nil {
		said = explain(err)
	}
	result := mcpserver.Result{Reply: ucp.Reply{RequestID: s.call.RequestID}, IsError: said.failed}
	if said.failed {
		said.sentence = "Error: " + said.sentence
	}
	result.Content = []sdk.Content{&sdk.TextContent{Text: said.sentence}}
	if said.data != nil {
		if result.Body, err = ucp.Marshal(said.data); err != nil {
			return mcpserver.Result{Reply: httpio.Fault(&ucp.Error{Code: ucp.CodeInternal, Content: "The server failed."})}
		}
		result.Content = append(result.Content, &sdk.EmbeddedResource{
			Resource: &sdk.ResourceContents{URI: d.uri, MIMEType: "application/json", Text: string(result.Body)},
		})
	}
	return result
}

// explain words an error that a tool had no words of its own for.
func explain(err error) *answer {
	if said, ok := errors.AsType[*answer](err); ok {
		return said
	}
	if refusal := ucp.AsRefusal(err); refusal != nil {
		return fail("%s Change the request to suit, or tell the shopper.", sentences(refusal.Messages))
	}
	f, ok := errors.AsType[*fault](err)
	switch {
	case !ok || f.Status >= 500 && f.Err.RetryAfter == 0:
		return fail("The shop failed to answer. Try once more, and tell the shopper if it fails again.")
	case f.Err.RetryAfter > 0:
		return fail("The shop is busy. Call again with the same arguments in %d s.", httpio.RetryAfter(f.Err))
	default:
		return fail("%s. Mend the arguments, and call again.", strings.TrimSuffix(f.Err.Content, "."))
	}
}

// sentences joins the errors and warnings among some messages.
func sentences(messages []ucp.Message) string {
	var parts []string
	for _, m := range messages {
		if m.Type != ucp.MessageInfo {
			parts = append(parts, strings.TrimSuffix(m.Content, ".")+".")
		}
	}
	return strings.Join(parts, " ")
}
