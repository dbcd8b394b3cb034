package dsh

import (
	"slices"
	"strings"
	"testing"

	"dsh-mcp/internal/layers"
)

func TestSlashCommandOnlyLooksOrNarrows(t *testing.T) {
	for _, input := range []string{
		" list", "--json status", "get a --json", "search 'read a file'", "disable a", "revoke a *", "deny a b c", "reject k7", "mode a review-all", "trust a off",
	} {
		if !looksOrNarrows(splitWords(input)) {
			t.Errorf("%q is refused", input)
		}
	}
	for _, input := range []string{
		"--json", "confirm a", "enable a", "grant a b", "approve k7", "call a b", "probe a", "tools a", "remove a", "export", "review", "rollback", "serve", "dsh-child",
		"config set enabled true", "mode a allow-all", "mode a allowlist", "mode review-all allow-all", "mode a allow-all review-all", "trust a on", "trust off on",
		"list --reveal", "list '--reveal'", "log --follow", "deny --undo a b", "disable --project /x a", "-p x list", "LIST", "''",
	} {
		if looksOrNarrows(splitWords(input)) {
			t.Errorf("%q is let through", input)
		}
	}
}

func TestLineToPasteRepeatsNoCredential(t *testing.T) {
	for input, want := range map[string]string{
		"grant a b": "grant a b", "import ./mcp.json": "mcp-reg import ./mcp.json", "call a b": "call a b",
		`call a b {"password":"s3cret"}`: "call a b …", "add a -e K=s3cret x": "mcp-reg add …", "secret set a K s3cret": "secret …",
		`import {"k":"s3cret"}`: "import …", `import --from={"k":"s3cret"}`: "import …",
		"--scope user add a x s3cret": " …", "Add a x s3cret": " …", `{"k":"s3cret"}`: " …",
	} {
		if line := terminalLine(layers.Place{}, splitWords(input)); !strings.Contains(line, want) || strings.Contains(line, "s3cret") {
			t.Errorf("%q: got %q, want %q in it", input, line, want)
		}
	}
}

func TestSplitWords(t *testing.T) {
	for input, want := range map[string][]string{
		" call a b {\"k\":  \"v w\"} ":  {"call", "a", "b", `{"k":  "v w"}`},
		`call a b '{"k":"v"}'`:          {"call", "a", "b", `{"k":"v"}`},
		`import "D:\my configs\m.json"`: {"import", `D:\my configs\m.json`},
		"search it's 'open\u3000文件":     {"search", "it's", "'open", "文件"},
	} {
		if got := splitWords(input); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}
