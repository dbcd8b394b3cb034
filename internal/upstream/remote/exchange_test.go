package remote_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsh-mcp/internal/upstream/remote"
	"dsh-mcp/internal/wire"
)

func TestLegacySession(t *testing.T) {
	server := newMock(t, answer)
	p := dialLegacy(t, remote.Config{URL: server.URL})
	p.succeed("tools/call")
	server.expect(t, "notifications/initialized", 1)
	p.Close()
	for _, rpc := range []string{"notifications/initialized", "tools/call", "DELETE"} {
		h := server.expect(t, rpc, 1)[0].Header
		if h.Get(wire.HeaderSession) != "session-1" || h.Get(wire.HeaderVersion) != wire.NewestLegacy || h.Get(wire.HeaderMethod) != "" {
			t.Errorf("%s had headers %v", rpc, h)
		}
	}
	if n := p.next(); !n.closed || !errors.Is(n.err, remote.ErrClosed) {
		t.Errorf("after Close: %+v", n)
	}
}

func TestModernHeadersDoNotOutliveTheProbe(t *testing.T) {
	server := newMock(t, answer)
	p := dialModern(t, remote.Config{URL: server.URL})
	p.succeed("prompts/get")
	p.version = ""
	p.succeed("initialize")
	if h := server.expect(t, "prompts/get", 1)[0].Header; h.Get(wire.HeaderVersion) != wire.Modern || h.Get(wire.HeaderName) != "echo" {
		t.Errorf("a modern request had headers %v", h)
	}
	if h := server.expect(t, "initialize", 1)[0].Header; h.Get(wire.HeaderVersion) != "" {
		t.Errorf("initialize had headers %v", h)
	}
}

func TestFailingStatuses(t *testing.T) {
	const noSession = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID provided"}}`
	for _, c := range []struct {
		name   string
		status int
		body   string
		want   string // in the error, or the whole reply
	}{
		{"expired", 404, "", remote.ErrSessionExpired.Error()},
		{"expired with a body", 404, noSession, remote.ErrSessionExpired.Error()},
		{"expired as 400", 400, noSession, remote.ErrSessionExpired.Error()},
		{
			"the tool's own session", 400, `{"id":2,"error":{"code":1,"message":"bad session"}}`,
			`{"jsonrpc":"2.0","id":2,"error":{"code":1,"message":"bad session"}}`,
		},
		{
			"an id of the server's making", 400, "{\"id\":\"server-error\",\n\"error\":{\"code\":1,\n\"data\":9007199254740993}}",
			`{"jsonrpc":"2.0","id":2,"error":{"code":1, "data":9007199254740993}}`,
		},
		{"a framework's error", 403, `{"error":"no k3y-in-path"}`, "403 Forbidden; check the connector's credentials"},
		{"a proxy's error", 504, "<h1>" + secretPath, remote.ErrOutcomeUnknown.Error()},
		{"a web page", 200, "<html>", "not an MCP reply"},
		{"other JSON", 200, `{"status":"ok"}`, "not an MCP reply"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := newMock(t, func(w http.ResponseWriter, _ seen) {
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			n := dialLegacy(t, remote.Config{URL: server.URL + secretPath}).call("tools/call")
			if n.id != 2 || n.body != c.want && !strings.Contains(fmt.Sprint(n.err), c.want) {
				t.Errorf("got %q, %v; want %s", n.body, n.err, c.want)
			}
			server.expect(t, "tools/call", 1)
		})
	}
}

func TestEventsCarryTheirCause(t *testing.T) {
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		stream(w, "event: ping\ndata: {\"method\":\"no\"}\n\ndata: {\"id\":%s,\ndata: \"method\":\"ping\"}\n\n", r.ID)
		stream(w, "data: [{\"method\":\"a\"},%s]\n\n", result(r.ID))
	})
	p := dialModern(t, remote.Config{URL: server.URL})
	id := p.start("tools/call")
	for _, want := range []string{`{"id":1, "method":"ping"}`, `{"method":"a"}`, string(result([]byte("1")))} {
		if n := p.next(); n.body != want || n.id != id {
			t.Errorf("got %+v, want %s", n, want)
		}
	}
}

func TestDroppedCallIsNotReplayedButAListingIs(t *testing.T) {
	var listings atomic.Int32
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		if r.rpc == "tools/call" || r.rpc == "tools/list" && listings.Add(1) == 1 {
			hangUp(w, r)
		}
		answer(w, r)
	})
	// net/http repeats a POST with this header when a kept connection drops.
	p := dialModern(t, remote.Config{URL: server.URL + secretPath, Headers: map[string]string{"Idempotency-Key": "1"}})
	p.succeed("ping")
	p.fail("tools/call", remote.ErrOutcomeUnknown)
	if got := server.expect(t, "tools/call", 1)[0].Header.Get("Idempotency-Key"); got != "1" {
		t.Errorf("the configured header came as %q", got)
	}
	p.succeed("ping")
	p.succeed("tools/list")
}

func TestUnreachableServer(t *testing.T) {
	server := newMock(t, answer)
	server.Close()
	p := dialModern(t, remote.Config{URL: strings.Replace(server.URL, "//", "//me:k3y@", 1) + secretPath})
	if n := p.call("tools/call"); !errors.Is(n.err, remote.ErrUnreachable) || !strings.Contains(n.err.Error(), server.URL) {
		t.Errorf("got %v", n.err)
	}
}

func TestAbortClosesTheStream(t *testing.T) {
	started, ended := make(chan bool), make(chan bool)
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		if r.rpc == "tools/call" {
			close(started)
			<-r.Context().Done()
			close(ended)
		}
		answer(w, r)
	})
	p := dialModern(t, remote.Config{URL: server.URL})
	id := p.start("tools/call")
	await(t, started)
	p.Abort(id)
	await(t, ended)
	p.succeed("ping")
}

func TestOversizedMessageFailsOnlyItsCall(t *testing.T) {
	chunk := bytes.Repeat([]byte("x"), 1<<20)
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		switch r.rpc {
		case "ping":
			answer(w, r)
			return
		case "declared":
			w.Header().Set("Content-Length", strconv.Itoa(wire.MaxMessage+1))
		case "event":
			stream(w, "data: ")
		}
		// Under Wine, a write that is waiting does not learn that its reader has gone.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(30 * time.Second))
		for {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	p := dialModern(t, remote.Config{URL: server.URL})
	for _, form := range []string{"declared", "chunked", "event"} {
		p.fail(form, remote.ErrTooLarge)
		p.succeed("ping")
	}
}

func TestCallsInFlightReuseConnections(t *testing.T) {
	const inFlight, rounds = 32, 10
	var together sync.WaitGroup
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		together.Done()
		together.Wait()
		answer(w, r)
	})
	p := dialModern(t, remote.Config{URL: server.URL})
	for range rounds {
		together.Add(inFlight)
		for range inFlight {
			p.start("tools/call")
		}
		for range inFlight {
			if n := p.next(); n.body != string(result(wire.Marshal(n.id))) {
				t.Fatalf("got %+v", n)
			}
		}
	}
	connections := map[string]bool{}
	for _, r := range server.expect(t, "tools/call", inFlight*rounds) {
		connections[r.RemoteAddr] = true
	}
	if len(connections) > 2*inFlight {
		t.Errorf("%d calls at a time used %d connections", inFlight, len(connections))
	}
}

func BenchmarkCall(b *testing.B) {
	p := dialModern(b, remote.Config{URL: newMock(b, answer).URL})
	for b.Loop() {
		p.succeed("tools/call")
	}
}
