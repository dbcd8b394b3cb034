package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

type layerEntries = map[string]map[string]any

func entryFor(command []string) map[string]any {
	return map[string]any{"command": command[0], "args": command[1:]}
}

func saveLayer(t *testing.T, s *testkit.Sandbox, file string, entries layerEntries) {
	s.Write(file, testkit.JSON(t, map[string]any{"mcpServers": entries}))
}

func awaitToolNames(t *testing.T, c *testkit.Client, prefix string, want ...string) {
	t.Helper()
	testkit.Eventually(t, "the tools of "+prefix+" to change", func() bool { return slices.Equal(c.ToolNames(prefix), want) })
}

// This is also case 31 of the TypeScript dsh-mcp.
func TestAnEditRestartsOnlyItsOwnServer(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	file := filepath.Join(s.Home, "mcp.json")
	steady, before, after := oneToolServer(s, "t"), oneToolServer(s, "old"), oneToolServer(s, "new")
	entries := layerEntries{"steady": entryFor(steady.Command), "edited": entryFor(before.Command)}
	saveLayer(t, s, file, entries)
	s.MustRun("confirm", "steady", "edited", "--allow", "all")
	steady.Forget()
	before.Forget()
	c := s.Serve()
	c.Tools()
	c.MustCall("steady__t", "{}")
	c.MustCall("edited__old", "{}")

	entries["steady"]["toolCallTimeoutMs"], entries["edited"] = 90000, entryFor(after.Command)
	saveLayer(t, s, file, entries)
	c.Next("notifications/tools/list_changed")
	testkit.Eventually(t, "the old server to stop", func() bool { return !testkit.Running(before.PIDs()[0]) })
	c.MustStop("mcp_bridge_call", `{"connector": "edited", "tool": "new"}`, "review-all")
	if c.MustCall("steady__t", "{}"); len(steady.PIDs()) != 1 {
		t.Errorf("the other server was started %d times", len(steady.PIDs()))
	}

	entries["steady"]["tools"] = map[string]any{"deny": []string{"t"}}
	saveLayer(t, s, file, entries)
	awaitToolNames(t, c, "steady__")
	c.MustStop("steady__t", "{}", "tool-denied")

	delete(entries["steady"], "tools")
	saveLayer(t, s, file, entries)
	awaitToolNames(t, c, "steady__", "steady__t")
	if c.MustCall("steady__t", "{}"); len(steady.PIDs()) != 1 {
		t.Errorf("editing its filter started the server %d times", len(steady.PIDs()))
	}
}

func TestAFolderThatAppearsLaterHidesAndUncovers(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	global, cloned := oneToolServer(s, "t"), oneToolServer(s, "t")
	s.MustRun(append([]string{"add", "-s", "user", "--allow", "all", "x", "--"}, global.Command...)...)
	c := s.Serve()
	awaitToolNames(t, c, "x__", "x__t")

	saveLayer(t, s, ".dsh/mcp.json", layerEntries{"x": entryFor(cloned.Command)})
	awaitToolNames(t, c, "x__")
	c.MustStop("x__t", "{}", "pending-confirmation")
	testkit.Check(t, os.Remove(s.Path(".dsh/mcp.json")))
	awaitToolNames(t, c, "x__", "x__t")
	if c.MustCall("x__t", "{}"); len(cloned.PIDs()) > 0 {
		t.Error("the unconfirmed server was started")
	}
}

func TestAHalfSavedFileKeepsItsServersAndIsReported(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	server := oneToolServer(s, "t")
	s.Add("x", "all", server.Command...)
	s.MustRun(append([]string{"add", "-s", "user", "--allow", "all", "g", "--"}, oneToolServer(s, "t").Command...)...)
	server.Forget()
	c := s.Serve()
	c.MustCall("x__t", "{}")

	s.Write(".dsh/mcp.yml", "- [hunter2")
	const diagnostics = ".dsh/.mcp-diag.json"
	testkit.Eventually(t, "the fault to be reported", func() bool {
		type event struct{ Kind, Error string }
		return testkit.Exists(s.Path(diagnostics)) &&
			slices.ContainsFunc(testkit.Decode[struct{ Events []event }](t, s.Read(diagnostics)).Events, func(e event) bool { return e.Kind == "scan" && e.Error != "" })
	})
	testkit.Lacks(t, s.Read(diagnostics)+c.Stderr(), "hunter2")
	c.MustCall("g__t", "{}")
	if c.MustCall("x__t", "{}"); len(server.PIDs()) != 1 {
		t.Errorf("the server was started %d times", len(server.PIDs()))
	}
	s.Serve().MustStop("g__t", "{}", "layer-broken") // a new process has no last good rows
}

func TestAddAndRemoveApplyToTheNextCall(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	c := s.Serve()
	s.Add("x", "all", s.Fake(fake.Script{Tools: []string{fake.Tool("t")}}).Command...)
	c.MustCall("x__t", "{}")
	s.MustRun("disable", "x")
	c.MustStop("x__t", "{}", "connector-disabled")
	s.MustRun("enable", "x")
	c.MustCall("x__t", "{}")
	s.MustRun("remove", "x")
	c.MustStop("mcp_bridge_call", `{"connector": "x", "tool": "t"}`, "unknown-connector")
}
