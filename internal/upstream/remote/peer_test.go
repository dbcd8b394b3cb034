package remote_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"dsh-mcp/internal/upstream/remote"
	"dsh-mcp/internal/wire"
)

const (
	secretPath = "/k3y-in-path?key=k3y-in-query"
	patience   = 20 * time.Second // only a failing test waits this long
)

// seen is one request as a mock server got it.
type seen struct {
	*http.Request
	wire.Message
	rpc string // the JSON-RPC method, or the HTTP method if there was no body
}

// mock is a server that plays along with the legacy handshake, and leaves every
// other request to its handler.
type mock struct {
	*httptest.Server
	mu  sync.Mutex
	log []seen
}

func newMock(t testing.TB, handle func(w http.ResponseWriter, r seen)) *mock {
	return newBareMock(t, func(w http.ResponseWriter, r seen) {
		switch r.rpc {
		case "initialize":
			w.Header().Set(wire.HeaderSession, "session-1")
			answer(w, r)
		case "notifications/initialized", "DELETE":
			w.WriteHeader(http.StatusAccepted)
		default:
			handle(w, r)
		}
	})
}

// newBareMock gives its handler everything.
func newBareMock(t testing.TB, handle func(w http.ResponseWriter, r seen)) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		message, _ := wire.Parse(body)
		r := seen{req, message, message.Method}
		if len(body) == 0 {
			r.rpc = req.Method
		}
		m.mu.Lock()
		m.log = append(m.log, r)
		m.mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mock) requests(rpc string) (found []seen) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.log {
		if r.rpc == rpc {
			found = append(found, r)
		}
	}
	return found
}

func (m *mock) expect(t *testing.T, rpc string, want int) []seen {
	t.Helper()
	found := m.requests(rpc)
	if len(found) != want {
		t.Fatalf("the server saw %s %d times, want %d", rpc, len(found), want)
	}
	return found
}

func result(id []byte) []byte { return wire.AppendReply(nil, id, wire.Result([]byte("{}"))) }

func answer(w http.ResponseWriter, r seen) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(result(r.ID))
}

func stream(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", wire.EventStream)
	_, _ = fmt.Fprintf(w, format, args...)
	_ = http.NewResponseController(w).Flush()
}

func hangUp(http.ResponseWriter, seen) { panic(http.ErrAbortHandler) }

// news is one call to the receiver.
type news struct {
	id     int64
	body   string
	err    error
	closed bool
}

type peer struct {
	*remote.Transport
	t       testing.TB
	news    chan news
	version string
	lastID  int64
}

func (p *peer) Received(body []byte, cause int64) { p.news <- news{id: cause, body: string(body)} }
func (p *peer) Failed(id int64, err error)        { p.news <- news{id: id, err: err} }
func (*peer) Missed()                             {}
func (p *peer) Closed(err error)                  { p.news <- news{err: err, closed: true} }

func dial(t testing.TB, cfg remote.Config) *peer {
	p := &peer{t: t, news: make(chan news, 1000)}
	p.Transport = remote.Dial(cfg, p)
	t.Cleanup(p.Close)
	return p
}

func dialModern(t testing.TB, cfg remote.Config) *peer {
	p := dial(t, cfg)
	p.version = wire.Modern
	return p
}

func dialLegacy(t testing.TB, cfg remote.Config) *peer {
	t.Helper()
	p := dial(t, cfg)
	p.succeed("initialize")
	p.version = wire.NewestLegacy
	const method = "notifications/initialized"
	p.Send(remote.Message{Body: wire.AppendRequest(nil, nil, method, nil), Method: method, Version: p.version})
	return p
}

func (p *peer) start(method string) int64 {
	p.lastID++
	body := wire.AppendRequest(nil, wire.Marshal(p.lastID), method, nil)
	p.Send(remote.Message{Body: body, ID: p.lastID, Method: method, Name: "echo", Version: p.version})
	return p.lastID
}

func (p *peer) next() news {
	p.t.Helper()
	n := await(p.t, p.news)
	if n.err != nil && strings.Contains(n.err.Error(), "k3y") {
		p.t.Errorf("an error shows more than the origin: %v", n.err)
	}
	return n
}

func (p *peer) call(method string) news {
	p.t.Helper()
	p.start(method)
	return p.next()
}

func (p *peer) succeed(method string) {
	p.t.Helper()
	if n := p.call(method); n.body != string(result(wire.Marshal(p.lastID))) {
		p.t.Fatalf("%s: got %+v", method, n)
	}
}

func (p *peer) fail(method string, want error) {
	p.t.Helper()
	if n := p.call(method); !errors.Is(n.err, want) || n.id != p.lastID {
		p.t.Fatalf("%s: got %.200v, want %v", method, fmt.Sprintf("%+v", n), want)
	}
}

func (p *peer) failSaying(method, want string) {
	p.t.Helper()
	if n := p.call(method); n.err == nil || !strings.Contains(n.err.Error(), want) {
		p.t.Fatalf("%s: got %q, %v; want an error with %q", method, n.body, n.err, want)
	}
}

func await[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatal("nothing happened")
	}
	return value
}
