//go:build linux || windows

package e2e

import (
	"slices"
	"testing"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

func TestNoServerOutlivesAKilledGateway(t *testing.T) {
	t.Parallel()
	c, f := servedFake(t, fake.Script{Tools: fakeTools("a"), Wrappers: 2, Stubborn: true})
	c.MustCall("fake__a", "{}")
	if len(f.PIDs()) != 3 {
		t.Fatalf("got processes %v", f.PIDs())
	}
	testkit.Check(t, c.Process.Kill())
	testkit.Eventually(t, "the server and its wrappers to die", func() bool { return !slices.ContainsFunc(f.PIDs(), testkit.Running) })
}
