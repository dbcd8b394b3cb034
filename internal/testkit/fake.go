package testkit

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dsh-mcp/internal/testkit/fake"
)

// Fake is a test's handle on a scripted server, across all its processes.
type Fake struct {
	Command []string // starts one

	s      *Sandbox
	dir    string
	pushed string
}

// Fake prepares a scripted server. It starts nothing.
func (s *Sandbox) Fake(script fake.Script) *Fake {
	s.t.Helper()
	dir, err := os.MkdirTemp(s.Dir, "fake-")
	Check(s.t, err)
	f := &Fake{Command: []string{fakeServer.Path(s.t), dir}, s: s, dir: dir}
	f.Rescript(script)
	return f
}

// Rescript replaces the script. Running processes follow it from their next message.
func (f *Fake) Rescript(script fake.Script) {
	f.s.t.Helper()
	f.s.Write(filepath.Join(f.dir, fake.ScriptFile), JSON(f.s.t, script))
}

// Push makes each running process write these lines, unasked.
func (f *Fake) Push(lines ...string) {
	f.s.t.Helper()
	f.pushed += strings.Join(lines, "\n") + "\n"
	f.s.Write(filepath.Join(f.dir, fake.PushFile), f.pushed)
}

// Release lets every fake.Hold of that name go on, now and from now on.
func (f *Fake) Release(name string) {
	f.s.t.Helper()
	f.s.Write(filepath.Join(f.dir, fake.ReleasePrefix+name), "")
}

// PIDs returns the id of every process started so far, wrappers included.
func (f *Fake) PIDs() []int {
	f.s.t.Helper()
	var pids []int
	for _, line := range f.s.Lines(filepath.Join(f.dir, fake.PIDFile)) {
		pid, err := strconv.Atoi(line)
		Check(f.s.t, err)
		pids = append(pids, pid)
	}
	return pids
}

// Received returns the messages of one method so far; "" selects responses.
func (f *Fake) Received(method string) []Message {
	f.s.t.Helper()
	var messages []Message
	for _, line := range f.s.Lines(filepath.Join(f.dir, fake.ReceivedFile)) {
		m, err := fake.Parse([]byte(line))
		if err != nil {
			f.s.t.Fatalf("the server was sent a line that is not JSON-RPC (%v): %.300s", err, line)
		}
		if m.Method == method {
			messages = append(messages, m)
		}
	}
	return messages
}

// Await waits until Received has at least count messages, and returns them.
func (f *Fake) Await(method string, count int) []Message {
	f.s.t.Helper()
	Eventually(f.s.t, "the server to receive "+strconv.Quote(method), func() bool { return len(f.Received(method)) >= count })
	return f.Received(method)
}

// Forget clears the records of processes and messages.
func (f *Fake) Forget() {
	f.s.t.Helper()
	f.s.Write(filepath.Join(f.dir, fake.PIDFile), "")
	f.s.Write(filepath.Join(f.dir, fake.ReceivedFile), "")
}
