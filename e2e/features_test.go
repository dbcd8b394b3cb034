package e2e

import (
	"bufio"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// libraryScript offers one address and one prompt that every library has, and a template of its own.
func libraryScript(name string) fake.Script {
	result := func(format string) []fake.Step {
		return []fake.Step{fake.Result(strings.ReplaceAll(format, "NAME", name))}
	}
	return fake.Script{
		Tools:        fakeTools("log"),
		Capabilities: `{"tools":{},"prompts":{},"resources":{"subscribe":true},"completions":{},"logging":{}}`,
		On: fakeSteps{
			"resources/list":           result(`{"resources":[{"uri":"doc://readme","name":"NAME","extra":9007199254740993}]}`),
			"resources/templates/list": result(`{"resourceTemplates":[{"uriTemplate":"doc://NAME/{id}","name":"t"}]}`),
			"resources/read":           result(`{"contents":[{"uri":"doc://readme","text":"from NAME"}]}`),
			"resources/subscribe":      result(`{}`),
			"resources/unsubscribe":    result(`{}`),
			"logging/setLevel":         result(`{}`),
			"prompts/list":             result(`{"prompts":[{"name":"greet"}]}`),
			"prompts/get":              result(`{"description":"from NAME","messages":[]}`),
			"completion/complete":      result(`{"completion":{"values":["from NAME"]}}`),
			"tools/call log": {
				fake.Say(fake.Notification("notifications/message", `{"level":"debug","data":"small"}`)),
				fake.Say(fake.Notification("notifications/message", `{"level":"error","data":"large"}`)),
				fake.Answer(),
			},
		},
	}
}

func twoLibraries(t *testing.T) (s *testkit.Sandbox, first, second *testkit.Fake) {
	t.Helper()
	s = testkit.New(t)
	first, second = s.Fake(libraryScript("first")), s.Fake(libraryScript("second"))
	s.Add("first", "all", first.Command...)
	s.Add("second", "all", second.Command...)
	return s, first, second
}

func TestResourcesAndPromptsMergeWithoutCollisions(t *testing.T) {
	t.Parallel()
	s, first, second := twoLibraries(t)
	c := s.Serve()
	const twin = `"uri":"dsh-mcp://second/doc://readme"`
	for _, try := range []struct {
		method, params string
		want           []string
	}{
		{"resources/read", `{"uri":"doc://second/7"}`, []string{"from second"}},
		{"resources/list", ``, []string{`"uri":"doc://readme"`, twin, "9007199254740993"}},
		{"resources/read", `{"uri":"doc://readme"}`, []string{"from first"}},
		{"resources/read", `{` + twin + `}`, []string{"from second", twin}},
		{"resources/read", `{"uri":"other://private"}`, []string{"-32002"}},
		{"prompts/list", ``, []string{"first__greet", "second__greet"}},
		{"prompts/get", `{"name":"second__greet"}`, []string{"from second"}},
		{"completion/complete", `{"ref":{"type":"ref/prompt","name":"first__greet"}}`, []string{"from first"}},
		{"completion/complete", `{"ref":{"type":"ref/resource","uri":"doc://second/{id}"}}`, []string{"from second"}},
	} {
		testkit.Contains(t, c.Request(try.method, try.params).Line, try.want...)
	}
	testkit.Contains(t, second.Received("prompts/get")[0].Line, `"name":"greet"`)
	testkit.Lacks(t, fmt.Sprint(first.Received("resources/read"), second.Received("resources/read")), "other://private", "dsh-mcp://")
	testkit.Contains(t, s.MustRun("log", "--json").Stdout, "resources/read", "prompts/get", "completion/complete")

	s.MustRun("disable", "second")
	testkit.Contains(t, c.Request("resources/read", `{`+twin+`}`).Line, "connector-disabled")
	testkit.Contains(t, c.Request("prompts/get", `{"name":"second__greet"}`).Line, "connector-disabled")
	c.Next("notifications/prompts/list_changed")
	c.Close()

	first.Forget()
	testkit.Contains(t, s.Serve().Request("prompts/list", "").Line, "first__greet")
	if len(first.PIDs()) > 0 {
		t.Error("listing prompts again started the server")
	}
}

func TestSharedSubscriptionLastsUntilItsLastClientLeaves(t *testing.T) {
	t.Parallel()
	s, first, _ := twoLibraries(t)
	g := serveOnHTTP(t, s)
	a, b := g.connect(t, "", "{}"), g.connect(t, "", "{}")
	const readme = `{"uri":"doc://readme"}`
	a.ask("resources/subscribe", readme)
	b.ask("resources/subscribe", readme)
	a.ask("resources/unsubscribe", readme)
	first.Push(fake.Notification("notifications/resources/updated", readme))
	heard, _ := nextMessage(t, bufio.NewReader(b.do("GET", "").Body))
	testkit.Contains(t, heard.Line, "resources/updated", "doc://readme")
	if on, off := first.Received("resources/subscribe"), first.Received("resources/unsubscribe"); len(on) != 1 || len(off) != 0 {
		t.Errorf("the server got %v and %v", on, off)
	}
	b.ask("resources/unsubscribe", readme)
	first.Await("resources/unsubscribe", 1)
}

func TestLogMessagesFollowTheClientsOwnLevel(t *testing.T) {
	t.Parallel()
	s, _, _ := twoLibraries(t)
	c := s.Serve()
	c.Request("logging/setLevel", `{"level":"warning"}`)
	c.MustCall("first__log", "{}")
	if heard := c.Unread(); len(heard) != 1 || !strings.Contains(heard[0].Line, "large") {
		t.Errorf("got %v", heard)
	}
}

func TestServeFindsItsProject(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("notes", "all", s.BenchServer()...)
	elsewhere := s.In(filepath.Join(s.Dir, "elsewhere")).Project
	sees := func(c *testkit.Client) bool { return len(c.ToolNames("notes__")) > 0 }

	atHome := s.In(s.UserHome)
	if sees(atHome.Serve()) {
		t.Error("the home folder had the project's tools")
	}
	c := atHome.StartServe()
	c.Initialize(`{"roots":{}}`)
	root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.Project), "/")}
	c.Reply(c.Next("roots/list"), `{"roots":[{"uri":"`+root.String()+`"}]}`)
	if !sees(c) {
		t.Error("the client's root was not used")
	}
	atHome.Setenv("WORKSPACE_FOLDER_PATHS", s.Project+","+elsewhere)
	if !sees(atHome.Serve()) {
		t.Error("WORKSPACE_FOLDER_PATHS was not used")
	}
	atHome.Setenv("CLAUDE_PROJECT_DIR", elsewhere)
	if sees(atHome.Serve()) || !sees(atHome.Serve("--project", s.Project)) {
		t.Error("--project must come before CLAUDE_PROJECT_DIR, and that before WORKSPACE_FOLDER_PATHS")
	}
}

func TestOnlyServesOneConnectorUnderTheSamePolicy(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("notes", "all", s.BenchServer()...)
	s.Add("other", "all", s.BenchServer("-seed", "1")...)
	c := s.Serve("--only", "notes")
	if got := fmt.Sprint(c.ToolNames("")); got != "[echo blob sleep write_marker wipe env pid]" {
		t.Errorf("got %s", got)
	}
	c.MustCall("echo", `{"text":"x"}`)
	c.MustStop("wipe", "{}", "destructive")
	c.MustStop("other__echo", "{}", "unknown-tool")
	c.MustStop("mcp_bridge_call", `{"connector":"other","tool":"echo"}`, "unknown-tool")
}

func TestSubscriberHearsOfWhatLiesUnderItsResource(t *testing.T) {
	t.Parallel()
	s, _, second := twoLibraries(t)
	c := s.Serve()
	c.Request("resources/subscribe", `{"uri":"dsh-mcp://second/doc://readme"}`)
	updated := func(uri string) string {
		return fake.Notification("notifications/resources/updated", `{"uri":"`+uri+`"}`)
	}
	second.Push(updated("doc://readme-old"), updated("doc://readme/intro"))
	testkit.Contains(t, c.Next("notifications/resources/updated").Line, `"dsh-mcp://second/doc://readme/intro"`)
}
