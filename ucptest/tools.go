package ucptest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/standard"
)

// checkTools judges tools/list on each MCP endpoint.
func (w *wire) checkTools(p *probe) {
	type listing struct {
		x     *exchange
		tools map[string]node
	}
	listings, shared := map[*agent.Conn]listing{}, map[string]func() *schema{}
	for _, row := range standard.Rows() {
		conn := w.conns[row.Name]
		if conn == nil || conn.Transport != agent.MCP {
			continue
		}
		if listings[conn].x == nil {
			x, tools := w.listTools(p, conn)
			listings[conn] = listing{x, tools}
		}
		x, tools := listings[conn].x, listings[conn].tools
		if tool := tools[row.Name]; tools != nil &&
			p.must(tool.present, x, "Every operation of an advertised capability is a tool.", fact("the tool "+row.Name, "nothing"), "a tool of that name") {
			judgeTool(p, x, tool)
			if output := tool.get("outputSchema"); p.should(output.present, x, "A tool declares its outputSchema.", output, "a schema") {
				source := string(mustJSON(output.value))
				if shared[source] == nil {
					shared[source] = lazily(func() json.RawMessage { return json.RawMessage(source) })
				}
				w.outputs[row.Name] = shared[source]
			}
		}
	}
}

// listTools returns the tools by name, or nil if they cannot be had.
func (w *wire) listTools(p *probe, conn *agent.Conn) (x *exchange, tools map[string]node) {
	tools = map[string]node{}
	for cursor, pages := "", 0; pages == 0 || cursor != "" && pages < 100; pages++ {
		x = w.send(w.ctx, "tools/list", conn, func(ctx context.Context) (*agent.Response, error) { return conn.ListTools(ctx, w.Token, cursor) })
		if x.Response == nil {
			return x, nil
		}
		if x.hasStatus(http.StatusUnauthorized, http.StatusForbidden) {
			p.skip("tools/list answered HTTP %d", x.Status)
			return x, nil
		}
		w.standing.read(x)
		w.standing.judgeWire(x)
		list := x.body.get("result", "tools")
		if !p.must(list.present, x, "An MCP endpoint answers tools/list.", x.outcome(), "a list of tools") {
			return x, nil
		}
		for _, tool := range list.list() {
			name := tool.get("name")
			p.must(name.text() != "" && !tools[name.text()].present, x, "Each tool has a name of its own.", name, "a name that no other tool has")
			tools[name.text()] = tool
		}
		cursor = x.body.get("result", "nextCursor").text()
		p.should(cursor == "", x, "The tools fit on one page: some clients read no other.", x.body.get("result", "nextCursor"), "nothing")
	}
	return x, tools
}

func judgeTool(p *probe, x *exchange, tool node) {
	input := tool.get("inputSchema")
	p.equal(x, `A tool's inputSchema has the type "object".`, input.get("type"), "object")
	p.should(tool.get("description").text() != "", x, "A tool has a description, which tells the model when to call it.", tool.get("description"), "a description")
	var obstacle node
	input.walk(func(n node) {
		for _, name := range n.names() {
			if !obstacle.present && (slices.Contains([]string{"$ref", "$defs", "$schema"}, name) || name == "type" && len(n.get(name).list()) > 0) {
				obstacle = n.get(name)
			}
		}
	})
	p.should(!obstacle.present, x, "An inputSchema is flat: some hosts drop a tool that has $ref, $defs, $schema or a list of types.",
		fact(input.path, fmt.Sprintf("one at %s", obstacle.path)), "none of them")
}
