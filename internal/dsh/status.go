package dsh

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"

	"dsh-mcp/internal/wire"
)

// statusPath is where the TypeScript plugin served its status.
const statusPath = "/mcp-registry/api/status"

// httpRequest is the part of a request to the host's web server that matters.
type httpRequest struct {
	Method      string   `json:"method"`
	URL         string   `json:"url"`
	Peer        string   `json:"peer"`
	Host        string   `json:"host"`
	Origins     []string `json:"origins"`
	ContentType string   `json:"contentType"`
}

type httpResponse struct {
	Status int            `json:"status"`
	Body   map[string]any `json:"body"`
}

func refusal(status int, code, message string) *httpResponse {
	return &httpResponse{status, map[string]any{"ok": false, "error": map[string]string{"code": code, "message": message}}}
}

// serveHTTP reports on the host's own folder, or on the open session that ?session= names.
func (c *child) serveHTTP(r httpRequest) job {
	s, refused := c.admit(r)
	return func(context.Context) (any, error) {
		if refused != nil {
			return refused, nil
		}
		s.Refresh()
		return httpResponse{http.StatusOK, map[string]any{"ok": true, "value": s.Report()}}, nil
	}
}

func (c *child) admit(r httpRequest) (*session, *httpResponse) {
	target, err := url.Parse(r.URL)
	if refused := r.check(); refused != nil {
		return nil, refused
	} else if err != nil || target.Path != statusPath {
		return nil, refusal(http.StatusNotFound, "not-found", "only status is served here; make changes with dsh-mcp in a terminal")
	}
	id := target.Query().Get("session")
	if id != "" && c.sessions[id] == nil {
		return nil, refusal(http.StatusNotFound, "unknown-session", "no session of that id has made a request yet")
	}
	s, err := c.session(id, "")
	if err != nil {
		return nil, refusal(http.StatusInternalServerError, "internal", err.Error())
	}
	return s, nil
}

// check does what the host does only for its own routes. A page whose name was
// pointed at this machine has a matching Origin, so the Host must be loopback too.
func (r httpRequest) check() *httpResponse {
	switch {
	case !net.ParseIP(r.Peer).IsLoopback() || !wire.IsLoopback(r.Host):
		return refusal(http.StatusForbidden, "host-not-allowed", "open this address as localhost or 127.0.0.1")
	case !wire.SameOrigin(&http.Request{Host: r.Host, Header: http.Header{"Origin": r.Origins}}):
		return refusal(http.StatusForbidden, "origin-not-allowed", "pages from another origin may not read this")
	case r.Method != http.MethodGet && r.Method != http.MethodPost:
		return refusal(http.StatusMethodNotAllowed, "method-not-allowed", "use GET")
	case r.Method == http.MethodPost && !strings.HasPrefix(strings.ToLower(r.ContentType), "application/json"):
		return refusal(http.StatusUnsupportedMediaType, "content-type-not-supported", "use GET, or POST application/json")
	}
	return nil
}
