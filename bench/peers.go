package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/ucpkit/ucpkit/schemas"
)

// newFloor returns a handler that reads the request, and answers with canned bytes.
func newFloor(answer []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer)
	})
}

// newBare returns net/http and encoding/json, checking nothing.
func newBare() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /carts", bare(http.StatusCreated, createCart))
	mux.Handle("POST /catalog/search", bare(http.StatusOK, searchCatalog))
	return mux
}

func bare[Req, Res any](status int, merchant func(*Req) *Res) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var req Req
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(merchant(&req))
	}
}

// newValidating returns the same with jsonschema/v5 both ways, on the flat schemas of ucpkit.
func newValidating() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /carts", validating("create_cart", http.StatusCreated, createCart))
	mux.Handle("POST /catalog/search", validating("search_catalog", http.StatusOK, searchCatalog))
	return mux
}

func validating[Req, Res any](operation string, status int, merchant func(*Req) *Res) http.HandlerFunc {
	request, result := validator(schemas.Request(operation)), validator(schemas.Result(operation))
	return func(w http.ResponseWriter, r *http.Request) {
		var req Req
		body, err := io.ReadAll(r.Body)
		if err != nil || request(body) != nil || json.Unmarshal(body, &req) != nil {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		if body, err = json.Marshal(merchant(&req)); err != nil || result(body) != nil {
			http.Error(w, "bad response", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func validator(document []byte) func([]byte) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	check(compiler.AddResource("bench:///schema.json", bytes.NewReader(document)))
	schema := compiler.MustCompile("bench:///schema.json")
	return func(body []byte) error {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

type meta struct {
	Agent struct {
		Profile string `json:"profile"`
	} `json:"ucp-agent"`
}

type cartArguments struct {
	Meta meta        `json:"meta"`
	Cart cartRequest `json:"cart"`
}

type searchArguments struct {
	Meta    meta          `json:"meta"`
	Catalog searchRequest `json:"catalog"`
}

// newMCPGo returns mark3labs/mcp-go, stateless, checking nothing.
func newMCPGo() http.Handler {
	s := server.NewMCPServer("peer", "1")
	s.AddTool(mcpgo.NewTool("create_cart"), mcpgo.NewStructuredToolHandler(
		func(_ context.Context, _ mcpgo.CallToolRequest, in cartArguments) (*plainCart, error) {
			return createCart(&in.Cart), nil
		}))
	s.AddTool(mcpgo.NewTool("search_catalog"), mcpgo.NewStructuredToolHandler(
		func(_ context.Context, _ mcpgo.CallToolRequest, in searchArguments) (*plainResult, error) {
			return searchCatalog(&in.Catalog), nil
		}))
	return server.NewStreamableHTTPServer(s, server.WithStateLess(true))
}

// newGoSDK returns the official SDK's typed tools, stateless, answering in JSON.
func newGoSDK() http.Handler {
	s := sdk.NewServer(&sdk.Implementation{Name: "peer", Version: "1"}, nil)
	sdk.AddTool(s, &sdk.Tool{Name: "create_cart"},
		func(_ context.Context, _ *sdk.CallToolRequest, in cartArguments) (*sdk.CallToolResult, *plainCart, error) {
			return nil, createCart(&in.Cart), nil
		})
	sdk.AddTool(s, &sdk.Tool{Name: "search_catalog"},
		func(_ context.Context, _ *sdk.CallToolRequest, in searchArguments) (*sdk.CallToolResult, *plainResult, error) {
			return nil, searchCatalog(&in.Catalog), nil
		})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}
