//go:build !race

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

// The race detector's own memory would not fit under the cap.
func TestEachLimitRefusesUnderACapOnMemoryAndTime(t *testing.T) {
	t.Parallel()
	capped := func(s *testkit.Sandbox, input string, args ...string) string {
		script := `ulimit -d 524288; ulimit -t 10; ` + input + ` | "$0" "$@"` // 512 MiB, and seconds of CPU
		result := s.Exec(s.Command("/bin/sh", append([]string{"-c", script, testkit.DshMCP.Path(t)}, args...)...))
		return strings.ReplaceAll(result.Stdout+result.Stderr, ",000", "000")
	}
	repeat := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i, i+1)
		}
		return text.String()
	}
	const gigabyte = "head -c 1000000000 /dev/zero"

	s := testkit.New(t)
	for _, file := range []struct{ name, content, says string }{
		{"nested.json", strings.Repeat(`{"a":`, 1<<20), "64"},
		{"nested.yml", "a: " + strings.Repeat("[", 1<<20), "64"},
		{"nested.toml", "[mcp_servers.a]\nb = " + strings.Repeat("[", 1<<20), "64"},
		{"aliases.yml", "a0: &a0 [x]\n" + repeat(40, "a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d]\n"), "values"},
		{"many.json", `{"mcpServers":{` + repeat(100000, `"c%d":{"command":"s%d"},`) + `}}`, "2000"},
		{"many.yml", "mcpServers:\n" + repeat(100000, "  c%d: {command: s%d}\n"), "2000"},
	} {
		testkit.Contains(t, capped(s, ":", "import", s.Write(file.name, file.content)), file.says)
	}
	testkit.Contains(t, capped(s, gigabyte, "import", "-"), "64 MiB")
	testkit.Contains(t, capped(s, `{ `+gigabyte+`; echo; echo '`+fake.Request("2", "ping", "")+`'; }`, "serve"), "64 MiB", `"id":2,"result"`)

	s.Add("tools", "none", s.BenchServer("-tools", "20000", "-page-size", "1000")...)
	testkit.Contains(t, capped(s, ":", "tools", "tools"), "10000")

	s.Add("notes", "none", s.BenchServer()...)
	s.Write("calls", repeat(60, fake.Request("%d", "tools/call", `{"name":"notes__echo","arguments":{"text":"%d"}}`)+"\n"))
	if replies := capped(s, "cat calls", "serve"); strings.Count(replies, "needs_review") != 50 || strings.Count(replies, "too-many-requests") != 10 {
		t.Errorf("got %s", replies)
	}

	testkit.Check(t, os.Truncate(s.Write(".mcp.json", ""), 1<<30))
	testkit.Contains(t, capped(s, ":", "list"), "8 MiB")
}
