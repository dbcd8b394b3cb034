// Package signin is an MCP server behind OAuth, with its authorization server,
// for tests. It is as strict as real ones: PKCE and the resource are checked, and
// a refresh token works once.
package signin

import (
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

// Behavior is what a test may change at any time.
type Behavior struct {
	Metadata    map[string]any   // overrides the authorization server's metadata
	Resource    string           // overrides the address that the server knows itself by
	NeedsScope  string           // a token without it gets 403
	ExpiresIn   int              // seconds; 0 sends no expiry
	Deny        bool             // the person declines
	TokenAnswer http.HandlerFunc // replaces the token endpoint
}

// Server is the pair of servers.
type Server struct {
	URL    string // of the MCP endpoint
	Issuer string

	mu       sync.Mutex
	behavior Behavior
	codes    map[string]url.Values // and the request that each answered
	access   map[string]string     // and the scope of each
	refresh  map[string]string
	requests map[string][]url.Values
	secrets  []string
}

// New protects mcp until the test ends.
func New(t testing.TB, mcp http.Handler) *Server {
	s := &Server{codes: map[string]url.Values{}, access: map[string]string{}, refresh: map[string]string{}, requests: map[string][]url.Values{}}
	s.mu.Lock() // the handlers read the addresses, which are known only once they serve
	defer s.mu.Unlock()
	issuer := httptest.NewServer(http.HandlerFunc(s.serveIssuer))
	resource := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r) {
			mcp.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(issuer.Close)
	t.Cleanup(func() { resource.CloseClientConnections(); resource.Close() })
	s.URL, s.Issuer = resource.URL+"/mcp", issuer.URL
	return s
}

// Behave replaces the behavior.
func (s *Server) Behave(b Behavior) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behavior = b
}

// Expire ends every access token.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
}

// Revoke ends every token.
func (s *Server) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
	clear(s.refresh)
}

// Requests returns the parameters of each request so far of one kind: "register",
// "authorize", "authorization_code" or "refresh_token".
func (s *Server) Requests(kind string) []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[kind])
}

// Secrets returns every code, token and client secret given out so far.
func (s *Server) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

// Consent opens page as a browser would, and returns the address it is sent on to.
func Consent(t testing.TB, page string) string {
	t.Helper()
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := browser.Get(page)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}

// Open fetches address, and returns the status.
func Open(t testing.TB, address string) int {
	t.Helper()
	resp, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func (s *Server) resource() string {
	if s.behavior.Resource != "" {
		return s.behavior.Resource
	}
	return s.URL
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	scope, known := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	switch needed := s.behavior.NeedsScope; {
	case r.URL.Path == "/about":
		send(w, http.StatusOK, map[string]any{"resource": s.resource(), "authorization_servers": []string{s.Issuer}, "scopes_supported": []string{"read"}})
	case !known:
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	case needed != "" && !slices.Contains(strings.Fields(scope), needed):
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+needed+`"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		return true
	}
	return false
}

func (s *Server) serveIssuer(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		metadata := map[string]any{
			"issuer": s.Issuer, "authorization_endpoint": s.Issuer + "/authorize", "token_endpoint": s.Issuer + "/token",
			"registration_endpoint": s.Issuer + "/register", "code_challenge_methods_supported": []string{"S256"},
			"token_endpoint_auth_methods_supported": []string{"client_secret_post"},
		}
		maps.Copy(metadata, s.behavior.Metadata)
		send(w, http.StatusOK, metadata)
	case "/register":
		body, _ := io.ReadAll(r.Body)
		s.requests["register"] = append(s.requests["register"], url.Values{"body": {string(body)}})
		send(w, http.StatusCreated, map[string]any{"client_id": "registered", "client_secret": s.secret(), "token_endpoint_auth_method": "client_secret_post"})
	case "/authorize":
		s.requests["authorize"] = append(s.requests["authorize"], r.Form)
		answer := url.Values{"state": {r.Form.Get("state")}, "iss": {s.Issuer}}
		if s.behavior.Deny {
			answer.Set("error", "access_denied")
		} else {
			answer.Set("code", s.secret())
			s.codes[answer.Get("code")] = r.Form
		}
		http.Redirect(w, r, r.Form.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case "/token":
		s.issueTokens(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) issueTokens(w http.ResponseWriter, r *http.Request) {
	kind := r.Form.Get("grant_type")
	s.requests[kind] = append(s.requests[kind], r.Form)
	if s.behavior.TokenAnswer != nil {
		s.behavior.TokenAnswer(w, r)
		return
	}
	scope, valid := s.refresh[r.Form.Get("refresh_token")]
	if asked := s.codes[r.Form.Get("code")]; asked != nil {
		scope, valid = asked.Get("scope"), oauth2.S256ChallengeFromVerifier(r.Form.Get("code_verifier")) == asked.Get("code_challenge")
	}
	delete(s.refresh, r.Form.Get("refresh_token"))
	delete(s.codes, r.Form.Get("code"))
	if !valid || r.Form.Get("resource") != s.resource() {
		send(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	access, refresh := s.secret(), s.secret()
	s.access[access], s.refresh[refresh] = scope, scope
	send(w, http.StatusOK, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": s.behavior.ExpiresIn})
}

func (s *Server) secret() string {
	s.secrets = append(s.secrets, rand.Text())
	return s.secrets[len(s.secrets)-1]
}

func send(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body)
}
