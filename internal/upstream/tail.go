package upstream

import (
	"io"
	"strings"
	"sync"
)

const (
	// More is kept than shown, so that a secret cut in two by the start of the
	// buffer is not in the part that anyone sees.
	tailKept  = 16 << 10
	tailShown = 600
)

// tail keeps the end of a stream, whether or not it has line breaks.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) drain(r io.Reader) {
	// Wrapping r hides its WriteTo, which would bring a larger buffer of its own.
	_, _ = io.CopyBuffer(t, struct{ io.Reader }{r}, make([]byte, 4<<10))
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*tailKept {
		t.data, t.cut = append(t.data[:0], t.data[len(t.data)-tailKept:]...), true
	}
	return len(p), nil
}

func (t *tail) text(scrub func(string) string) string {
	t.mu.Lock()
	text, cut := string(t.data), t.cut
	t.mu.Unlock()
	text = strings.TrimSpace(scrub(text))
	if len(text) > tailShown || cut {
		text = "…" + text[max(0, len(text)-tailShown):]
	}
	return strings.ToValidUTF8(text, "")
}
