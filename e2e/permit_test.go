package e2e

import (
	"strings"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestGrantRefusesWhatItCouldNotLetRun(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t)
	n.MustRun("deny", "notes", "read")
	n.fails("destructive", "grant", "notes", "append", "erase")
	n.fails(`did you mean "append"`, "grant", "notes", "apend")
	n.fails("no wildcard", "grant", "notes", "*")
	n.fails("tool-denied", "grant", "notes", "read")
	if grants := n.view().Grants; len(grants) > 0 {
		t.Errorf("granted %q", grants)
	}
	n.breakServer() // the pins still say what the tools are
	testkit.Contains(t, n.MustRun("grant", "notes", "append").Stderr, "no effect while the mode is review-all", "mode notes allowlist")
	n.fails("destructive", "grant", "notes", "erase")
}

func TestRevokeNarrowsWhateverAllowedTheTool(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ allow, revoke, tool, code string }{
		"a grant":           {"grant notes append", "append", "append", "no-grant"},
		"allow-all":         {"mode notes allow-all", "append", "append", "marked-review"},
		"trust":             {"trust notes on", "read", "read", "marked-review"},
		"an approval":       {"approve notes * --for 1h", "erase", "erase", "destructive"},
		"by glob":           {"mode notes allow-all", "app*", "append", "marked-review"},
		"all of allow-all":  {"mode notes allow-all", "*", "append", "no-grant"},
		"all of trust":      {"trust notes on", "*", "read", "no-grant"},
		"all the approvals": {"approve notes erase --for 1h", "*", "erase", "destructive"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := confirmedNotebook(t)
			n.MustRun("mode", "notes", "allowlist")
			n.MustRun(strings.Fields(c.allow)...)
			agent := n.Serve()
			agent.MustCall("notes__"+c.tool, "")
			for range 2 { // a second revoke must not undo the first
				n.MustRun("revoke", "notes", c.revoke)
				agent.MustStop("notes__"+c.tool, "", c.code)
			}
			n.wantCalls(1)
		})
	}
}

func TestDenyHidesAndRefusesUntilItIsUndone(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.define(".mcp.json", "tools", map[string]any{"deny": []string{"erase"}})
	n.MustRun("confirm", "notes", "--allow", "all")
	n.MustRun("approve", "notes", "append", "--for", "1h")
	n.MustRun("deny", "notes", "app*")
	n.wantFates("append", "tool-denied", "erase", "tool-denied")
	n.fails("tool-denied", "call", "notes", "append")
	if names := n.Serve().ToolNames("notes"); len(names) != 1 {
		t.Errorf("listed %q", names)
	}
	n.fails("app*", "deny", "notes", "append", "--undo")
	n.fails(".mcp.json", "deny", "notes", "erase", "--undo")
	n.wantCalls(0)
	n.MustRun("deny", "notes", "app*", "--undo")
	n.wantFates("append", "runs")
}

var wideningCommands = []string{
	"mode notes allow-all", "grant notes append", "trust notes on", "approve notes append --for 1h", "deny notes hidden --undo",
}

func TestWideningNeverStandsInForConfirming(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.define(".mcp.json")
	n.MustRun("deny", "notes", "hidden")
	for _, command := range wideningCommands {
		n.fails("pending-confirmation", strings.Fields(command)...)
	}
	n.wantNeverStarted()
	n.wantState(connector.Unconfirmed, connector.ReviewAll)
}

func TestEditedUserRowKeepsRestrictionsWhileGrantsWait(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.define(n.userFile())
	n.MustRun("mode", "notes", "allow-all")
	n.MustRun("deny", "notes", "hidden", "read")
	n.wantFates("append", "runs")

	n.define(n.userFile(), "env", map[string]string{"EDITED": "1"})
	for _, command := range wideningCommands {
		n.fails("edited since it was confirmed", strings.Fields(command)...)
	}
	n.MustRun("revoke", "notes", "erase")
	n.MustRun("trust", "notes", "off")
	n.wantFates("append", "review-all", "read", "tool-denied")

	testkit.Contains(t, n.MustRun("confirm", "notes").Stderr, "env.EDITED added")
	n.wantFates("append", "runs", "read", "tool-denied")
}

func TestAgentsShellMayOnlyNarrow(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t)
	n.MustRun("mode", "notes", "allowlist")
	n.MustRun("deny", "notes", "hidden")
	request := n.Serve().MustStop("notes__erase", `{"of":"another-session"}`, "destructive").Request
	before := n.Read(n.registryFile())

	n.Setenv("DSH_SHELL", "1")
	for _, command := range append([]string{
		"confirm notes", "confirm --all", "confirm --like ..", "call notes read", "approve " + request, "approve " + request + " --for 1h",
	}, wideningCommands...) {
		n.fails("DSH_SHELL=1", strings.Fields(command)...)
	}
	if n.Read(n.registryFile()) != before {
		t.Error("the registry was written")
	}
	n.wantCalls(0)
	testkit.Lacks(t, n.MustRun("review").Stdout+n.MustRun("review", "--json").Stdout, "another-session")
	for _, command := range []string{"reject " + request, "revoke notes append", "deny notes read", "trust notes off", "mode notes review-all"} {
		n.MustRun(strings.Fields(command)...)
	}

	n.define(".mcp.json", "env", map[string]string{"EDITED": "1"})
	n.server.Forget()
	n.fails("DSH_SHELL=1", "probe", "notes")
	n.fails("DSH_SHELL=1", "tools", "notes")
	n.wantNeverStarted()
}

func TestGovernanceMisuseExitsWithTwo(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t)
	for _, command := range []string{
		"confirm", "confirm notes --all", "confirm --all --hash x", "confirm notes --hash=", "confirm notes --allow most", "confirm --like .. --allow all",
		"mode notes", "mode notes open", "trust notes maybe", "grant notes", "revoke notes", "deny notes [z-a]",
		"call notes", "call notes read [1]", "call notes read {", `call notes read {"a":1,"a":2}`, "call notes read -",
		"approve", "approve notes erase", "approve notes --for 1h", "approve notes erase --for 9h", "approve notes erase --for 0s", "reject", "reject x --all",
	} {
		if result := n.Run(strings.Fields(command)...); result.Code != 2 {
			t.Errorf("%s: %+v", command, result)
		}
	}
	n.wantNeverStarted()
}

func TestCallPassesReviewAndLeavesNoGrant(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t)
	const arguments = `{"z":9007199254740993,"a":"é"}`
	for _, input := range []string{arguments, "\ufeff{\r\n  \"z\": 9007199254740993,\r\n  \"a\": \"é\"\r\n}\r\n"} {
		if result := n.RunWithInput(input, "call", "notes", "erase", "-"); result.Code != 0 || result.Stdout != arguments+"\n" {
			t.Errorf("%+v", result)
		}
	}
	n.wantFates("erase", "review-all")

	n.server.Rescript(fake.Script{Tools: notebookTools(), On: map[string][]fake.Step{
		"tools/call read":   {fake.Result(`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}],"extra":9007199254740993}`)},
		"tools/call append": {fake.Result(`{"content":[{"type":"text","text":"the disk is full"}],"isError":true}`)},
		"tools/call erase":  {fake.Fail(-32000, "not today")},
	}})
	testkit.Contains(t, n.MustRun("call", "notes", "read").Stdout, "image/png")
	testkit.Contains(t, n.MustRun("call", "notes", "read", "--json").Stdout, `"status": "executed"`, `"extra": 9007199254740993`)
	if result := n.Run("call", "notes", "append"); result.Code != 1 || result.Stdout != "the disk is full\n" {
		t.Errorf("%+v", result)
	}
	n.fails("not today", "call", "notes", "erase")
	n.fails(`unknown-connector: no connector is named "note"; did you mean "notes"`, "call", "note", "read")
}
