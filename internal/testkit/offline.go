package testkit

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// parentBinDir is set only in the test process that Offline starts.
const parentBinDir = "TESTKIT_PARENT_BIN_DIR"

// Offline runs body, and all that it starts, in a network namespace that has only
// loopback. The test runs again in a new process there, so Offline must be the
// whole of a top-level test, apart from t.Parallel.
func Offline(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(parentBinDir) != "" {
		body(t)
		return
	}
	if strings.Contains(t.Name(), "/") {
		t.Fatal("Offline cannot run a subtest")
	}
	Check(t, noteSources())
	self, err := os.Executable()
	Check(t, err)
	// Listing fetches the programs' modules, which cannot be done from inside.
	list := exec.Command("go", "list", "-deps", "dsh-mcp/cmd/...")
	list.Dir, list.Env = startFolder, startEnv
	Check(t, list.Run())

	cmd := exec.Command(Root("tools", "offline.sh"), self, "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = startFolder, append(slices.Clip(startEnv), parentBinDir+"="+binDir)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in a network namespace: %v\n%s", err, output)
	}
	t.Logf("%s", output)
}
