package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// notebook is a user with one scripted server, which the tests of governance
// define under the name "notes".
type notebook struct {
	*testkit.Sandbox
	t      *testing.T
	server *testkit.Fake
}

// notebookTools has a read-only tool, a plain one and a destructive one.
func notebookTools(more ...string) []string {
	return append([]string{
		fake.HintedTool("read", `{"readOnlyHint":true}`), fake.Tool("append"), fake.HintedTool("erase", `{"destructiveHint":true}`),
	}, more...)
}

func describedTool(name, description string) string {
	return `{"name":"` + name + `","description":"` + description + `","inputSchema":{"type":"object"}}`
}

// newNotebook defines nothing yet.
func newNotebook(t *testing.T) *notebook {
	t.Helper()
	s := testkit.New(t)
	return &notebook{s, t, s.Fake(fake.Script{Tools: notebookTools()})}
}

// confirmedNotebook has the connector in its project, confirmed with these flags.
func confirmedNotebook(t *testing.T, flags ...string) *notebook {
	t.Helper()
	n := newNotebook(t)
	n.define(".mcp.json")
	n.MustRun(append([]string{"confirm", "notes"}, flags...)...)
	n.server.Forget()
	return n
}

// config gives the entry more fields, as keys and values in turn.
func (n *notebook) config(fields ...any) string {
	entry := map[string]any{"command": n.server.Command[0], "args": n.server.Command[1:]}
	for pair := range slices.Chunk(fields, 2) {
		entry[pair[0].(string)] = pair[1]
	}
	return testkit.JSON(n.t, map[string]any{"mcpServers": map[string]any{"notes": entry}})
}

func (n *notebook) define(file string, fields ...any) { n.Write(file, n.config(fields...)) }

func (n *notebook) userFile() string { return filepath.Join(n.Home, "mcp.json") }

func (n *notebook) registryFile() string {
	return filepath.Join(n.Home, "mcp-registry", "registry.json")
}

func (n *notebook) offer(tools ...string) { n.server.Rescript(fake.Script{Tools: tools}) }

func (n *notebook) breakServer() { n.server.Rescript(fake.Script{OnStart: []fake.Step{fake.Exit(3)}}) }

func (n *notebook) view() connector.View {
	n.t.Helper()
	return testkit.Decode[struct{ Connectors []connector.View }](n.t, n.MustRun("list", "--json").Stdout).Connectors[0]
}

func (n *notebook) wantState(state connector.State, mode connector.Mode) {
	n.t.Helper()
	if view := n.view(); view.State != state || view.Mode != mode {
		n.t.Fatalf("it is %s in %s, want %s in %s", view.State, view.Mode, state, mode)
	}
}

// fails checks for exit status 1, and a message that holds the given text.
func (n *notebook) fails(message string, args ...string) string {
	n.t.Helper()
	result := n.Run(args...)
	if result.Code != 1 {
		n.t.Fatalf("%q: %+v", args, result)
	}
	testkit.Contains(n.t, result.Stderr, message)
	return result.Stderr
}

func (n *notebook) wantCalls(count int) {
	n.t.Helper()
	if calls := n.server.Received("tools/call"); len(calls) != count {
		n.t.Fatalf("the server got %d calls, want %d: %s", len(calls), count, calls)
	}
}

func (n *notebook) wantNeverStarted() {
	n.t.Helper()
	if pids := n.server.PIDs(); len(pids) > 0 {
		n.t.Fatalf("the server was started as %v", pids)
	}
}

// wantFates calls tools through a fresh gateway. Each is followed by its code, or by "runs".
func (n *notebook) wantFates(toolsAndCodes ...string) {
	n.t.Helper()
	c := n.Serve()
	defer c.Close()
	for pair := range slices.Chunk(toolsAndCodes, 2) {
		if arguments := bridgedNotes(n.t, pair[0]); pair[1] == "runs" {
			c.MustCall("mcp_bridge_call", arguments)
		} else {
			c.MustStop("mcp_bridge_call", arguments, pair[1])
		}
	}
}

func bridgedNotes(t *testing.T, tool string) string {
	return testkit.JSON(t, map[string]any{"connector": "notes", "tool": tool, "arguments": map[string]any{}})
}
