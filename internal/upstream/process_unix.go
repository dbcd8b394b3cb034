//go:build unix

package upstream

import (
	"os/exec"
	"sync"
	"syscall"

	"dsh-mcp/internal/connector"
)

func sameVariable(a, b string) bool { return a == b }

func command(l *connector.Launch) (*exec.Cmd, error) {
	path, err := FindProgram(l)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, l.Definition.Args...) //nolint:gosec,noctx // a person confirmed this command, and the transport stops it
	// A nil Env would inherit ours.
	cmd.Env = append([]string{}, l.Environ...)
	return cmd, nil
}

// processGroup reaches the real server behind a wrapper such as npx.
type processGroup struct {
	id   int
	kill func()
}

func startGroup(cmd *exec.Cmd) (*processGroup, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	id := cmd.Process.Pid
	untie := tieToUs(id)
	return &processGroup{id: id, kill: sync.OnceFunc(func() {
		_ = syscall.Kill(-id, syscall.SIGKILL) // it may be empty by now
		untie()
	})}, nil
}

func (g *processGroup) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }
