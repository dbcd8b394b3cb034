package wire_test

import (
	"bufio"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"dsh-mcp/internal/wire"
)

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func TestOutboxKeepsOrderForAReaderThatStartsLate(t *testing.T) {
	r, w := pipe(t)
	outbox := wire.NewOutbox(w)
	message := func(i int) *wire.Message {
		return &wire.Message{ID: []byte(strconv.Itoa(i)), Reply: wire.Reply{Result: wire.Quote(strings.Repeat("x", i*97))}}
	}
	var batch wire.Batch
	const count = 300
	for i := range count {
		if err := outbox.Send(message(i), &batch); err != nil {
			t.Fatal(err)
		}
		if i%3 == 2 {
			batch.Flush()
		}
	}
	lines := bufio.NewReader(r)
	for i := range count {
		if line, err := lines.ReadString('\n'); err != nil || line != string(message(i).Append(nil))+"\n" {
			t.Fatalf("message %d: got %.60q, %v", i, line, err)
		}
	}
}

func TestOutboxRefusesOnceItsReaderIsFarBehind(t *testing.T) {
	_, w := pipe(t)
	outbox := wire.NewOutbox(w)
	m := &wire.Message{Reply: wire.Reply{Result: make([]byte, wire.MaxMessage)}}
	var err error
	for i := 0; i < 5 && err == nil; i++ {
		err = outbox.Send(m, nil)
	}
	if !errors.Is(err, wire.ErrBacklog) {
		t.Errorf("got %v", err)
	}
}
