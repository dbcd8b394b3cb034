package remote_test

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"dsh-mcp/internal/upstream/remote"
	"dsh-mcp/internal/wire"
)

func TestRefusedSessionStreamIsNotRetried(t *testing.T) {
	for _, status := range []int{200, 400, 404, 405, 406, 500} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			t.Parallel()
			server := newMock(t, func(w http.ResponseWriter, r seen) {
				if r.rpc == "GET" {
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(status)
				}
				answer(w, r)
			})
			p := dialLegacy(t, remote.Config{URL: server.URL})
			time.Sleep(1200 * time.Millisecond) // long enough for a second attempt to show
			p.succeed("tools/call")
			server.expect(t, "GET", 1)
		})
	}
}

func TestSessionStreamResumes(t *testing.T) {
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		switch r.Header.Get(wire.HeaderLastEvent) {
		case "":
			stream(w, "retry: 1\nid: a\ndata: {\"method\":\"one\"}\n\n")
		case "a":
			stream(w, "id: b\ndata: {\"method\":\"two\"}\n\n")
			<-r.Context().Done()
		}
	})
	p := dialLegacy(t, remote.Config{URL: server.URL})
	for _, want := range []string{`{"method":"one"}`, `{"method":"two"}`} {
		if n := p.next(); n.body != want || n.id != 0 {
			t.Errorf("got %+v, want %s", n, want)
		}
	}
}

func TestBrokenReplyStream(t *testing.T) {
	const primed = "retry: 1\nid: 0\ndata:\n\n"
	polling := func(w http.ResponseWriter, r seen) {
		if last, _ := strconv.Atoi(r.Header.Get(wire.HeaderLastEvent)); last < 8 {
			stream(w, "id: %d\n\n", last+1)
		} else {
			stream(w, "data: %s\n\n", result([]byte("2")))
		}
	}
	for _, c := range []struct {
		name, opening string
		connect       func(testing.TB, remote.Config) *peer
		resume        func(http.ResponseWriter, seen)
		want          error
	}{
		{"resumed many times", primed, dialLegacy, polling, nil},
		{"no event ids", ": working\n\n", dialLegacy, polling, remote.ErrOutcomeUnknown},
		{"modern", primed, dialModern, polling, remote.ErrOutcomeUnknown},
		{"nothing more comes", primed, dialLegacy, func(w http.ResponseWriter, _ seen) { stream(w, "") }, remote.ErrOutcomeUnknown},
		{"session gone meanwhile", primed, dialLegacy, func(w http.ResponseWriter, _ seen) { w.WriteHeader(http.StatusNotFound) }, remote.ErrOutcomeUnknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			server := newMock(t, func(w http.ResponseWriter, r seen) {
				switch {
				case r.rpc == "tools/call":
					stream(w, "%s", c.opening)
				case r.Header.Get(wire.HeaderLastEvent) != "":
					c.resume(w, r)
				default:
					w.WriteHeader(http.StatusMethodNotAllowed)
				}
			})
			n := c.connect(t, remote.Config{URL: server.URL + secretPath}).call("tools/call")
			if !errors.Is(n.err, c.want) || errors.Is(n.err, remote.ErrSessionExpired) {
				t.Errorf("got %q, %v; want %v", n.body, n.err, c.want)
			}
			server.expect(t, "tools/call", 1)
		})
	}
}

// olderServer speaks HTTP+SSE, and drops its stream on the method "quit".
func olderServer(t *testing.T, endpoint string) *mock {
	posted := make(chan seen, 10)
	return newBareMock(t, func(w http.ResponseWriter, r seen) {
		switch {
		case r.URL.Path == "/messages":
			posted <- r
			w.WriteHeader(http.StatusAccepted)
		case r.rpc != "GET":
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			stream(w, ": hello\r\n\r\nevent: endpoint\r\ndata: %s\r\n\r\n", endpoint)
			for {
				select {
				case m := <-posted:
					if m.rpc == "quit" {
						return
					} else if m.ID != nil {
						stream(w, "event: message\ndata: %s\n\n", result(m.ID))
					}
				case <-r.Context().Done():
					return
				}
			}
		}
	})
}

func TestOlderTransport(t *testing.T) {
	for name, declared := range map[string]bool{"declared": true, "found": false} {
		t.Run(name, func(t *testing.T) {
			server := olderServer(t, "messages?session=1")
			p := dialLegacy(t, remote.Config{URL: server.URL + secretPath, SSE: declared, Headers: map[string]string{"X-Key": "v"}})
			p.succeed("tools/call")
			if r := server.expect(t, "tools/call", 1)[0]; r.URL.RawQuery != "session=1" || r.Header.Get("X-Key") != "v" {
				t.Errorf("the call went to %s with %v", r.URL, r.Header)
			}
			if n := p.call("quit"); !n.closed || !errors.Is(n.err, remote.ErrOutcomeUnknown) {
				t.Errorf("when the stream ended: %+v", n)
			}
			server.expect(t, "GET", 1)
		})
	}
}

func TestOlderTransportStaysOnItsOrigin(t *testing.T) {
	other := newMock(t, answer)
	dial(t, remote.Config{URL: olderServer(t, other.URL+"/messages").URL, SSE: true}).failSaying("initialize", "another origin")
	other.expect(t, "initialize", 0)
}

func TestWrongAddressReportsTheFirstFailure(t *testing.T) {
	server := newBareMock(t, func(w http.ResponseWriter, r seen) { http.Error(w, "no "+r.URL.String(), http.StatusNotFound) })
	n := dial(t, remote.Config{URL: server.URL + secretPath}).call("initialize")
	if status, ok := errors.AsType[*remote.StatusError](n.err); !ok || status.Code != 404 || !strings.Contains(n.err.Error(), "check the connector's URL") {
		t.Errorf("got %v", n.err)
	}
}
