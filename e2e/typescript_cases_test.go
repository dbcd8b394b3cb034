package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dsh-mcp/internal/testkit"
)

// These are the TypeScript dsh-mcp's cases that need a command or a gateway, under
// their numbers there and with our result where it differs. The others are in
// internal/layers, with 31 in reload_test.go, 38 in define_test.go and 40 in
// internal/store/diag.
func TestTypeScriptDshMCPCases(t *testing.T) {
	t.Parallel()
	const yml, begin = ".dsh/mcp.yml", "# >>> dsh-project-mcp-manager:mcp:begin\n"
	for name, run := range map[string]func(t *testing.T, s *testkit.Sandbox){
		"1 a .git file marks the root": func(t *testing.T, s *testkit.Sandbox) {
			s.Write("w/.git", "gitdir: elsewhere")
			s.In(s.Path("w/s")).MustRun("add", "a", "a")
			testkit.Contains(t, s.Read("w/"+yml), "panel-mcp-a")
		},
		"2 an empty DSH_HOME": func(t *testing.T, s *testkit.Sandbox) {
			s.Setenv("DSH_HOME", "")
			s.MustRun("add", "a", "a", "--scope", "user")
			testkit.Contains(t, s.Read(filepath.Join(s.UserHome, yml)), "panel-mcp-a")
		},
		"7 a broken file is listed around and never written": func(t *testing.T, s *testkit.Sandbox) {
			s.MustRun("add", "-s", "user", "u", "u")
			s.Write(yml, begin)
			wantExit(t, s.Run("list"), 0, "mcp.yml", "dsh-user-yml")
			if wantExit(t, s.Run("add", "a", "a"), 1); s.Read(yml) != begin {
				t.Error("the file was changed")
			}
		},
		"8 bytes outside the block stay": func(t *testing.T, s *testkit.Sandbox) {
			const theirs = "# mine\n- id:   other\n  name: other-plugin\n"
			s.Write(yml, theirs)
			s.MustRun("add", "a", "a")
			if !strings.HasPrefix(s.Read(yml), theirs) {
				t.Errorf("the file is now\n%s", s.Read(yml))
			}
		},
		"9 no empty block is left": func(t *testing.T, s *testkit.Sandbox) {
			s.MustRun("add", "a", "a")
			s.MustRun("remove", "a")
			if between := s.Read(yml); strings.TrimSpace(between) != "[]" {
				t.Errorf("in between the file is %q", between)
			}
			s.MustRun("add", "a", "a")
			if again := s.Read(yml); !strings.HasPrefix(strings.TrimSpace(again), begin) {
				t.Errorf("the file is now\n%s", again)
			}
		},
		"14 a placeholder hides a global from its project only": func(t *testing.T, s *testkit.Sandbox) {
			s.MustRun(append([]string{"add", "-s", "user", "--allow", "all", "g", "--"}, oneToolServer(s, "t").Command...)...)
			s.Write(yml, "- {id: panel-mcp-g, disabled: true}\n")
			if here := s.Serve(); len(here.ToolNames("g__")) > 0 || !here.Call("g__t", "{}").IsError {
				t.Error("the project still has g")
			}
			s.In(filepath.Join(s.Dir, "other")).Serve().MustCall("g__t", "{}")
		},
		"29 two projects keep one plain name": func(t *testing.T, s *testkit.Sandbox) {
			projects := []*testkit.Sandbox{s, s.In(filepath.Join(s.Dir, "other"))}
			for i, project := range projects {
				project.Add("db", "all", oneToolServer(s, fmt.Sprint("t", i)).Command...)
			}
			for i, project := range projects {
				if got := project.Serve().ToolNames("db__"); !slices.Equal(got, []string{fmt.Sprint("db__t", i)}) {
					t.Errorf("project %d sees %q", i, got)
				}
			}
		},
		"32 the format follows the file that exists": func(t *testing.T, s *testkit.Sandbox) {
			s.Write(".dsh/mcp.json", "{}")
			wantExit(t, s.Run("add", "--help"), 0, "Format in effect: json")
			s.MustRun("add", "b", "b")
			s.Write(yml, "[]\n")
			wantExit(t, s.Run("add", "c", "c"), 2, "--format")
			s.Setenv("DSH_MCP_CLI_FORMAT", "yml")
			s.MustRun("add", "c", "c")
			s.Setenv("DSH_MCP_CLI_FORMAT", "toml")
			wantExit(t, s.Run("add", "d", "d"), 2, "DSH_MCP_CLI_FORMAT")
			s.MustRun("add", "d", "d", "-f", "json")
			wantShown(t, s, "c:dsh-project:ready b:dsh-project-json:ready d:dsh-project-json:ready")
		},
		"33 trailing flags": func(t *testing.T, s *testkit.Sandbox) {
			wantExit(t, s.Run("add", "n", "runner", "-y", "package", "-e", "K=V"), 0, "took -e as ours")
			s.MustRun("add", "k", "--", "runner", "run", "-e", "X")
			wantExit(t, s.Run("add", "d", "runner", "run", "-p", "80:80", "image"), 0, "passed -p to the server")
			var got []string
			for _, row := range shownRows(t, s) {
				got = append(got, fmt.Sprint(row.Args, row.EnvKeys))
			}
			if want := []string{"[-y package] [K]", "[run -e X] []", "[run -p 80:80 image] []"}; !slices.Equal(got, want) {
				t.Errorf("got %q", got)
			}
		},
		"34 the JSON twin takes over, unconfirmed": func(t *testing.T, s *testkit.Sandbox) {
			s.MustRun("add", "x", "first")
			s.Write(".dsh/mcp.json", `{"mcpServers": {"x": {"command": "second"}}}`)
			wantExit(t, s.Run("remove", "x"), 0, "takes over")
			wantShown(t, s, "x:dsh-project-json:unconfirmed")
		},
		"35 .mcp.json is never written": func(t *testing.T, s *testkit.Sandbox) {
			const shared = `{"mcpServers": {"x": {"command": "c"}}}`
			s.Write(".mcp.json", shared)
			if wantExit(t, s.Run("remove", "x"), 1, "by hand"); s.Read(".mcp.json") != shared {
				t.Error("the file was changed")
			}
		},
		"36 sse and switched-off entries import too": func(t *testing.T, s *testkit.Sandbox) {
			const rest = `"g": {"command": "g"}, "s": {"type": "sse", "url": "https://a.example"}, "o": {"command": "o", "enabled": false}}}`
			wantExit(t, s.RunWithInput(`{"mcpServers": {"bad": {}, `+rest, "import", "--from", "-"), 1)
			wantShown(t, s, "")
			wantExit(t, s.RunWithInput(`{"mcpServers": {`+rest, "import", "--from", "-"), 0)
			wantShown(t, s, "g:dsh-project:unconfirmed s:dsh-project:unconfirmed o:dsh-project:unconfirmed")
		},
		"37 a held lock and a stale one": func(t *testing.T, s *testkit.Sandbox) {
			lock := s.Write(yml+".mcp-project.lock", fmt.Sprintf("%d\n%d\n", os.Getpid(), time.Now().UnixMilli()))
			wantExit(t, s.Run("add", "a", "a"), 1, "lock")
			wantShown(t, s, "")
			long := time.Now().Add(-40 * time.Second)
			testkit.Check(t, os.Chtimes(lock, long, long))
			s.MustRun("add", "a", "a")
		},
		"39 get shows keys and no values": func(t *testing.T, s *testkit.Sandbox) {
			s.Write(".mcp.json", `{"mcpServers": {"l": {"command": "c", "args": ["hunter2"], "env": {"KEY": "hunter2"}},
				"r": {"url": "https://a.example/hunter2?hunter2", "headers": {"KEY": "hunter2"}}}}`)
			for _, line := range []string{"get l", "get r", "get l --json", "get r --json"} {
				r := s.MustRun(strings.Fields(line)...)
				testkit.Contains(t, r.Stdout, "KEY")
				testkit.Lacks(t, r.Stdout+r.Stderr, "hunter2")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, testkit.New(t))
		})
	}
}
