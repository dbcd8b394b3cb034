package e2e

import (
	"maps"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// fakeSecret is given to servers that must not get it shown to anyone.
const fakeSecret = "sk-live-4f9a8c7e21d3b6a0"

type (
	fakeSteps   = map[string][]fake.Step
	entryFields = map[string]any
)

func fakeTools(names ...string) []string {
	tools := make([]string, len(names))
	for i, name := range names {
		tools[i] = fake.Tool(name)
	}
	return tools
}

// writeEntry makes one connector the whole of the project's .mcp.json.
func writeEntry(t *testing.T, s *testkit.Sandbox, name string, command []string, more entryFields) {
	t.Helper()
	entry := entryFields{"command": command[0], "args": command[1:]}
	maps.Copy(entry, more)
	s.Write(".mcp.json", testkit.JSON(t, entryFields{"mcpServers": entryFields{name: entry}}))
}

// allowedFake defines the connector "fake", whose tools may all run and may
// change. No process of it is left running.
func allowedFake(t *testing.T, script fake.Script, more entryFields) (*testkit.Sandbox, *testkit.Fake) {
	t.Helper()
	s := testkit.New(t)
	// Confirming would wait for a script's misbehaviour, which is meant for serve.
	f := s.Fake(fake.Script{Tools: script.Tools})
	writeEntry(t, s, "fake", f.Command, more)
	s.MustRun("confirm", "fake", "--allow", "all", "--unpinned")
	f.Forget()
	f.Rescript(script)
	return s, f
}

// servedFake is allowedFake behind a running gateway.
func servedFake(t *testing.T, script fake.Script) (*testkit.Client, *testkit.Fake) {
	t.Helper()
	s, f := allowedFake(t, script, nil)
	return s.Serve(), f
}

// failureOf returns the response to a call that must fail, in either of the
// protocol's two ways.
func failureOf(t *testing.T, c *testkit.Client, id string) string {
	t.Helper()
	response := c.Response(id)
	if !failed(t, response) {
		t.Fatalf("the call succeeded: %.500s", response)
	}
	return response.Line
}

func failed(t *testing.T, response testkit.Message) bool {
	t.Helper()
	return response.Error != nil || testkit.Decode[struct{ IsError bool }](t, response.Result).IsError
}
