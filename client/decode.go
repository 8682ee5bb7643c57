package client

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// rpcResponse is the answer to tools/call. Members that go unused are declared, so that they are
// passed over rather than built.
type rpcResponse[Res any] struct {
	Version wire.Raw `json:"jsonrpc,omitzero"`
	ID      wire.Raw `json:"id,omitzero"`
	Result  struct {
		Structured *Res     `json:"structuredContent,omitzero"`
		Content    wire.Raw `json:"content,omitzero"`
		Type       wire.Raw `json:"resultType,omitzero"`
		Meta       wire.Raw `json:"_meta,omitzero"`
	} `json:"result,omitzero"`
	Error *rpcError `json:"error,omitzero"`
}

type rpcError struct {
	Code    int      `json:"code"`
	Message string   `json:"message"`
	Data    wire.Raw `json:"data,omitzero"`
}

// outcome is what all results and refusals have in common.
type outcome struct {
	UCP         *ucp.Envelope `json:"ucp,omitzero"`
	Messages    []ucp.Message `json:"messages,omitzero"`
	ContinueURL string        `json:"continue_url,omitzero"`
}

// decode reads a success in one pass, on either wire. Anything else is looked at again.
func decode[Res any](res *agent.Response) (*Res, error) {
	if !res.OK() {
		return nil, newError(res)
	}
	plan, err := wire.Compile(reflect.TypeFor[Res]())
	if err != nil {
		return nil, err
	}
	result, err := read[Res](res)
	if err != nil {
		return nil, err
	}
	if field := plan.Member(result, "ucp"); field.IsValid() {
		if envelope, _ := reflect.TypeAssert[*ucp.Envelope](field); envelope != nil && envelope.Status != ucp.StatusError {
			return result, nil
		}
	}
	var o outcome
	switch err := ucp.Unmarshal(unwrap(res).document, &o); {
	case err != nil:
		return nil, unreadable(err)
	case o.UCP == nil:
		return nil, unreadable(errors.New(`it has no "ucp" member`))
	case o.UCP.Status != ucp.StatusError:
		return result, nil
	}
	if id := plan.Member(result, "id"); !id.IsValid() || id.IsZero() {
		result = nil
	}
	return result, &ucp.Refusal{Messages: o.Messages, ContinueURL: o.ContinueURL}
}

func read[Res any](res *agent.Response) (*Res, error) {
	document := res.Body
	if res.RPCID != "" {
		var rpc rpcResponse[Res]
		switch err := ucp.Unmarshal(res.Body, &rpc); {
		case rpc.Error != nil:
			return nil, newError(res)
		case err != nil:
			return nil, unreadable(err)
		case string(rpc.ID) != res.RPCID:
			return nil, unreadable(errors.New("its JSON-RPC id is not the request's"))
		case rpc.Result.Structured != nil:
			return rpc.Result.Structured, nil
		}
		// MCP had no structuredContent before 2025-06-18. Text that is not an object tells of a failure.
		if document = unwrap(res).document; ucp.Unmarshal(document, new(struct{})) != nil {
			return nil, newError(res)
		}
	}
	result := new(Res)
	if err := ucp.Unmarshal(document, result); err != nil {
		return nil, unreadable(err)
	}
	return result, nil
}

func unreadable(err error) error { return fmt.Errorf("the response is not a UCP result: %w", err) }

// unwrapped is the UCP document in a response, and the JSON-RPC error around it, if any.
type unwrapped struct {
	document []byte
	rpc      rpcError
}

func unwrap(res *agent.Response) unwrapped {
	var rpc rpcResponse[wire.Raw]
	if res.RPCID != "" {
		_ = ucp.Unmarshal(res.Body, &rpc) // What could be read will do.
	}
	var content []struct {
		Text string `json:"text,omitzero"`
	}
	switch {
	case rpc.Error != nil:
		return unwrapped{rpc.Error.Data, *rpc.Error}
	case rpc.Result.Structured != nil:
		return unwrapped{document: *rpc.Result.Structured}
	case ucp.Unmarshal(rpc.Result.Content, &content) == nil && len(content) > 0:
		return unwrapped{[]byte(content[0].Text), rpcError{Message: content[0].Text}}
	}
	return unwrapped{document: res.Body}
}
