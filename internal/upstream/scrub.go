package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/upstream/remote"
)

// keptTokens covers the requests still in flight when a token is replaced.
const keptTokens = 4

// sentTokens remembers the access tokens that a connection has used. They are not
// in the launch, and a server may quote one in an error all the same.
type sentTokens struct {
	remote.Authorizer

	mu     sync.Mutex
	tokens []string
}

func (s *sentTokens) Token(ctx context.Context) (string, error) {
	return s.note(s.Authorizer.Token(ctx))
}

func (s *sentTokens) Refused(ctx context.Context, token string, status int, header http.Header) (string, error) {
	return s.note(s.Authorizer.Refused(ctx, token, status, header))
}

func (s *sentTokens) note(token string, err error) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token != "" && !slices.Contains(s.tokens, token) {
		s.tokens = append(s.tokens[max(0, len(s.tokens)-keptTokens+1):], token)
	}
	return token, err
}

func (s *sentTokens) mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range s.tokens {
		text = strings.ReplaceAll(text, token, connector.Mask)
	}
	return text
}

func (c *Conn) scrub(text string) string { return c.scrubber().Replace(c.tokens.mask(text)) }

// scrubToolError is gentler, since a model must be able to act on the text.
func (c *Conn) scrubToolError(text string) string {
	return c.credentials().Replace(c.tokens.mask(text))
}

// Clean makes err safe to show, and keeps what callers test it for.
func (c *Conn) Clean(err error) error {
	if errors.Is(err, ErrNeedsLogin) {
		return ErrNeedsLogin
	}
	return errors.New(c.scrub(err.Error()))
}
