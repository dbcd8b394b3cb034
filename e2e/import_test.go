package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"dsh-mcp/internal/testkit"
)

type importReport struct {
	Connectors []struct {
		Name, OriginalName, State, Outcome, Mode, Command, URL string
		Args, Grants                                           []string
	}
}

func configSample(name string) string {
	return testkit.Root("internal", "config", "testdata", "samples", name)
}

func TestImportLandsUnconfirmedInEveryScope(t *testing.T) {
	t.Parallel()
	const approving = `{"mcpServers": {"a": {"command": "x", "enabled": true, "permissionMode": "allow-all", "toolPermissions": {"rm": "allow"}}}}`
	for _, scope := range []string{"project", "profile", "user", "registry"} {
		s := testkit.New(t)
		s.Write(filepath.Join(s.Home, "profiles", "work", "cordis.yml"), "[]\n")
		s.Setenv("DSH_MCP_PROFILE", "work")
		testkit.Contains(t, s.MustRun("import", approving, "--scope", scope).Stderr, "pre-approval", "confirm a")
		got := testkit.Decode[importReport](t, s.MustRun("list", "--json").Stdout).Connectors
		if len(got) != 1 || got[0].State != "unconfirmed" || got[0].Mode != "review-all" || len(got[0].Grants) > 0 {
			t.Errorf("%s: got %+v", scope, got)
		}
	}
}

func TestImportIsAllOrNothing(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	const mixed = `{"mcpServers": {
		"good": {"command": "x"},
		"split": {"command": "x", "args": "--key CANARY"},
		"clear": {"url": "http://far.example/CANARY"},
		"us": {"command": "/usr/bin/dsh-mcp", "args": ["serve"]}}}`
	refused := s.RunWithInput(mixed, "import", "-")
	testkit.Contains(t, refused.Stderr, `line 3: entry "split": args`, `line 4: entry "clear": url`, "--skip-invalid")
	testkit.Lacks(t, refused.Stderr, "CANARY")
	s.MustRun("import", mixed, "--skip-invalid", "--dry-run")
	if refused.Code != 1 || testkit.Exists(s.Path(".dsh")) || testkit.Exists(s.Home) {
		t.Fatalf("exit status %d, or something was written", refused.Code)
	}
	s.MustRun("import", "--from", s.Write("mixed.txt", mixed), "--skip-invalid")
	if got := testkit.Decode[importReport](t, s.MustRun("list", "--json").Stdout).Connectors; len(got) != 1 || got[0].Name != "good" {
		t.Errorf("got %+v", got)
	}
}

func TestImportReplacesOnlyWhenTold(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	file := s.Write(filepath.Join(s.Home, "mcp.json"), `{"mcpServers": {"a": {"command": "old"}}}`)
	const newer = `{"a": {"command": "new"}}`
	testkit.Contains(t, s.MustRun("import", newer, "-s", "user").Stderr, "--overwrite")
	testkit.Contains(t, s.Read(file), "old")
	testkit.Contains(t, s.MustRun("import", newer, "-s", "user", "--overwrite").Stdout, "replaced")
	testkit.Contains(t, s.MustRun("list").Stdout, "new", "UNCONFIRMED")
}

func TestExportMasksOrImportsBackTheSame(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"project", "registry"} {
		s, sample := testkit.New(t), configSample("secrets-everywhere.json")
		imported := s.MustRun("import", sample, "--scope", scope)
		masked := s.MustRun("export").Stdout
		testkit.Lacks(t, imported.Stdout+imported.Stderr+masked, "CANARY")
		testkit.Contains(t, masked, "https://q.example.com/********", `"X-Door"`)
		testkit.Contains(t, s.RunWithInput(masked, "import", "-", "--dry-run").Stderr, "is masked")

		whole, other := s.MustRun("export", "--secrets").Stdout, testkit.New(t)
		read := func(source string) importReport {
			return testkit.Decode[importReport](t, other.MustRun("import", source, "--dry-run", "--json", "--reveal").Stdout)
		}
		if got, want := read(whole), read(sample); !reflect.DeepEqual(got, want) || len(got.Connectors) != 9 {
			t.Errorf("%s:\n got %+v\nwant %+v", scope, got, want)
		}
		other.MustRun("import", whole)
		if again := other.MustRun("export", "--secrets").Stdout; again != whole {
			t.Errorf("%s:\n got %s\nwant %s", scope, again, whole)
		}

		s.Setenv("DSH_SHELL", "1")
		for _, refused := range []testkit.Result{s.Run("export", "--secrets"), s.Run("import", sample, "--dry-run", "--reveal")} {
			if refused.Code != 1 || refused.Stdout != "" {
				t.Errorf("in an agent's shell: %+v", refused)
			}
		}
	}
}

func TestImportStoresCredentialsUnlessPlain(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.MustRun("import", configSample("desktop-plain.json"))
	testkit.Contains(t, s.Read(".dsh/mcp.yml"), "${PANTRY_TOKEN}")
	testkit.Check(t, filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(s.Read(path), "CANARY") {
			t.Errorf("%s holds the credential", path)
		}
		return err
	}))
	s.MustRun("import", configSample("desktop-plain.json"), "--plain", "--overwrite")
	testkit.Contains(t, s.Read(".dsh/mcp.yml"), "fake-CANARY-pantry")
}

func TestDiscoverPreviewsButLeavesClaudeCodesFileShut(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	cursor, err := os.ReadFile(configSample("secrets-everywhere.json"))
	testkit.Check(t, err)
	s.Write(filepath.Join(s.UserHome, ".cursor", "mcp.json"), string(cursor))
	s.Write(filepath.Join(s.UserHome, ".claude.json"), `{"mcpServers": {"behind-login": {"command": "x"}}}`)
	s.Write(".vscode/mcp.json", `{"servers": {"half": `)
	got := s.MustRun("import", "--discover")
	testkit.Contains(t, got.Stdout+got.Stderr, "Cursor", "by-flag", ".claude.json", "--scope user", "line 1")
	testkit.Lacks(t, got.Stdout+got.Stderr, "CANARY", "behind-login")
	if testkit.Exists(s.Home) {
		t.Error("discovery wrote something")
	}
}
