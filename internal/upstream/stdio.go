package upstream

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/wire"
)

// How long a server gets at each step of being stopped.
const (
	eofGrace  = 700 * time.Millisecond
	termGrace = time.Second
	// pipeGrace is for output still in a pipe when its writer has exited.
	pipeGrace = 200 * time.Millisecond
)

// stdioTransport is a child process and everything that it starts.
type stdioTransport struct {
	conn    *Conn
	group   *processGroup
	stdin   *os.File
	outbox  *wire.Outbox
	lookout *wire.Lookout
	batch   wire.Batch
	stderr  tail

	exited   chan struct{} // the child itself has ended
	finished chan struct{} // so has its group, and the Conn was told
	stopOnce sync.Once
}

func startProcess(l *connector.Launch, c *Conn) (*stdioTransport, error) {
	if info, err := os.Stat(l.Definition.Cwd); err != nil || !info.IsDir() {
		return nil, errors.New("its cwd is not a folder; correct the definition")
	}
	cmd, err := command(l)
	if err != nil {
		return nil, err
	}
	var ours, theirs [3]*os.File
	defer closeFiles(&theirs)
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			closeFiles(&ours)
			return nil, fmt.Errorf("make a pipe: %w", err)
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	cmd.Dir = l.Definition.Cwd

	group, err := startGroup(cmd)
	if err != nil {
		closeFiles(&ours)
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("cannot start %s: %w", l.Definition.Target(), err)
	}
	t := &stdioTransport{
		conn: c, group: group, stdin: ours[0], outbox: wire.NewOutbox(ours[0]), lookout: wire.NewLookout(ours[1]),
		exited: make(chan struct{}), finished: make(chan struct{}),
	}
	c.transport = t

	var readers sync.WaitGroup
	readers.Go(func() { t.stderr.drain(ours[2]) })
	readers.Go(func() {
		_ = wire.ReadLines(ours[1], t) // any end of its output is the end of the server
		go t.close()
	})
	go func() {
		_ = cmd.Wait() // the status is read below
		close(t.exited)
		group.kill()
		// A process that left the group may hold the pipes open for ever.
		release := time.AfterFunc(pipeGrace, func() { closeFiles(&ours) })
		readers.Wait()
		if release.Stop() {
			closeFiles(&ours)
		}
		c.end(fmt.Errorf("the server exited (%s)%s", cmd.ProcessState, t.lastWords()))
		close(t.finished)
	}()
	return t, nil
}

func closeFiles(files *[3]*os.File) {
	for _, f := range files {
		_ = f.Close() // nil and closed files only return an error
	}
}

// lastWords is the end of the server's stderr, ready to follow an error.
func (t *stdioTransport) lastWords() string {
	if text := t.stderr.text(t.conn.scrub); text != "" {
		return "; its stderr ends: " + text
	}
	return ""
}

func (t *stdioTransport) send(m *wire.Message, r *Request, b *wire.Batch) error {
	b.Expect(nil)
	if r != nil && t.conn.inFlight() == 1 {
		b.Expect(t.lookout)
	}
	return t.outbox.Send(m, b)
}

func (t *stdioTransport) abort(int64) bool { return false }

// close ends the server's input, then asks its group to stop, then kills it.
func (t *stdioTransport) close() {
	t.stopOnce.Do(func() {
		_ = t.stdin.Close()
		if !closedWithin(t.exited, eofGrace) {
			t.group.terminate()
			if !closedWithin(t.exited, termGrace) {
				t.group.kill()
			}
		}
	})
	// The reader may be stuck on a client that has stopped reading.
	closedWithin(t.finished, termGrace)
}

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func (t *stdioTransport) Line(line []byte) { t.conn.receive(line, 0, &t.batch) }

func (t *stdioTransport) Idle() { t.batch.Flush() }

func (t *stdioTransport) TooLong(id []byte) {
	err := fmt.Errorf("the server sent a message over the limit of %d MiB; ask it for less", wire.MaxMessage>>20)
	if n := ourID(id); n != 0 {
		t.conn.fail(n, err)
	} else {
		t.conn.failAll(err)
	}
}
