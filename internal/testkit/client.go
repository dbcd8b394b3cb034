package testkit

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsh-mcp/internal/testkit/fake"
)

// Message is one JSON-RPC message, with the line that carried it.
type Message = fake.Message

// Client speaks raw JSON-RPC to a process on stdio. It sends exactly the text it
// is given, answers nothing by itself, and fails the test on output that is not
// JSON-RPC. Any number of requests may be in flight.
type Client struct {
	Process *os.Process

	t      testing.TB
	stdin  io.WriteCloser
	stderr func() string
	close  func() int
	lastID atomic.Int64

	mu      sync.Mutex
	unread  []Message
	ended   bool
	arrival chan struct{} // closed and replaced when unread or ended changes
}

// Serve starts "dsh-mcp serve" and shakes hands as a client with no capabilities.
func (s *Sandbox) Serve(flags ...string) *Client {
	s.t.Helper()
	c := s.StartServe(flags...)
	c.Initialize(`{}`)
	return c
}

// StartServe starts "dsh-mcp serve" and sends nothing.
func (s *Sandbox) StartServe(flags ...string) *Client {
	s.t.Helper()
	return s.Connect(s.Command(DshMCP.Path(s.t), append([]string{"serve"}, flags...)...))
}

// Connect starts a prepared command, which is closed when the test ends.
func (s *Sandbox) Connect(cmd *exec.Cmd) *Client {
	t := s.t
	t.Helper()
	stderr, err := os.CreateTemp(s.Dir, "stderr-")
	Check(t, err)
	defer stderr.Close()
	stdin, err := cmd.StdinPipe()
	Check(t, err)
	output, stdout := io.Pipe()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	Check(t, cmd.Start())

	c := &Client{Process: cmd.Process, t: t, stdin: stdin, arrival: make(chan struct{})}
	c.stderr = func() string { return s.Read(stderr.Name()) }
	var running sync.WaitGroup
	running.Go(func() { c.read(output) })
	running.Go(func() {
		_ = cmd.Wait() // Close reports the exit status
		stdout.Close()
	})
	c.close = sync.OnceValue(func() int {
		stdin.Close()
		defer time.AfterFunc(Patience, func() {
			t.Errorf("%s outlived its input, and was killed", cmd)
			_ = cmd.Process.Kill()
		}).Stop()
		running.Wait()
		return cmd.ProcessState.ExitCode()
	})
	t.Cleanup(func() {
		c.Close()
		if log := c.Stderr(); t.Failed() && log != "" {
			t.Logf("stderr of %s:\n%.8000s", cmd, log)
		}
	})
	return c
}

// Close ends the process's input, waits for it and returns its exit status.
func (c *Client) Close() int { return c.close() }

// Stderr returns what the process has written there so far.
func (c *Client) Stderr() string { return c.stderr() }

func (c *Client) read(output io.Reader) {
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			c.update(func() { c.ended = true })
			return
		}
		if m, err := fake.Parse(line); err != nil {
			c.t.Errorf("stdout holds a line that is not JSON-RPC (%v): %.300s", err, line)
		} else {
			c.update(func() { c.unread = append(c.unread, m) })
		}
	}
}

func (c *Client) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.arrival)
	c.arrival = make(chan struct{})
}

// Send writes one line.
func (c *Client) Send(line string) {
	c.t.Helper()
	_, err := io.WriteString(c.stdin, line+"\n")
	Check(c.t, err)
}

// Notify sends a notification. Here and below, empty params mean {}.
func (c *Client) Notify(method, params string) {
	c.t.Helper()
	c.Send(fake.Notification(method, params))
}

// Begin sends a request and returns its id, for Response or Cancel.
func (c *Client) Begin(method, params string) string {
	c.t.Helper()
	id := strconv.FormatInt(c.lastID.Add(1), 10)
	c.Send(fake.Request(id, method, params))
	return id
}

// Request sends a request and waits for its response.
func (c *Client) Request(method, params string) Message {
	c.t.Helper()
	return c.Response(c.Begin(method, params))
}

// Cancel withdraws a request.
func (c *Client) Cancel(id string) {
	c.t.Helper()
	c.Notify("notifications/cancelled", `{"requestId":`+id+`}`)
}

// Reply answers a request that came from the process.
func (c *Client) Reply(request Message, result string) {
	c.t.Helper()
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, cmp.Or(result, "{}")))
}

// Response takes the response whose id is this JSON text, waiting for it.
func (c *Client) Response(id string) Message {
	c.t.Helper()
	return c.take("the response to "+id, func(m Message) bool { return m.Method == "" && string(m.ID) == id })
}

// Next takes the oldest request or notification of a method, waiting for one.
func (c *Client) Next(method string) Message {
	c.t.Helper()
	return c.take(method, func(m Message) bool { return m.Method == method })
}

// Unread returns the messages that have arrived and that nothing has taken.
func (c *Client) Unread() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.unread)
}

func (c *Client) take(what string, matches func(Message) bool) Message {
	c.t.Helper()
	for deadline := time.After(Patience); ; {
		c.mu.Lock()
		if i := slices.IndexFunc(c.unread, matches); i >= 0 {
			m := c.unread[i]
			c.unread = slices.Delete(c.unread, i, i+1)
			c.mu.Unlock()
			return m
		}
		ended, arrival := c.ended, c.arrival
		c.mu.Unlock()
		if ended {
			c.t.Fatalf("the process ended before %s; unread: %.300s", what, c.Unread())
		}
		select {
		case <-arrival:
		case <-deadline:
			c.t.Fatalf("gave up waiting for %s; unread: %.300s", what, c.Unread())
		}
	}
}
