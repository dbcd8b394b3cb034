package oauth

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/upstream/remote"
)

const maxRedirects = 5

// guard checks every address that a server names during a sign-in, as a
// redirect from that server would be checked.
type guard struct {
	server *url.URL
	rule   func(string) error
	pool   *http.Transport

	// secretHome is the origin that the definition's client secret was last sent
	// to. The server does not get to name another.
	secretHome string
}

func (g *guard) check(to *url.URL) error {
	if err := remote.CheckHop(g.server, to, g.rule); err != nil {
		return fmt.Errorf("the sign-in leads to %s: %w", connector.Origin(to.String()), err)
	}
	return nil
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	err := g.check(req.URL)
	if origin := connector.Origin(req.URL.String()); req.Method != http.MethodGet && g.secretHome != "" && origin != g.secretHome {
		err = fmt.Errorf("the client secret belongs to %s, but the server now names %s; if that is right, log out first", g.secretHome, origin)
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return g.pool.RoundTrip(asPublicClient(req))
}

// asPublicClient moves a client id that has no secret from the header to the form,
// where RFC 6749 wants it. The SDK picks Basic from the provider's metadata alone,
// and a strict provider takes the empty password for a wrong one.
func asPublicClient(req *http.Request) *http.Request {
	escapedID, secret, basic := req.BasicAuth()
	if !basic || secret != "" || req.Body == nil {
		return req
	}
	field := "&client_id=" + escapedID
	public := req.Clone(req.Context())
	public.Header.Del("Authorization")
	public.Body, public.GetBody = io.NopCloser(io.MultiReader(req.Body, strings.NewReader(field))), nil
	public.ContentLength += int64(len(field))
	return public
}

// stayOnOrigin lets metadata move anywhere, but no request that has a code, a
// token or a client secret in it.
func stayOnOrigin(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer")
	switch first := via[0]; {
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	case first.Method != http.MethodGet && (req.Method != first.Method || connector.Origin(req.URL.String()) != connector.Origin(first.URL.String())):
		return errors.New("the authorization server redirects a request that holds credentials")
	default:
		return nil
	}
}

// publicError rewrites what the OAuth libraries say, which quotes whole
// addresses and response bodies.
func publicError(l *connector.Launch, err error) error {
	text := err.Error()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		text = fmt.Sprintf("the authorization server answered %d", refusal.Response.StatusCode)
		if refusal.ErrorCode != "" {
			text += fmt.Sprintf(" %.40q", refusal.ErrorCode)
		}
	}
	text = regexp.MustCompile(`(?i)https?://[^\s"]*[^\s":,;]`).ReplaceAllStringFunc(text, connector.Origin)
	return fmt.Errorf("%.400s", l.Scrubber().Replace(text))
}
