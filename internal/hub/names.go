package hub

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"dsh-mcp/internal/connector"
)

const (
	separator  = "__"
	hashDigits = 12
)

var longestConnector = connector.MaxNameLength(connector.ScopeRegistry)

// naming makes tool names that model APIs accept: at most 64 of A-Za-z0-9_-.
type naming struct {
	prefix string
	limit  int
	bare   bool // no connector in the name
}

func (s *Session) naming() naming {
	switch {
	case s.options.DSH:
		return naming{prefix: "mcp__", limit: 64}
	case s.options.Only != "":
		return naming{limit: 64, bare: true}
	}
	// Clients put a prefix of their own before ours.
	return naming{limit: 64 - len("mcp__dsh-mcp__")}
}

func (n naming) plain(connectorName, name string) string {
	if n.bare {
		return name
	}
	return n.prefix + connectorName + separator + name
}

func (n naming) acceptable(name string) bool {
	return len(name) <= n.limit && strings.Trim(name, connector.NameChars) == ""
}

// hashed follows DSH's own rule. The hash keeps apart names that clean up to the
// same text, as all Chinese names of one length do.
func (n naming) hashed(connectorName, name string, attempt int) string {
	clean := strings.Map(func(r rune) rune {
		if strings.ContainsRune(connector.NameChars, r) {
			return r
		}
		return '_'
	}, n.plain(connectorName, name))
	sum := sha256.Sum256([]byte(connectorName + "\x00" + name + strings.Repeat("\x00", attempt)))
	return clean[:min(len(clean), n.limit-hashDigits-1)] + "_" + hex.EncodeToString(sum[:hashDigits/2])
}

func hasHashSuffix(name string) bool {
	start := len(name) - hashDigits
	return start > 0 && name[start-1] == '_' && strings.Trim(name[start:], "0123456789abcdef") == ""
}
