package testkit_test

import (
	"os"
	"slices"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func connect(s *testkit.Sandbox, command []string) *testkit.Client {
	c := s.Connect(s.Command(command[0], command[1:]...))
	c.Initialize(`{}`)
	return c
}

func TestSandboxHidesTheEnvironment(t *testing.T) {
	t.Setenv("REAL_TOKEN", "secret")
	s := testkit.New(t)
	c := connect(s, s.BenchServer())
	if home := c.MustCall("env", `{"name":"HOME"}`); home != s.UserHome {
		t.Errorf("HOME is %s, want %s", home, s.UserHome)
	}
	if result := c.Call("env", `{"name":"REAL_TOKEN"}`); !result.IsError {
		t.Errorf("the variable came through: %s", result.Raw)
	}
}

func TestFakeFollowsItsScript(t *testing.T) {
	s := testkit.New(t)
	f := s.Fake(fake.Script{
		Tools: []string{fake.Tool("a"), fake.Tool("b"), fake.Tool("c")}, PageSize: 2, Wrappers: 1,
		On: map[string][]fake.Step{
			"tools/call a": {fake.Progress(1), fake.Hold("a"), fake.Answer()},
			"tools/call c": {fake.Complain("oh", 2), fake.Exit(3)},
		},
	})
	c := connect(s, f.Command)
	if names := c.ToolNames(""); !slices.Equal(names, []string{"a", "b", "c"}) {
		t.Errorf("listed %q", names)
	}

	held := c.BeginCall("a", `{"n":1}`)
	c.Next("notifications/progress")
	testkit.Contains(t, c.MustCall("b", `{"n":2}`), `{"n":2}`)
	f.Push(fake.Request(`"q"`, "ping", ""))
	c.Reply(c.Next("ping"), "")
	testkit.Contains(t, f.Await("", 1)[0].Line, `"id":"q"`)
	if early := c.Unread(); len(early) > 0 {
		t.Errorf("answered before its release: %s", early)
	}
	f.Release("a")
	testkit.Contains(t, c.Result(held).Text, `{"n":1}`)

	c.BeginCall("c", "")
	testkit.Eventually(t, "both processes to end", func() bool { return !slices.ContainsFunc(f.PIDs(), testkit.Running) })
	if status := c.Close(); status != 3 || c.Stderr() != "ohoh" || len(f.PIDs()) != 2 || !testkit.Running(os.Getpid()) {
		t.Errorf("status %d, stderr %q, processes %v", status, c.Stderr(), f.PIDs())
	}
}
