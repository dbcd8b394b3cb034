package manage

import (
	"context"
	"maps"

	"dsh-mcp/internal/connector"
)

// Allow is short for a mode and trust. The zero value leaves both as they are.
type Allow string

// The values of --allow, and the picker's.
const (
	AllowNone     Allow = "none"
	AllowReadOnly Allow = "read-only"
	AllowAll      Allow = "all"
	AllowPicked   Allow = "picked" // exactly the tools in Proposal.Picked
)

func (a Allow) apply(r *connector.Record, picked []string) {
	switch a {
	case AllowNone:
		r.Mode, r.Trust = connector.ReviewAll, false
	case AllowReadOnly:
		r.Mode, r.Trust = connector.Allowlist, true
	case AllowAll:
		r.Mode, r.Trust = connector.AllowAll, false
	case AllowPicked:
		r.Mode, r.Trust = connector.Allowlist, false
		maps.DeleteFunc(r.Tools, func(_ string, p connector.Permission) bool { return p == connector.Allow })
		for _, tool := range picked {
			setPermission(r, tool, connector.Allow)
		}
	}
}

// SetAllow applies --allow to a connector that has just been added.
func (m *Manager) SetAllow(ctx context.Context, c *connector.Connector, allow Allow) (*PolicyChange, error) {
	s, apply := m.Snapshot(), func(r *connector.Record) { allow.apply(r, nil) }
	if allow == AllowNone {
		return m.narrow(s, c, "allow", string(allow), apply)
	}
	return m.widen(ctx, s, c, widening{action: "allow", detail: string(allow), change: apply})
}
