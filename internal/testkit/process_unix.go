//go:build unix

package testkit

import (
	"os/exec"
	"strconv"
	"strings"
)

// Running reports whether a process is alive. A zombie is not: in a container
// nothing may ever collect an orphan.
func Running(pid int) bool {
	state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}
