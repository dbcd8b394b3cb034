package remote

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"dsh-mcp/internal/wire"
)

var (
	// ErrSessionExpired means that the server no longer knows the session, and
	// did not run the request.
	ErrSessionExpired = errors.New("the server has ended the session")
	// ErrNeedsLogin means that the server did not run the request, and will not
	// until a person signs in.
	ErrNeedsLogin = errors.New("the server needs a sign-in")
	// ErrUnreachable means that no connection was made, so nothing was sent.
	ErrUnreachable = errors.New("cannot reach the server")
	// ErrOutcomeUnknown means that the request may have run.
	ErrOutcomeUnknown = errors.New("the request may have run, and was not sent again")
	// ErrTooLarge means that one message from the server passed wire.MaxMessage.
	ErrTooLarge = fmt.Errorf("the server sent a message over the limit of %d MiB; ask for less at a time", wire.MaxMessage>>20)
	// ErrClosed is what the receiver is told after Close.
	ErrClosed = errors.New("the connection was closed")
)

// StatusError is an HTTP failure that came without a JSON-RPC error. The body
// is left out, since error pages tend to quote the address that was asked for.
type StatusError struct {
	Code   int
	Origin string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.Origin, e.Code, http.StatusText(e.Code))
	switch e.Code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + "; check the connector's credentials"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return text + "; check the connector's URL and transport"
	case http.StatusProxyAuthRequired:
		return text + "; check the credentials in HTTP_PROXY"
	default:
		return text
	}
}

// NotOffered reports whether err is a status that asking again will not change.
// A server says 409 while it still believes in a stream that we have lost.
func NotOffered(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return ok && status.Code < http.StatusInternalServerError && !slices.Contains(passing, status.Code)
}

func (c *client) statusError(resp *http.Response) error {
	return &StatusError{Code: resp.StatusCode, Origin: c.origin}
}

func (c *client) lost(cause error) error {
	return fmt.Errorf("lost the link to %s before the reply (%w): %w", c.origin, cause, ErrOutcomeUnknown)
}

func (c *client) notMCP() error {
	return fmt.Errorf("%s answered with something that is not an MCP reply; check the connector's URL", c.origin)
}
