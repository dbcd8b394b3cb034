//go:build e2e

package e2e

import (
	"testing"

	"dsh-mcp/internal/testkit"
)

// Each gateway gets a mount namespace of its own, since permissions do not stop root.
func TestReadOnlyOrFullHomeRunsNothingUnaudited(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string]string{
		"read-only": `mount --bind "$DSH_HOME" "$DSH_HOME" && mount -o remount,ro,bind "$DSH_HOME"`,
		"full": `cp -a "$DSH_HOME" "$TMPDIR/copy" && mount -t tmpfs -o size=1m tmpfs "$DSH_HOME" && cp -a "$TMPDIR/copy/." "$DSH_HOME" &&
			! cat /dev/zero > "$DSH_HOME/filler"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := confirmedNotebook(t, "--allow", "all")
			agent := n.Connect(n.Command(testkit.SystemProgram(t, "unshare"), "--map-root-user", "--mount", "sh", "-c", mount+` && exec "$0" serve`, testkit.DshMCP.Path(t)))
			agent.Initialize("{}")
			for _, tool := range []string{"read", "append", "erase"} {
				agent.MustStop("notes__"+tool, "", "audit-failed")
			}
			n.wantCalls(0)
		})
	}
}
