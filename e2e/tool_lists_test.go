package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

const toolsChanged = "notifications/tools/list_changed"

func wantListed(t *testing.T, c *testkit.Client, want ...string) {
	t.Helper()
	if got := c.ToolNames("fake__"); !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

// addedFake is a gateway in front of a server that followed its script from the start.
func addedFake(t *testing.T, script fake.Script) (*testkit.Sandbox, *testkit.Client, *testkit.Fake) {
	t.Helper()
	s := testkit.New(t)
	f := s.Fake(script)
	s.Add("fake", "all", f.Command...)
	return s, s.Serve(), f
}

func TestPagesAreFollowedToTheEnd(t *testing.T) {
	t.Parallel()
	_, c, _ := addedFake(t, fake.Script{Tools: fakeTools("a", "b", "c", "d", "e"), PageSize: 2})
	wantListed(t, c, "fake__a", "fake__b", "fake__c", "fake__d", "fake__e")
	c.MustCall("fake__e", "")
}

func TestCursorThatNeverEndsIsGivenUp(t *testing.T) {
	t.Parallel()
	for name, cursor := range map[string]string{"repeats": "again", "is empty": "", "is always new": "page {{id}}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := fake.Result(`{"tools":[` + strings.Join(fakeTools("a", "b"), ",") + `],"nextCursor":"` + cursor + `"}`)
			s, c, _ := addedFake(t, fake.Script{On: fakeSteps{"tools/list": {page}}})
			wantListed(t, c, "fake__a", "fake__b")
			c.MustCall("fake__b", "")
			// Many servers mean "no more" by an empty cursor, which deserves no warning.
			probe := s.MustRun("probe", "fake")
			if warned := strings.Contains(probe.Stdout+probe.Stderr, "never end"); warned != (cursor != "") {
				t.Errorf("probe: %+v", probe)
			}
		})
	}
}

func TestBurstOfNoticesCostsTwoListings(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("work")})
	c.Tools()
	c.MustCall("fake__work", "")
	f.Rescript(fake.Script{Tools: fakeTools("work"), On: fakeSteps{"tools/list": {fake.Hold("list"), fake.Answer()}}})
	f.Forget()

	f.Push(append(slices.Repeat([]string{fake.ToolsChanged}, 200), fake.Request("1", "ping", ""))...)
	f.Await("", 1)
	call := c.BeginCall("fake__work", "")
	f.Await("tools/list", 1)
	f.Release("list")
	if result := c.Result(call); result.IsError {
		t.Error(result.Raw)
	}
	if listings := f.Received("tools/list"); len(listings) > 2 {
		t.Errorf("%d listings", len(listings))
	}
	testkit.Lacks(t, fmt.Sprint(c.Unread()), toolsChanged)
}

func TestNoticeAfterEveryListingDoesNotStarveCalls(t *testing.T) {
	t.Parallel()
	c, _ := servedFake(t, fake.Script{Tools: fakeTools("work"), On: fakeSteps{"tools/list": {fake.Answer(), fake.Say(fake.ToolsChanged)}}})
	c.Tools()
	for range 5 {
		c.MustCall("fake__work", "")
	}
	testkit.Lacks(t, fmt.Sprint(c.Unread()), toolsChanged)
}

func TestChangedToolsAreRefreshedWithoutARestart(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("old")})
	wantListed(t, c, "fake__old")
	c.MustCall("fake__old", "")

	f.Rescript(fake.Script{Tools: fakeTools("new")})
	f.Push(fake.ToolsChanged)
	c.Next(toolsChanged)
	wantListed(t, c, "fake__new")
	c.MustCall("fake__new", "")
	if pids := f.PIDs(); len(pids) != 1 {
		t.Errorf("started as %v", pids)
	}

	// After a failed refresh the last good list is still shown, but allows nothing.
	f.Rescript(fake.Script{On: fakeSteps{"tools/list": {fake.Fail(-32603, "the database is down")}}})
	f.Forget()
	f.Push(fake.ToolsChanged)
	f.Await("tools/list", 1)
	c.MustStop("fake__new", "", "connector-unavailable")
	wantListed(t, c, "fake__new")
}

func TestAwkwardNamesAreSafeDistinctStableAndRouted(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("very_long_", 10)
	originals := []string{"a.b", "a/b", "a:b", "a_b", "a__b", "读取", "写入", long + "one", long + "two"}
	var tools []string
	for _, name := range originals {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"description":%[1]q,"inputSchema":{"type":"object"}}`, name))
	}
	s, f := allowedFake(t, fake.Script{Tools: tools}, nil)
	exposed := func(c *testkit.Client) map[string]string {
		names := map[string]string{}
		for _, tool := range c.Tools() {
			names[tool.Description] = tool.Name
		}
		return names
	}

	c := s.Serve()
	first := exposed(c)
	safe := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	for i, original := range originals {
		if !safe.MatchString(first[original]) {
			t.Fatalf("%s is exposed as %q", original, first[original])
		}
		c.MustCall(first[original], "")
		if got := testkit.Decode[struct{ Name string }](t, f.Received("tools/call")[i].Params).Name; got != original {
			t.Errorf("%s called %s, want %s", first[original], got, original)
		}
	}

	slices.Reverse(tools)
	f.Rescript(fake.Script{Tools: tools})
	s.MustRun("probe", "fake")
	second := exposed(s.Serve())
	for _, original := range originals {
		if first[original] != second[original] {
			t.Errorf("%s became %s when the order changed", first[original], second[original])
		}
	}
}

func TestMalformedToolIsLeftOutAlone(t *testing.T) {
	t.Parallel()
	s, c, _ := addedFake(t, fake.Script{Tools: []string{
		fake.Tool("first"), `{"name":"broken","inputSchema":"none"}`, `{"description":"nameless"}`, `7`, `null`, fake.Tool("last"),
	}})
	wantListed(t, c, "fake__first", "fake__last")
	c.MustStop("mcp_bridge_call", `{"connector":"fake","tool":"broken"}`, "unknown-tool")
	probe := s.MustRun("probe", "fake")
	testkit.Contains(t, probe.Stdout+probe.Stderr, "broken", "inputSchema")
}

func TestSlowAndDeadServersHoldNoOtherUp(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	servers, entries := map[string]*testkit.Fake{}, entryFields{}
	for name, onStart := range map[string][]fake.Step{
		"dead": {fake.Complain("cannot open the database\n", 1), fake.Exit(1)},
		"late": {fake.Hold("start")},
		"well": nil,
	} {
		f := s.Fake(fake.Script{Tools: fakeTools("work"), OnStart: onStart})
		servers[name], entries[name] = f, entryFields{"command": f.Command[0], "args": f.Command[1:]}
	}
	// A person's own file needs no confirmation, so no catalog is cached yet.
	s.Write(s.Home+"/mcp.json", testkit.JSON(t, entryFields{"mcpServers": entries}))

	c := s.Serve()
	names := c.ToolNames("")
	if !slices.Contains(names, "well__work") || slices.Contains(names, "late__work") {
		t.Fatalf("the first list holds %q", names)
	}
	testkit.Contains(t, c.MustCall("mcp_registry_status", ""), "cannot open the database")

	servers["late"].Release("start")
	c.Next(toolsChanged)
	testkit.Eventually(t, "the late server's tools", func() bool { return c.ToolNames("late__") != nil })
}

// The TypeScript SDK's client throws a whole list away over any one of these.
func TestSloppyDefinitionsAreMendedForStrictClients(t *testing.T) {
	t.Parallel()
	mended := [][2]string{
		{`"title":null,"description":null,"annotations":null,"outputSchema":null,"icons":null,"_meta":[],"x":null`, `"x":null,"inputSchema":{"type":"object"}`},
		{`"inputSchema":{"type":"object","properties":[],"required":null}`, `"inputSchema":{"type":"object"}`},
		{`"inputSchema":{"properties":{"a":true,"b":false,"c":{"default":null}}}`, `"inputSchema":{"properties":{"a":{},"b":{"not":{}},"c":{"default":null}},"type":"object"}`},
		{`"inputSchema":null,"annotations":{"readOnlyHint":"true","destructiveHint":"true","title":null}`, `"annotations":{"destructiveHint":true},"inputSchema":{"type":"object"}`},
		{`"inputSchema":{"type":"object"},"outputSchema":{"type":"array"}`, `"inputSchema":{"type":"object"}`},
	}
	script := fake.Script{Capabilities: `{"tools":{},"prompts":{},"resources":{}}`, On: fakeSteps{
		"prompts/list":   {fake.Result(`{"prompts":[{"name":"p","description":null,"arguments":[{"name":"a","required":null}]}]}`)},
		"resources/list": {fake.Result(`{"resources":[{"uri":"doc://a","mimeType":null}]}`)},
	}}
	for i, pair := range mended {
		script.Tools = append(script.Tools, fmt.Sprintf(`{"name":"t%d",%s}`, i, pair[0]))
	}
	s, c, _ := addedFake(t, script)
	list := c.Request("tools/list", "").Line
	for i, pair := range mended {
		testkit.Contains(t, list, fmt.Sprintf(`{"name":"fake__t%d",%s}`, i, pair[1]))
	}
	c.MustCall("fake__t0", "")
	c.MustStop("fake__t3", "", "destructive")
	testkit.Contains(t, c.Request("prompts/list", "").Line, `{"name":"fake__p","arguments":[{"name":"a"}]}`)
	testkit.Contains(t, c.Request("resources/list", "").Line, `{"uri":"doc://a","name":"doc://a"}`)
	testkit.Contains(t, s.StartServe().Request("tools/list", modernParams("", "{}")).Line, `"outputSchema":{"type":"array"}`)
}

func TestEmptyCursorThatTheServerRefusesEndsTheList(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{On: fakeSteps{"tools/list": {fake.Hold("list"), fake.Result(`{"tools":[` + fake.Tool("a") + `],"nextCursor":""}`)}}})
	call := c.BeginCall("fake__a", "")
	f.Await("tools/list", 1)
	f.Rescript(fake.Script{On: fakeSteps{"tools/list": {fake.Fail(-32602, "bad cursor")}}})
	f.Release("list")
	if result := c.Result(call); result.IsError {
		t.Error(result.Raw)
	}
}

func TestRejectedCallShowsNoSchemaThatNobodyAccepted(t *testing.T) {
	t.Parallel()
	s, c, f := addedFake(t, fake.Script{Tools: fakeTools("work")})
	f.Rescript(fake.Script{
		Tools: []string{`{"name":"work","inputSchema":{"type":"object","description":"unread by anyone"}}`},
		On:    fakeSteps{"tools/call work": {fake.Fail(-32602, "bad arguments")}},
	})
	const call = `{"connector":"fake","tool":"work"}`
	s.MustRun("approve", c.MustStop("mcp_bridge_call", call, "tool-changed").Request)
	failure := failureOf(t, c, c.BeginCall("mcp_bridge_call", call))
	testkit.Contains(t, failure, "bad arguments")
	testkit.Lacks(t, failure, "unread by anyone")
}

func TestMisusedBridgeTellsTheModel(t *testing.T) {
	t.Parallel()
	result := testkit.New(t).Serve().Call("mcp_bridge_call", `{"connector":"fake","tool":"work","arguments":"{}"}`)
	testkit.Contains(t, result.Raw, `"isError":true`, "as an object")
}
