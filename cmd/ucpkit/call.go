package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/internal/printable"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

const callHelp = `Usage: ucpkit call [flags] URL OPERATION [ID] [JSON]

Makes one call, and prints the answer. JSON is the payload as REST sends it: an argument, @FILE,
or - for standard input; the default is {}. An id comes before it, or is its "id" member.

  ucpkit call http://127.0.0.1:8080 search_catalog '{"query": "butter"}'
  ucpkit call -token demo-saved http://127.0.0.1:8080 update_cart CART_ID @cart.json

Exit status: 0 a result, 1 a refusal or fault, 2 no answer.

Operations:
`

func (c console) call(ctx context.Context, args []string) (int, error) {
	flags := flag.NewFlagSet("call", flag.ContinueOnError)
	who := c.callerFlags(flags)
	transport := flags.String("transport", "", "`rest` or mcp (default mcp if URL is the MCP endpoint, else rest)")
	key := flags.String("idempotency-key", "", "the `key` of a write (default a new one)")
	rest, err := c.parse(flags, callHelp+"  "+strings.Join(operationNames(), "\n  ")+"\n", args)
	if err != nil {
		return exitCannotRun, err
	}
	if len(rest) < 2 {
		return exitCannotRun, errors.New(`call takes the shop's URL and an operation; see "ucpkit call -h"`)
	}
	op, err := operation(rest[1])
	if err != nil {
		return exitCannotRun, err
	}
	id, payload, err := c.arguments(&op, rest[2:])
	if err != nil {
		return exitCannotRun, err
	}
	options := client.Options{Profile: who.profile, Token: who.token, APIKey: who.apiKey, Transport: client.Transport(strings.ToLower(*transport))}
	if options.SigningKey, err = who.key(); err != nil {
		return exitCannotRun, err
	}
	shop, err := client.New(ctx, rest[0], options)
	if err != nil {
		return exitCannotRun, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = shop.Close(ctx) // A session that stays open expires.
	}()
	return c.show(shop.CallJSON(client.WithIdempotencyKey(ctx, *key), op, id, payload))
}

func (c console) show(answer json.RawMessage, err error) (int, error) {
	var text bytes.Buffer
	if json.Indent(&text, bytes.TrimSpace(answer), "", "  ") == nil {
		fmt.Fprintln(c.out, printable.Lines(text.String()))
	}
	_, fault := errors.AsType[*client.Error](err)
	switch {
	case err == nil:
		return exitOK, nil
	case fault || ucp.AsRefusal(err) != nil:
		return exitFindings, err
	}
	return exitCannotRun, err
}

func operationNames() (names []string) {
	for _, row := range standard.Rows() {
		names = append(names, row.Name)
	}
	return names
}

func operation(name string) (ucp.Operation, error) {
	for _, row := range standard.Rows() {
		if row.Name == strings.ReplaceAll(name, "-", "_") {
			return row.Operation, nil
		}
	}
	return ucp.Operation{}, fmt.Errorf("there is no operation %.40q; there are %s", name, strings.Join(operationNames(), ", "))
}

// arguments reads [ID] [JSON].
func (c console) arguments(op *ucp.Operation, args []string) (id string, payload []byte, err error) {
	isDocument := func(arg string) bool {
		return arg == "-" || strings.HasPrefix(arg, "@") || strings.HasPrefix(strings.TrimSpace(arg), "{")
	}
	if len(args) > 0 && op.HasID() && (len(args) > 1 || !isDocument(args[0])) {
		id, args = args[0], args[1:]
	}
	members := map[string]wire.Raw{}
	if len(args) > 1 {
		return "", nil, fmt.Errorf("%s has too many arguments; put the JSON in single quotes", op.Name)
	}
	if len(args) == 1 {
		if payload, err = c.document(args[0]); err != nil {
			return "", nil, err
		}
		if err := ucp.Unmarshal(payload, &members); err != nil {
			return "", nil, fmt.Errorf("the payload must be a JSON object: %w", err)
		}
	}
	if inner := members["id"]; op.HasID() && inner != nil {
		var named string
		if ucp.Unmarshal(inner, &named) != nil || id != "" && id != named {
			return "", nil, errors.New(`the payload's "id" must be a string, and the same as any ID before it`)
		}
		id = named
		delete(members, "id")
	}
	if op.HasID() && id == "" {
		return "", nil, fmt.Errorf("%s needs an id: ucpkit call URL %[1]s ID", op.Name)
	}
	// As MCP's arguments have it, and the guide prints it.
	if inner := members[op.Argument]; inner != nil && len(members) == 1 && bytes.HasPrefix(inner, []byte("{")) {
		return id, inner, nil
	}
	payload, err = ucp.Marshal(&members)
	return id, payload, err
}
