package drive

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"dsh-mcp/bench/internal/jsonrpc"
)

// reply is a response and the moment its last byte was read. The clock stops
// before decoding, so that the client's own JSON work is not in a latency.
type reply struct {
	jsonrpc.Message
	at time.Time
}

// transport sends one encoded message and, unless id is empty, waits for the
// response with that id. It is safe for concurrent use.
type transport interface {
	send(ctx context.Context, id string, message []byte) (reply, error)
}

// streamTransport matches requests with responses that all arrive on one stream.
type streamTransport struct {
	write   func(ctx context.Context, message []byte) error
	pending sync.Map // request id to chan reply
	closed  chan struct{}
}

// newStdioTransport speaks newline-delimited JSON. w must keep concurrent
// writes whole, as an os.File does.
func newStdioTransport(w io.Writer, r io.Reader) *streamTransport {
	t := &streamTransport{closed: make(chan struct{})}
	t.write = func(_ context.Context, message []byte) error {
		_, err := w.Write(append(message, '\n'))
		return err
	}
	lines := bufio.NewReaderSize(r, 256<<10)
	go t.read(func() ([]byte, error) { return lines.ReadBytes('\n') })
	return t
}

func (t *streamTransport) read(next func() ([]byte, error)) {
	defer close(t.closed)
	for {
		data, err := next()
		if err != nil {
			return
		}
		got := reply{at: time.Now()}
		switch {
		case json.Unmarshal(data, &got.Message) != nil || got.ID == nil:
			// A stray log line or a notification.
		case got.Method != "":
			go t.answer(got.Message)
		default:
			if ch, ok := t.pending.LoadAndDelete(string(got.ID)); ok {
				ch.(chan reply) <- got
			}
		}
	}
}

// answer replies to a request from the server; only ping is supported.
func (t *streamTransport) answer(request jsonrpc.Message) {
	m := jsonrpc.Message{Version: "2.0", ID: request.ID}
	if request.Method == "ping" {
		m.Result = []byte("{}")
	} else {
		m.Error = &jsonrpc.Error{Code: jsonrpc.MethodNotFound, Message: "method not found"}
	}
	_ = t.write(context.Background(), jsonrpc.Marshal(m)) // the next request meets the same error
}

func (t *streamTransport) send(ctx context.Context, id string, message []byte) (reply, error) {
	ch := make(chan reply, 1)
	if id != "" {
		t.pending.Store(id, ch)
	}
	if err := t.write(ctx, message); err != nil || id == "" {
		return reply{}, err
	}
	select {
	case got := <-ch:
		return got, nil
	case <-t.closed:
		if len(ch) > 0 {
			return <-ch, nil
		}
		return reply{}, errors.New("the server closed its output")
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
}
