package e2e

import (
	"slices"
	"strings"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/testkit"
)

func TestNarrowingReachesTheLastGoodRowsOfABrokenFile(t *testing.T) {
	t.Parallel()
	for command, code := range map[string]string{
		"revoke notes append": "marked-review", "revoke notes app*": "marked-review", "deny notes append": "tool-denied",
		"mode notes review-all": "review-all", "disable notes": "connector-disabled",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			n := confirmedNotebook(t, "--allow", "all")
			n.define(n.userFile()) // a namesake, which the command must not take for it
			agent := n.Serve()
			agent.MustCall("notes__append", "")
			n.Write(".mcp.json", "{")
			n.MustRun(strings.Fields(command)...)
			agent.MustStop("mcp_bridge_call", bridgedNotes(t, "append"), code)
			n.fails("cannot be read", "mode", "notes", "allow-all")
			n.wantCalls(1)
		})
	}
}

func TestNarrowingTakesTheNamesThatAgentsSee(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t, "--allow", "all")
	n.MustRun("revoke", "notes", "notes__append")
	n.MustRun("revoke", "notes", "mcp__notes__read")
	n.MustRun("deny", "notes", "notes__erase")
	n.wantFates("append", "marked-review", "read", "marked-review", "erase", "tool-denied")
	if result := n.Run("deny", "notes", ""); result.Code != 2 {
		t.Errorf("an empty name: %+v", result)
	}
}

func TestEndingAnApprovalKeepsTheRest(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"*", "*e*"} {
		n := confirmedNotebook(t, "--allow", "all")
		testkit.Contains(t, n.MustRun("approve", "notes", pattern, "--for", "1h").Stderr, "--approvals")
		n.wantFates("erase", "runs")
		n.MustRun("revoke", "notes", pattern, "--approvals")
		n.wantFates("erase", "destructive", "append", "runs")
	}
}

func TestOnlyItsNameConfirmsWhatSomebodySwitchedOff(t *testing.T) {
	t.Parallel()
	for name, switchOff := range map[string]func(n *notebook){
		"in the source of a registry import": func(n *notebook) { n.MustRun("import", "--scope", "registry", n.config("disabled", true)) },
		"in the source of a file's import":   func(n *notebook) { n.MustRun("import", n.config("disabled", true)) },
		"after an import": func(n *notebook) {
			n.MustRun("import", n.config())
			n.MustRun("disable", "notes")
		},
		"in a cloned project": func(n *notebook) {
			n.define(".mcp.json")
			n.MustRun("disable", "notes")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNotebook(t)
			switchOff(n)
			testkit.Contains(t, n.MustRun("confirm", "--all").Stderr, "notes was left out")
			n.wantState(connector.Unconfirmed, connector.ReviewAll)
			n.wantNeverStarted()
			n.MustRun("confirm", "notes")
			n.wantState(connector.Ready, connector.ReviewAll)
			testkit.Lacks(t, n.MustRun("confirm", "--all").Stderr, "left out")
		})
	}
}

func TestLikeLeavesOffWhatIsSwitchedOffHere(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t, "--allow", "all")
	n.Write("worktree/.git", "")
	n.define("worktree/.mcp.json")
	here := []string{"--project", n.Path("worktree")}
	n.MustRun(slices.Concat([]string{"disable", "notes"}, here)...)
	testkit.Contains(t, n.MustRun(slices.Concat([]string{"confirm", "--like", n.Project}, here)...).Stderr, "notes was left out")
	testkit.Contains(t, n.MustRun(slices.Concat([]string{"list"}, here)...).Stdout, "UNCONFIRMED")
}

func TestConfirmSaysWhatAnEditGetsBack(t *testing.T) {
	t.Parallel()
	n := confirmedNotebook(t, "--allow", "all")
	n.define(".mcp.json", "env", map[string]string{"EDITED": "1"})
	testkit.Contains(t, n.MustRun("confirm", "notes").Stderr, "brings back the mode allow-all")
}
