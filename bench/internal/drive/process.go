package drive

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process is a started command.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File // nil unless the command is driven over stdio
	exited chan struct{}
}

// start runs the command, and calls onExit when it has ended.
func start(cfg Config, onExit context.CancelCauseFunc) (*process, error) {
	p := &process{cmd: exec.Command(cfg.Command[0], cfg.Command[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = cfg.Dir, cfg.Env
	p.cmd.Stdout, p.cmd.Stderr = cfg.Log, cfg.Log
	p.cmd.WaitDelay = time.Second
	var err error
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if cfg.URL == "" {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer w.Close()
		p.stdout, p.cmd.Stdout = r, w
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState says how it ended
		onExit(fmt.Errorf("the command ended (%s)", p.cmd.ProcessState))
		close(p.exited)
	}()
	return p, nil
}

// stop closes the command's input and asks it to end, then kills it.
func (p *process) stop() {
	p.stdin.Close()
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	if p.stdout != nil {
		p.stdout.Close()
	}
}

// rssKiB returns the resident size of one process, without its children, or 0
// if it cannot be read.
func rssKiB(pid int) int {
	if pid == 0 {
		return 0
	}
	if statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		var total, resident int
		_, _ = fmt.Sscan(string(statm), &total, &resident)
		return resident * os.Getpagesize() / 1024
	}
	out, _ := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	kib, _ := strconv.Atoi(strings.TrimSpace(string(out)))
	return kib
}
