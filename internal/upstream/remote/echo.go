package remote

import (
	"bytes"
	"strings"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/wire"
)

// maskToken hides an echo of the bearer token in an error, or in a tool's report
// of a failure, since nothing above us knows the token. Other messages stay whole.
func (c *client) maskToken(message []byte) []byte {
	token := c.lastToken.Load()
	if token == nil {
		return message
	}
	// An error is small, so it is worth decoding for a token that is escaped in it.
	if roleOf(message) != "error" {
		if !bytes.Contains(message, []byte(*token)) {
			return message
		}
		if m, err := wire.Parse(message); err != nil || !m.IsToolError() {
			return message
		}
	}
	return wire.MapStrings(message, strings.NewReplacer(*token, connector.Mask).Replace)
}
