package e2e

import (
	"path/filepath"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestBatchFileIsLaunched(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	f := s.Fake(fake.Script{Tools: fakeTools("work")})
	launcher := s.Write("node tools/launcher.cmd", `@"`+f.Command[0]+`" %*`+"\r\n")
	for _, command := range [][]string{{"launcher", f.Command[1]}, {"cmd", "/c", "launcher", f.Command[1]}} {
		writeEntry(t, s, "fake", command, entryFields{"env": entryFields{"PATH": filepath.Dir(launcher) + ";${PATH}"}})
		s.MustRun("confirm", "fake", "--allow", "all")
		s.Serve().MustCall("fake__work", "")
	}
}
