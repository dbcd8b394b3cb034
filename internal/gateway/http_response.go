package gateway

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"dsh-mcp/internal/wire"
)

const (
	// maxBacklog bounds the events that wait for one slow client. Past it they
	// are dropped, so that a shared server is never held up. A reply always fits.
	maxBacklog = 8 << 20
	// maxUnheard is the bound while a session has no stream open, as it may never have.
	maxUnheard = 16 << 10
	// heartbeat keeps proxies and clients from giving up on a quiet stream.
	heartbeat = 15 * time.Second
	// writeLimit is how long a client may take to read one write.
	writeLimit = time.Minute
)

var errStreamEnded = errors.New("the client's stream has ended")

// response is the stream of one HTTP response. It is plain JSON if the reply is
// the first thing to say, and server-sent events otherwise.
type response struct {
	modern  bool
	endless bool // it has no reply to wait for

	wake    chan struct{}
	mu      sync.Mutex
	events  []byte
	reply   []byte
	status  int
	ended   bool
	unheard bool
}

func newResponse() *response { return &response{wake: make(chan struct{}, 1), status: http.StatusOK} }

func (r *response) Send(m *wire.Message, _ *wire.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ended:
		return errStreamEnded
	case m.Method == "":
		r.reply, r.ended = m.Append(wire.Grow(nil, m.Size())), true
		if failure := m.Failure(); failure != nil {
			r.status = statusOf(failure.Code, r.modern)
		}
	case len(r.events) > maxBacklog, r.unheard && len(r.events) > maxUnheard:
		return wire.ErrBacklog
	default:
		r.events = wire.AppendEvent(r.events, wire.Event{Data: m.Append(nil)})
	}
	r.signal()
	return nil
}

func statusOf(code int, modern bool) int {
	switch {
	case modern && code == wire.MethodNotFound:
		return http.StatusNotFound
	case modern && (code == wire.HeaderMismatch || code == wire.MissingCapability || code == wire.UnsupportedVersion):
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (r *response) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	r.signal()
}

func (r *response) setUnheard(unheard bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unheard = unheard
}

func (r *response) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// serve writes the response to a POST.
func (r *response) serve(ctx context.Context, w http.ResponseWriter, stopping <-chan struct{}) {
	defer r.abandon()
	quiet := time.NewTimer(heartbeat)
	defer quiet.Stop()
	select {
	case <-r.wake:
	case <-quiet.C:
	case <-ctx.Done():
		return
	}
	r.mu.Lock()
	whole, reply, status := r.ended && len(r.events) == 0, r.reply, r.status
	r.mu.Unlock()
	switch {
	case !whole:
		r.stream(ctx, w, stopping)
	case reply == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		writeJSON(w, status, reply)
		wire.Recycle(reply)
	}
}

// stream writes events until there is no more to say, or nobody to say it to.
func (r *response) stream(ctx context.Context, w http.ResponseWriter, stopping <-chan struct{}) {
	w.Header().Set("Content-Type", wire.EventStream)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	pulse := time.NewTicker(heartbeat)
	defer pulse.Stop()
	for comment := ""; ; {
		r.mu.Lock()
		events, reply, ended := r.events, r.reply, r.ended
		r.events = nil
		r.mu.Unlock()
		if reply != nil {
			events = wire.AppendEvent(events, wire.Event{Data: reply})
		}
		_ = control.SetWriteDeadline(time.Now().Add(writeLimit))
		if w.Write(append(events, comment...)); control.Flush() != nil || ended {
			return
		}
		select {
		case <-r.wake:
			comment = ""
		case <-pulse.C:
			comment = ":\n\n"
		case <-stopping:
			return
		case <-ctx.Done():
			return
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	// A smaller body fits in the socket's buffer whether or not the client reads.
	if len(body) > 4<<10 {
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(writeLimit))
		defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	}
	w.Header()["Content-Type"] = []string{"application/json"}
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	w.Write(body)
}
