package remote

import (
	"context"
	"errors"
	"net/http"

	"dsh-mcp/internal/wire"
)

// Challenge makes a harmless request with no token, to learn how the server
// wants a person to sign in. It returns the headers of the 401, or nil if the
// server gave any other answer.
func Challenge(ctx context.Context, cfg Config) (http.Header, error) {
	c := newClient(cfg)
	defer c.pool.CloseIdleConnections()
	if c.credentials.Get("Authorization") != "" {
		return nil, errors.New("its definition already supplies an Authorization, in a header or in the URL; remove that to sign in instead")
	}
	header := http.Header{"Accept": {accepted}, "Content-Type": {"application/json"}}
	attempts := []request{
		{method: http.MethodPost, header: header, body: wire.AppendRequest(nil, []byte("1"), "tools/list", nil), repeatable: true},
		{method: http.MethodGet, header: header, repeatable: true},
	}
	for _, r := range attempts {
		resp, err := c.follow(ctx, r, "")
		if err != nil {
			return nil, err
		}
		_ = resp.Body.Close()
		if c.refuses(resp) && resp.StatusCode == http.StatusUnauthorized {
			return resp.Header, nil
		}
		if resp.StatusCode/100 == 2 {
			break
		}
	}
	return nil, nil
}
