package e2e

import (
	"fmt"
	"slices"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestProjectServerDoesNotStartUntilConfirmed(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	f := s.Fake(fake.Script{Tools: fakeTools("work")})
	writeEntry(t, s, "cloned", f.Command, nil)

	for _, command := range [][]string{{"list"}, {"get", "cloned"}, {"status"}, {"doctor"}, {"search", "work"}, {"explain", "cloned", "work"}, {"enable", "cloned"}} {
		if result := s.Run(command...); result.Code == 2 {
			t.Errorf("%q was not understood: %s", command, result.Stderr)
		}
	}
	testkit.Contains(t, s.MustRun("list").Stdout, "UNCONFIRMED")
	if result := s.Run("call", "cloned", "work"); result.Code != 1 {
		t.Errorf("call: %+v", result)
	}
	c := s.Serve()
	if names := c.ToolNames("cloned"); names != nil {
		t.Errorf("listed %q", names)
	}
	c.MustCall("mcp_registry_status", "")
	c.MustCall("tool_discover", `{"query":"work"}`)
	c.MustStop("mcp_bridge_list_tools", `{"connector":"cloned"}`, "pending-confirmation")
	c.MustStop("mcp_bridge_call", `{"connector":"cloned","tool":"work","arguments":{}}`, "pending-confirmation")
	if pids := f.PIDs(); pids != nil {
		t.Fatalf("the server was started as %v", pids)
	}

	s.MustRun("confirm", "cloned", "--allow", "all")
	c.MustCall("cloned__work", "")
}

func TestGrantAndRevokeApplyToTheNextCall(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("bench", "none", s.BenchServer("-marker", s.Path("marker"))...)
	s.MustRun("mode", "bench", "allowlist")
	c := s.Serve()
	c.MustStop("bench__write_marker", `{"text":"too early"}`, "no-grant")

	var want []string
	for round := range 5 {
		s.MustRun("grant", "bench", "write_marker")
		c.MustCall("bench__write_marker", fmt.Sprintf(`{"text":"%d"}`, round))
		want = append(want, fmt.Sprint("write_marker ", round))
		s.MustRun("revoke", "bench", "write_marker")
		c.MustStop("bench__write_marker", `{"text":"too late"}`, "no-grant")
	}
	if ran := s.Lines("marker"); !slices.Equal(ran, want) {
		t.Errorf("the server ran %q", ran)
	}
}

func TestDestructiveToolIsHeldAsAFirstCall(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("bench", "all", s.BenchServer("-marker", s.Path("marker"))...)
	for tool, arguments := range map[string]string{
		"bench__wipe":     `{}`,
		"mcp_bridge_call": `{"connector":"bench","tool":"wipe","arguments":{}}`,
	} {
		verdict := s.Serve().MustStop(tool, arguments, "destructive")
		if verdict.Status != "needs_review" || verdict.Connector != "bench" || verdict.Tool != "wipe" || verdict.Request == "" {
			t.Errorf("%s: %+v", tool, verdict)
		}
	}
	if ran := s.Lines("marker"); ran != nil {
		t.Errorf("the server ran %q", ran)
	}
}

func TestCachedCatalogAllowsNothing(t *testing.T) {
	t.Parallel()
	s, f := allowedFake(t, fake.Script{Tools: fakeTools("work")}, nil)
	f.Rescript(fake.Script{Tools: []string{fake.HintedTool("work", `{"destructiveHint":true}`)}})
	s.Serve().MustStop("fake__work", "", "destructive")
	if calls := f.Received("tools/call"); calls != nil {
		t.Errorf("the server received %s", calls)
	}
}

func TestAmbiguousRequestsReachNoServer(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: []string{fake.Tool("safe"), fake.HintedTool("wipe", `{"destructiveHint":true}`)}})
	for _, params := range []string{
		`{"name":"fake__safe","name":"fake__wipe"}`,
		`{"name":"fake__safe","Name":"wipe"}`,
		`{"NAME":"wipe","name":"fake__safe"}`,
		`{"name":"fake__safe","n\u0061me":"wipe"}`,
		`{"name":"fake__safe","arguments":{},"argumentſ":{"a":1}}`,
		`{"name":"mcp_bridge_call","arguments":{"connector":"fake","tool":"safe","tool":"wipe"}}`,
	} {
		failureOf(t, c, c.Begin("tools/call", params))
	}
	c.MustCall("fake__safe", "")
	if calls := f.Received("tools/call"); len(calls) != 1 {
		t.Errorf("the server received %s", calls)
	}
}
