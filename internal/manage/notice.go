package manage

import (
	"errors"
	"fmt"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/policy"
)

// Notice is something that a person should know about a command that succeeded.
type Notice struct {
	Text    string `json:"text,omitempty"`
	Purpose string `json:"purpose,omitempty"` // of Command, such as "To confirm it"
	Command string `json:"command,omitempty"`
}

// refusal starts with the code that a call would meet, for scripts to match.
func refusal(code policy.Code, format string, args ...any) error {
	return fmt.Errorf("%s: %s", code, fmt.Sprintf(format, args...))
}

func confirmCommand(c *connector.Connector) string { return hub.Command(c, "confirm --hash "+c.Hash) }

func requireValid(c *connector.Connector) error {
	if c.Invalid == nil {
		return nil
	}
	return refusal(policy.ConfigInvalid, "%s: %v", c.Name, c.Invalid)
}

// notReady says why agents cannot use c, or is nil if they can.
func notReady(c *connector.Connector) *Notice {
	switch c.State() {
	case connector.Shadowed:
		return &Notice{Text: fmt.Sprintf("%s is shadowed here by %s (%s).", c.Name, c.ShadowedBy.Name, c.ShadowedBy.Source)}
	case connector.Invalid:
		if errors.Is(c.Invalid, errFileUnreadable) {
			return &Notice{Text: fmt.Sprintf("This holds for the %s connector %s, though %v", c.Scope, c.Name, c.Invalid)}
		}
		return &Notice{c.Name + " is invalid.", "To see why", hub.Command(c, "explain")}
	case connector.Unconfirmed:
		return &Notice{c.Name + " is unconfirmed, so agents cannot use it yet.", "To confirm it", confirmCommand(c)}
	case connector.Disabled:
		return &Notice{c.Name + " is disabled.", "To enable it", hub.Command(c, "enable")}
	}
	return nil
}
