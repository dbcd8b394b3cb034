package oauth_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/registry"
	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/signin"
	"dsh-mcp/internal/upstream/oauth"
	"dsh-mcp/internal/upstream/remote"
	"dsh-mcp/internal/wire"
)

type fixture struct {
	*signin.Server
	t      *testing.T
	home   store.Home
	launch *connector.Launch
}

func newFixture(t *testing.T) *fixture {
	t.Setenv("DSH_MCP_KEYRING", "off")
	server := signin.New(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Write([]byte(`{"jsonrpc":"2.0","id":1,"result":{}}`))
	}))
	return &fixture{server, t, store.Home(t.TempDir()), &connector.Launch{
		Key:        connector.Key{Scope: connector.ScopeUser, Name: "notes"},
		Definition: connector.Definition{Transport: connector.StreamableHTTP, URL: server.URL},
	}}
}

func (f *fixture) loginAs(person oauth.Person) error {
	_, err := oauth.Login(f.t.Context(), f.home, f.launch, registry.Settings{}.CheckURL, person)
	return err
}

func (f *fixture) login() error {
	return f.loginAs(oauth.Person{Visit: func(page string) { signin.Open(f.t, page) }})
}

func (f *fixture) mustLogin() {
	f.t.Helper()
	testkit.Check(f.t, f.login())
}

func (f *fixture) stored() remote.Authorizer { return oauth.Stored(f.home, f.launch) }

type outcome chan error

func (o outcome) Received([]byte, int64)    { o <- nil }
func (o outcome) Failed(_ int64, err error) { o <- err }
func (outcome) Missed()                     {}
func (outcome) Closed(error)                {}

func (f *fixture) callWith(auth remote.Authorizer) error {
	done := make(outcome, 1)
	transport := remote.Dial(remote.Config{URL: f.launch.Definition.URL, Auth: auth}, done)
	defer transport.Close()
	transport.Send(remote.Message{Body: []byte("{}"), ID: 1, Method: "tools/call", Version: wire.Modern})
	return <-done
}

func (f *fixture) expectCall(want error) {
	f.t.Helper()
	if err := f.callWith(f.stored()); !errors.Is(err, want) {
		f.t.Fatalf("a call gave %v, want %v", err, want)
	}
}

func (f *fixture) expectRefreshes(want int) {
	f.t.Helper()
	if got := len(f.Requests("refresh_token")); got != want {
		f.t.Fatalf("%d refreshes, want %d", got, want)
	}
}

func TestLoginAndLogoutReachARunningConnection(t *testing.T) {
	f := newFixture(t)
	running := f.stored()
	if err := f.callWith(running); !errors.Is(err, remote.ErrNeedsLogin) {
		t.Fatalf("before login: %v", err)
	}
	f.mustLogin()
	testkit.Check(t, f.callWith(running))
	for _, want := range []bool{true, false} {
		if had, err := oauth.Logout(f.home, f.launch.Key); had != want || err != nil {
			t.Errorf("Logout gave %v, %v; want %v", had, err, want)
		}
	}
	if err := f.callWith(running); !errors.Is(err, remote.ErrNeedsLogin) {
		t.Errorf("after logout: %v", err)
	}
}

func TestOnlyTheRightAnswerEndsTheWait(t *testing.T) {
	f := newFixture(t)
	pasted, wrong := make(chan string, 4), 0
	testkit.Check(t, f.loginAs(oauth.Person{Pasted: pasted, WrongPaste: func() { wrong++ }, Visit: func(page string) {
		back := signin.Consent(t, page)
		forged := strings.Replace(back, "state=", "state=x", 1)
		if status := signin.Open(t, forged); status != http.StatusBadRequest {
			t.Errorf("another state got %d", status)
		}
		for _, line := range []string{"", page, forged, ` "` + back + "#_\"\r"} {
			pasted <- line
		}
	}}))
	if wrong != 2 {
		t.Errorf("%d wrong pastes were reported, want 2", wrong)
	}
	f.expectCall(nil)
}

func TestFailedLoginKeepsTheOldOne(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a code went to another origin") }))
	defer elsewhere.Close()
	f := newFixture(t)
	f.mustLogin()
	for want, behavior := range map[string]signin.Behavior{
		"access_denied":       {Deny: true},
		"only http and https": {Metadata: map[string]any{"authorization_endpoint": "file://localhost/bin/program"}},
		"oauth.clientId":      {Metadata: map[string]any{"registration_endpoint": ""}},
		"holds credentials":   {TokenAnswer: http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP},
		"answered 502":        {TokenAnswer: func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.Form.Encode(), http.StatusBadGateway) }},
	} {
		f.Behave(behavior)
		message := fmt.Sprint(f.login())
		testkit.Contains(t, message, want)
		testkit.Lacks(t, message, append(f.Secrets(), "/token")...)
		f.expectCall(nil)
	}
}

func TestTokensStayWithTheirAddress(t *testing.T) {
	f := newFixture(t)
	f.mustLogin()
	for _, edited := range []string{f.URL + "/other", f.URL + "?tenant=2", f.Issuer} {
		f.launch.Definition.URL = edited
		if token, err := f.stored().Token(t.Context()); token != "" || err != nil {
			t.Errorf("%s would get %q, %v", edited, token, err)
		}
	}
	f.launch.Definition.URL = f.URL
	f.expectCall(nil)
}

func TestResourceIsSpelledAsTheServerDoes(t *testing.T) {
	f := newFixture(t)
	f.launch.Definition.URL += "?key=k3y-in-query"
	for _, resource := range []string{f.URL, f.URL + "/", strings.TrimSuffix(f.URL, "mcp"), f.launch.Definition.URL} {
		f.Behave(signin.Behavior{Resource: resource})
		f.mustLogin()
		f.expectCall(nil)
	}
	testkit.Lacks(t, f.Requests("authorize")[0].Encode(), "k3y")
}

func TestOneRefreshAmongManyCalls(t *testing.T) {
	f := newFixture(t)
	f.mustLogin()
	connections := []remote.Authorizer{f.stored(), f.stored(), f.stored()}
	for round := 1; round <= 3; round++ {
		f.Expire()
		var calls sync.WaitGroup
		for i := range 30 {
			calls.Go(func() {
				if err := f.callWith(connections[i%len(connections)]); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		f.expectRefreshes(round)
	}
}

func TestLateRefusalKeepsTheNewerToken(t *testing.T) {
	f := newFixture(t)
	f.mustLogin()
	loser := f.stored()
	stale, _ := loser.Token(t.Context())
	f.Revoke()
	f.mustLogin()
	if fresh, err := loser.Refused(t.Context(), stale, http.StatusUnauthorized, nil); fresh == "" || fresh == stale || err != nil {
		t.Fatalf("got %q, %v", fresh, err)
	}
	f.expectCall(nil)
	f.expectRefreshes(0)
}

func TestTokenIsRenewedBeforeItIsRefused(t *testing.T) {
	f := newFixture(t)
	f.Behave(signin.Behavior{ExpiresIn: 1})
	f.mustLogin()
	f.Behave(signin.Behavior{ExpiresIn: 3600})
	time.Sleep(600 * time.Millisecond)
	f.expectCall(nil)
	f.expectCall(nil)
	f.expectRefreshes(1)
}

func TestOutageKeepsTheSignInAndRevocationEndsIt(t *testing.T) {
	f := newFixture(t)
	f.mustLogin()
	f.Expire()
	f.Behave(signin.Behavior{TokenAnswer: func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.Form.Encode(), http.StatusBadGateway) }})
	message := fmt.Sprint(f.callWith(f.stored()))
	testkit.Contains(t, message, "cannot renew", "502")
	testkit.Lacks(t, message, f.Secrets()...)
	f.Behave(signin.Behavior{})
	f.expectCall(nil)

	f.Revoke()
	f.expectCall(remote.ErrNeedsLogin)
	f.expectCall(remote.ErrNeedsLogin)
	f.expectRefreshes(3)
}

func TestScopes(t *testing.T) {
	f := newFixture(t)
	f.mustLogin()
	for _, scope := range []string{"write", "admin"} {
		f.Behave(signin.Behavior{NeedsScope: scope})
		f.expectCall(remote.ErrNeedsLogin)
		f.mustLogin()
		f.expectCall(nil)
	}
	f.mustLogin()
	f.launch.Definition.OAuth.Scopes = []string{"narrow"}
	f.mustLogin()
	for i, want := range []string{"read", "read write", "admin read write", "read", "narrow"} {
		asked := slices.Sorted(strings.FieldsSeq(f.Requests("authorize")[i].Get("scope")))
		if got := strings.Join(asked, " "); got != want {
			t.Errorf("login %d asked for %q, want %q", i+1, got, want)
		}
	}
}

func TestClientRegisteredBeforehand(t *testing.T) {
	f := newFixture(t)
	f.launch.Definition.OAuth = connector.OAuth{ClientID: "ours", ClientSecret: "first-secret"}
	f.mustLogin()
	f.Expire()
	f.launch.Definition.OAuth.ClientSecret = "rotated-secret"
	f.expectCall(nil)
	if sent := f.Requests("refresh_token")[0]; sent.Get("client_id") != "ours" || sent.Get("client_secret") != "rotated-secret" || len(f.Requests("register")) > 0 {
		t.Errorf("refreshed with %v after %d registrations", sent, len(f.Requests("register")))
	}

	other := signin.New(t, nil)
	f.Behave(signin.Behavior{Metadata: map[string]any{"token_endpoint": other.Issuer + "/token"}})
	testkit.Contains(t, fmt.Sprint(f.login()), "log out first")
	if len(other.Requests("authorization_code")) > 0 {
		t.Error("the client secret went to another authorization server")
	}
}

func TestClientWithNoSecretNamesItselfInTheForm(t *testing.T) {
	const id = "https://app.example/client.json?v=1&x"
	for _, methods := range [][]string{{"client_secret_basic", "none"}, nil} {
		f := newFixture(t)
		f.launch.Definition.OAuth.ClientID = id
		f.Behave(signin.Behavior{Metadata: map[string]any{"token_endpoint_auth_methods_supported": methods}})
		f.mustLogin()
		f.Expire()
		f.expectCall(nil)
		for _, kind := range []string{"authorization_code", "refresh_token"} {
			if sent := f.Requests(kind); len(sent) != 1 || sent[0].Get("client_id") != id {
				t.Errorf("%s with methods %q: %v", kind, methods, sent)
			}
		}
	}
}

func TestCallbackMustBeOnThisMachine(t *testing.T) {
	f := newFixture(t)
	for _, callback := range []string{"http://0.0.0.0:0/", "https://localhost:0/", "http://localhost/", "8080"} {
		testkit.Contains(t, fmt.Sprint(f.loginAs(oauth.Person{Callback: callback})), "the callback must look like")
	}
	testkit.Check(t, f.loginAs(oauth.Person{Callback: "http://localhost:0/back", Visit: func(page string) { signin.Open(t, page) }}))
	testkit.Contains(t, f.Requests("authorize")[0].Get("redirect_uri"), "http://localhost:", "/back")
}
