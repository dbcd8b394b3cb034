package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// shownRow is one row of "list --json --reveal".
type shownRow struct {
	Name, Source, Transport, State, Mode, Command, URL string
	Args, EnvKeys, HeaderKeys, Grants                  []string
}

func shownRows(t *testing.T, s *testkit.Sandbox, flags ...string) []shownRow {
	t.Helper()
	return testkit.Decode[struct{ Connectors []shownRow }](t, s.MustRun(append([]string{"list", "--json", "--reveal"}, flags...)...).Stdout).Connectors
}

// wantShown compares the rows with "name:source:state" words.
func wantShown(t *testing.T, s *testkit.Sandbox, want string, flags ...string) {
	t.Helper()
	var rows []string
	for _, row := range shownRows(t, s, flags...) {
		rows = append(rows, row.Name+":"+row.Source+":"+row.State)
	}
	if got := strings.Join(rows, " "); got != want {
		t.Errorf("the rows are %q, want %q", got, want)
	}
}

func wantExit(t *testing.T, r testkit.Result, code int, parts ...string) {
	t.Helper()
	if r.Code != code {
		t.Errorf("exit status %d, want %d\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
	testkit.Contains(t, r.Stdout+r.Stderr, parts...)
}

func oneToolServer(s *testkit.Sandbox, tool string) *testkit.Fake {
	return s.Fake(fake.Script{Tools: []string{fake.Tool(tool)}})
}

func TestMisuseExitsWithTwoAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	for line, says := range map[string]string{
		"lsit --reveal":              `did you mean "list"`,
		"help lsit":                  `did you mean "list"`,
		"list --jsno":                `did you mean "--json"`,
		"list extra":                 "too many arguments",
		"get":                        "NAME is missing",
		"list -s local":              "use project",
		"list -p ../x":               "--profile",
		"add x":                      "command or URL",
		"add a.b c":                  "letters, digits",
		"add --evn K=V x c":          `did you mean "--env"`,
		"add -e hunter2 x c":         "KEY=VALUE",
		"add --timeout hunter2 x c":  "length of time",
		"add -t http x foo:bar":      "https://",
		"add x https://a.example zz": "no arguments",
		"add -s profile x c":         "--profile NAME",
	} {
		r := s.Run(strings.Fields(line)...)
		wantExit(t, r, 2, says)
		if testkit.Lacks(t, r.Stderr, "hunter2"); r.Stdout != "" {
			t.Errorf("%s printed data: %s", line, r.Stdout)
		}
	}
	wantExit(t, s.Run("add", "x", "server --token hunter2"), 2, "one word")
	if testkit.Exists(s.Home) || testkit.Exists(s.Path(".dsh")) {
		t.Error("something was written")
	}
}

func TestAddInEachFormAndScope(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Write(filepath.Join(s.Home, "profiles/web/cordis.yml"), "")
	server := oneToolServer(s, "t")
	s.MustRun(append([]string{"add", "typed", "--"}, server.Command...)...)
	s.MustRun("add", `{"id": "pasted", "command": "p"}`)
	s.MustRun("add", "url", "https://a.example/mcp", "-H", "X-Team: blue", "-s", "user")
	s.MustRun("add", "prof", "c", "-s", "profile", "-p", "web", "-f", "json")
	s.MustRun("add", "--dry-run", "never", "n")
	s.MustExec(s.Command(testkit.McpReg.Path(t), "add", "reg", "r", "--flag"))
	wantShown(t, s, "typed:dsh-project:ready pasted:dsh-project:unconfirmed prof:dsh-profile-user:ready url:dsh-user-yml:ready reg:registry:ready", "-p", "web")
	if rows := shownRows(t, s); rows[2].Transport != "streamable-http" || !slices.Equal(rows[3].Args, []string{"--flag"}) || len(server.PIDs()) > 0 {
		t.Errorf("got %+v, and %d processes", rows, len(server.PIDs()))
	}
	wantExit(t, s.Run("add", "typed", "other"), 1, "already exists", "--overwrite")
	wantExit(t, s.Run("add", "x", "c", "-s", "profile", "-p", "nope"), 1, "the profiles are web")
	wantExit(t, s.Run("list", "-p", "wbe"), 0, "the profiles are web")
	wantExit(t, s.Run("add", "x", "http://a.example"), 1, "http-non-loopback")
	wantExit(t, s.In(s.UserHome).Run("add", "x", "c"), 1, "--scope user")
}

func TestAddKeepsCredentialsOutOfTheFile(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.MustRun(append([]string{"add", "github-work", "-e", "GITHUB_TOKEN=hunter2", "--"}, s.BenchServer()...)...)
	testkit.Contains(t, s.Read(".dsh/mcp.yml"), "${GITHUB_WORK_TOKEN}")
	testkit.Lacks(t, s.Read(".dsh/mcp.yml")+s.Read(filepath.Join(s.Home, "mcp-registry/registry.json")), "hunter2")
	testkit.Contains(t, s.MustRun("call", "github-work", "env", `{"name": "GITHUB_TOKEN"}`).Stdout, "hunter2")
	s.MustRun("add", "--plain", "-e", "TOKEN=as-typed", "plain", "c")
	testkit.Contains(t, s.Read(".dsh/mcp.yml"), "as-typed")
}

func TestANewDefinitionInheritsRestrictionsButNoGrants(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("x", "all", oneToolServer(s, "t").Command...)
	s.MustRun("deny", "x", "t")
	s.MustRun("add", "--overwrite", "x", "other")
	wantExit(t, s.Run("explain", "x", "t"), 0, "review-all", "tool-denied")
	s.MustRun("remove", "x")
	s.MustRun("add", "x", "other")
	testkit.Lacks(t, s.MustRun("explain", "x", "t").Stdout, "tool-denied")
}

func TestEnableAndDisable(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Write(".dsh/mcp.json", `{"mcpServers": {"cloned": {"command": "c", "disabled": true}, "g": {"disabled": true}}}`)
	s.Write(".mcp.json", `{"mcpServers": {"shared": {"command": "s", "disabled": true}}}`)
	user := s.Write(filepath.Join(s.Home, "mcp.json"), `{"mcpServers": {"g": {"command": "g"}}}`)
	before := s.Read(user)

	wantExit(t, s.Run("enable", "shared"), 1, "by hand")
	wantExit(t, s.Run("enable", "cloned", "g"), 0, "stays unconfirmed")
	wantExit(t, s.Run("disable", "g", "typo"), 1, "unknown-connector")
	wantShown(t, s, "cloned:dsh-project-json:unconfirmed shared:cc-project:unconfirmed g:dsh-user:ready")
	s.MustRun("disable", "g")
	if wantShown(t, s, "g:dsh-user:disabled", "-s", "user"); s.Read(user) != before {
		t.Error("disable edited the file")
	}
}

func TestAnAgentsShellCannotWidenByDefining(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.MustRun("add", "-s", "user", "x", "global")
	s.MustRun("add", "x", "local")
	s.Setenv("DSH_SHELL", "1")
	for _, line := range []string{"add y c", "enable x", "remove x", "list --reveal", "get x --reveal"} {
		wantExit(t, s.Run(strings.Fields(line)...), 1, "DSH_SHELL")
	}
	for _, line := range []string{"disable x", "list", "status", "explain x"} {
		s.MustRun(strings.Fields(line)...)
	}
}

// This is also case 38 of the TypeScript dsh-mcp.
func TestTwentyProcessesAddingAtOnceLeaveTwentyEntries(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"--format=yml", "--format=json", "--scope=registry"} {
		s := testkit.New(t)
		var adds sync.WaitGroup
		for i := range 20 {
			adds.Go(func() {
				wantExit(t, s.Run("add", where, "-e", fmt.Sprint("TOKEN=secret-", i), fmt.Sprint("c", i), "server"), 0)
			})
		}
		adds.Wait()
		ready := slices.DeleteFunc(shownRows(t, s), func(row shownRow) bool { return row.State != "ready" })
		if len(ready) != 20 {
			t.Errorf("%s left %d ready entries", where, len(ready))
		}
	}
}

func TestLimitsOfTheLayers(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	entries := make([]string, 2001)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"c%d": {"command": "s%[1]d"}`, i)
	}
	for content, says := range map[string]string{
		`{"mcpServers": {` + strings.Join(entries, ",") + `}}`:             "2000",
		`{"x": "` + strings.Repeat("x", 8<<20) + `"}`:                      "8 MiB",
		`{"x": ` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`: "64",
	} {
		s.Write(".dsh/mcp.json", content)
		r := s.Run("list")
		r.Stderr = strings.ReplaceAll(r.Stderr, "2,000", "2000")
		wantExit(t, r, 0, says)
		wantExit(t, s.Run("add", "x", "c"), 1)
	}
	s.Write(".dsh/mcp.json", `{"mcpServers": {`+strings.Join(entries[:2000], ",")+`}}`)
	wantExit(t, s.Run("add", "-s", "user", "x", "c"), 1, "at most 2000")
}

func TestTextFromFilesStaysText(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Write(".mcp.json", `{"mcpServers": {"a\u001b[2J": {"command": "c"}, "x": {"command": "\u202eevil\u009b", "env": {"K\u001b": "v"}}}}`)
	for _, line := range []string{"list", "list --json --reveal", "get x", "get x --json", "status", "doctor", "__complete get a"} {
		r := s.Run(strings.Fields(line)...)
		testkit.Lacks(t, r.Stdout+r.Stderr, "\x1b", "\u202e", "\u009b")
	}
}

func TestCompletionOfConnectorsAndTools(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	server := oneToolServer(s, "append")
	s.Add("notes", "all", server.Command...)
	server.Forget()
	testkit.Contains(t, s.MustRun("__complete", "explain", "no").Stdout, "notes\n")
	testkit.Contains(t, s.MustRun("__complete", "grant", "notes", "").Stdout, "append\n")
	if testkit.Lacks(t, s.MustRun("__complete", "get", "notes", "").Stdout, "notes"); len(server.PIDs()) > 0 {
		t.Error("completion started the server")
	}
}

func TestAMissingProfileIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Write(filepath.Join(s.Home, "profiles", "web", "mcp.json"), `{"mcpServers":{"a":{"command":"srv"}}}`)
	wantExit(t, s.Run("remove", "a", "--scope", "profile"), 2, "needs --profile NAME")
	wantExit(t, s.Run("get", "a"), 1, "--profile takes one of web")
}
