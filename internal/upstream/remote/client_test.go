package remote_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"dsh-mcp/internal/upstream/remote"
	"dsh-mcp/internal/wire"
)

// tokens offers one token, and another when that is refused.
type tokens struct{ first, second string }

func (a tokens) Token(context.Context) (string, error) { return a.first, nil }
func (a tokens) Refused(context.Context, string, int, http.Header) (string, error) {
	return a.second, nil
}

func allowAll(string) error { return nil }

func redirectTo(address string, status int) func(http.ResponseWriter, seen) {
	return func(w http.ResponseWriter, r seen) { http.Redirect(w, r.Request, address, status) }
}

func TestRedirectToAnotherOriginCarriesNoCredentials(t *testing.T) {
	other := newMock(t, answer)
	server := newMock(t, redirectTo(other.URL, http.StatusTemporaryRedirect))
	for _, cfg := range []remote.Config{
		{URL: server.URL + secretPath, Headers: map[string]string{"X-Plain": "k3y"}, Auth: tokens{first: "k3y"}},
		{URL: strings.Replace(server.URL, "//", "//me:pass@", 1)},
	} {
		cfg.CheckURL = allowAll
		dialLegacy(t, cfg).succeed("tools/call")
	}
	for _, r := range server.expect(t, "tools/call", 2) {
		if r.Header.Get("Authorization") == "" {
			t.Errorf("the server itself got only %v", r.Header)
		}
	}
	for _, r := range other.expect(t, "tools/call", 2) {
		if sent := fmt.Sprint(r.Header); strings.Contains(sent, "k3y") || strings.Contains(sent, "Authorization") || strings.Contains(sent, "session-1") {
			t.Errorf("the other origin got %s", sent)
		}
	}
}

func TestRedirectWithinTheOriginKeepsHeaders(t *testing.T) {
	server := newBareMock(t, func(w http.ResponseWriter, r seen) {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r.Request, "/mcp/", http.StatusTemporaryRedirect)
		} else if r.Header.Get("X-Key") == "v" {
			answer(w, r)
		}
	})
	dialModern(t, remote.Config{URL: server.URL + "/mcp", Headers: map[string]string{"x-key": "v"}}).succeed("tools/call")
}

func TestRefusedRedirects(t *testing.T) {
	other := newMock(t, answer)
	refuse := func(string) error { return errors.New("plain HTTP is not allowed") }
	for _, c := range []struct {
		to     string
		status int
		rule   func(string) error
		want   string
	}{
		{other.URL + secretPath, 307, refuse, "plain HTTP is not allowed"},
		{other.URL, 303, allowAll, remote.ErrOutcomeUnknown.Error()},
		{"/again", 308, allowAll, "more than 5 times"},
		{"ftp://127.0.0.1/", 307, allowAll, "only http and https"},
	} {
		dialModern(t, remote.Config{URL: newMock(t, redirectTo(c.to, c.status)).URL, CheckURL: c.rule}).failSaying("tools/call", c.want)
	}
	other.expect(t, "tools/call", 0)
}

func TestServerElsewhereCannotNameThisMachine(t *testing.T) {
	from := &url.URL{Scheme: "https", Host: "mcp.example"}
	for host, allowed := range map[string]bool{
		"login.example": true, "127.0.0.2:1": false, "LOCALHOST.": false, "a.localhost": false, "[::1]": false, "[::ffff:127.0.0.1]": false, "0.0.0.0": false,
		"127.1": false, "0x7f000001:80": false,
	} {
		if err := remote.CheckHop(from, &url.URL{Scheme: "http", Host: host}, allowAll); (err == nil) != allowed {
			t.Errorf("%s: got %v", host, err)
		}
	}
}

func TestRefusedToken(t *testing.T) {
	server := newMock(t, func(w http.ResponseWriter, r seen) {
		switch token := r.Header.Get("Authorization"); {
		case token != "Bearer good":
			w.WriteHeader(http.StatusUnauthorized)
		case r.rpc == "complain":
			_, _ = w.Write(wire.AppendReply(nil, r.ID, wire.Errorf(1, "you sent %s", token).Reply()))
		default:
			answer(w, r)
		}
	})
	renewed := dialModern(t, remote.Config{URL: server.URL, Auth: tokens{"stale", "good"}})
	renewed.succeed("tools/call")
	if n := renewed.call("complain"); !strings.Contains(n.body, "you sent Bearer ****") {
		t.Errorf("an echoed token came as %s", n.body)
	}
	dialModern(t, remote.Config{URL: server.URL, Auth: tokens{"stale", "worse"}}).fail("prompts/get", remote.ErrNeedsLogin)
	server.expect(t, "prompts/get", 2)

	own := remote.Config{URL: server.URL, Auth: tokens{"good", "good"}, Headers: map[string]string{"authorization": "Bearer mine"}}
	dialModern(t, own).failSaying("tools/call", "check the connector's credentials")
}

// net/http reads the proxy variables once, so this needs a process of its own.
func TestProxyFromTheEnvironment(t *testing.T) {
	const behindProxy = "http://mcp.invalid/mcp"
	if os.Getenv("BEHIND_TEST_PROXY") != "" {
		dialModern(t, remote.Config{URL: behindProxy}).succeed("tools/call")
		return
	}
	proxy := newMock(t, answer)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "BEHIND_TEST_PROXY=1", "HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL, "NO_PROXY=", "no_proxy=")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if got := proxy.expect(t, "tools/call", 1)[0].RequestURI; got != behindProxy {
		t.Errorf("the proxy was asked for %s", got)
	}
}
