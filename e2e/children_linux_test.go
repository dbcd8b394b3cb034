package e2e

import (
	"syscall"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestSignalStopsEveryChild(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c, f := servedFake(t, fake.Script{Tools: fakeTools("work"), Stubborn: true, Wrappers: 2})
			c.MustCall("fake__work", "")
			testkit.Check(t, c.Process.Signal(signal))
			awaitEnded(t, f)
		})
	}
}
