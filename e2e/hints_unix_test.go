//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// paste runs a hint in a shell, in another project that has a "notes" of its own.
func (n *notebook) paste(hint string) testkit.Result {
	n.t.Helper()
	elsewhere := n.In(filepath.Join(n.Dir, "elsewhere"))
	elsewhere.Write(".mcp.json", `{"mcpServers":{"notes":{"command":"another-server"}}}`)
	elsewhere.Setenv("PATH", filepath.Dir(testkit.DshMCP.Path(n.t))+":"+os.Getenv("PATH"))
	elsewhere.Unsetenv("DSH_MCP_PROFILE")
	return elsewhere.Exec(elsewhere.Command("/bin/sh", "-c", hint))
}

func TestEveryHintWorksAsTypedFromAnyFolder(t *testing.T) {
	t.Parallel()
	const awkward = `-it's $(touch pwned) "odd"`
	run := func(args ...string) func(*notebook) { return func(n *notebook) { n.MustRun(args...) } }
	// A hint either lets the call run, or shows the given text.
	for _, c := range []struct {
		code, tool string
		cause      func(*notebook)
		shows      string
	}{
		{"registry-damaged", "append", func(n *notebook) {
			n.MustRun("deny", "notes", "read") // so that the newest snapshot allows the call
			n.Write(n.registryFile(), "{")
		}, ""},
		{"registry-disabled", "append", run("config", "set", "enabled", "false"), ""},
		{"connector-disabled", "append", run("disable", "notes"), ""},
		{"review-all", "append", run("mode", "notes", "review-all"), ""},
		{"destructive", "erase", func(*notebook) {}, ""},
		{"tool-changed", "append", func(n *notebook) { n.offer(describedTool("append", "Changed.")) }, ""},
		{"marked-review", "append", run("revoke", "notes", "append"), ""},
		{"no-grant", "append", run("mode", "notes", "allowlist"), ""},
		{"no-grant", awkward, run("mode", "notes", "allowlist"), ""},
		{"audit-failed", "append", (*notebook).blockAuditLog, "audit"},
		{"tool-denied", "append", run("deny", "notes", "app*"), "tool-denied"},
		{"unknown-tool", "missing", func(*notebook) {}, "append"},
		{"connector-unavailable", "append", (*notebook).breakServer, "probe-failed"},
	} {
		for _, scope := range []string{"project", "profile", "user", "registry"} {
			t.Run(c.code+" in "+scope, func(t *testing.T) {
				t.Parallel()
				s := testkit.New(t).In("../it's a project")
				n := &notebook{s, t, s.Fake(fake.Script{Tools: notebookTools(`{"name":` + testkit.JSON(t, awkward) + `}`)})}
				n.Write(filepath.Join(n.Home, "profiles", "work", "mcp.json"), "")
				n.Setenv("DSH_MCP_PROFILE", "work")
				n.MustRun(append([]string{"add", "notes", "--scope", scope, "--allow", "all", "--"}, n.server.Command...)...)
				c.cause(n)
				n.followHint(c.tool, c.code, c.shows)
			})
		}
	}
}

func (n *notebook) followHint(tool, code, shows string) {
	n.t.Helper()
	agent, call := n.Serve(), bridgedNotes(n.t, tool)
	hint := agent.MustStop("mcp_bridge_call", call, code).Hint
	result := n.paste(hint)
	if shows != "" {
		testkit.Contains(n.t, result.Stdout+result.Stderr, shows)
		return
	}
	if result.Code != 0 {
		n.t.Fatalf("%s: %+v", hint, result)
	}
	agent.MustCall("mcp_bridge_call", call)
}

func TestHintsAboutFilesWorkAsTyped(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t, "--allow", "all")
	n.define(".mcp.json", "env", map[string]string{"EDITED": "1"})
	n.followHint("append", "pending-confirmation", "")

	n.Write(".dsh/mcp.json", "{ broken")
	n.followHint("append", "layer-broken", "")
	testkit.Check(t, os.Remove(n.Path(".dsh/mcp.json")))

	n.Write(".mcp.json", `{"mcpServers":{"renamed":{"command":"srv"}}}`)
	n.followHint("append", "unknown-connector", "renamed")
	n.define(n.userFile(), "args", "one two")
	n.followHint("append", "config-invalid", "args")

	n.define(n.userFile())
	agent := n.Serve()
	for i := range 50 {
		agent.MustStop("notes__append", fmt.Sprintf(`{"n":%d}`, i), "review-all")
	}
	testkit.Contains(t, n.paste(agent.MustStop("notes__append", "", "too-many-requests").Hint).Stdout, `"n": 49`)
}
