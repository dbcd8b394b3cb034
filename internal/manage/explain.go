package manage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/shell"
)

// Explanation says why a connector is as it is, and what a call would meet.
type Explanation struct {
	Connector connector.View `json:"connector"`
	// Rows are the winner and all that lose to it, highest first.
	Rows []ExplainedRow `json:"rows"`
	Tool string         `json:"tool,omitempty"`
	// Decision is absent if no tool was named and the outcome depends on the tool.
	Decision *policy.Decision `json:"decision,omitzero"`
	Reason   string           `json:"reason"`
	Next     *Notice          `json:"next,omitzero"`
}

// ExplainedRow is one row in a contest.
type ExplainedRow struct {
	connector.View
	Line int `json:"line,omitzero"`
}

// Explain starts the server only if the decision rests on its live tool list,
// which never holds for an unconfirmed connector. The tool may be empty.
func (m *Manager) Explain(ctx context.Context, name, tool string) (*Explanation, error) {
	s := m.Snapshot()
	c, err := m.FindIn(s, name)
	if err != nil {
		return nil, cmp.Or(s.Damage, err)
	}
	e := &Explanation{Connector: c.View(), Tool: tool}
	for _, row := range contestOf(s, c) {
		e.Rows = append(e.Rows, ExplainedRow{row.View(), row.Line})
	}
	decision := policy.Decide(s.Facts(c, tool))
	if tool == "" && (decision.Code == policy.ToolDenied || decision.Code == policy.ConnectorUnavailable) {
		e.Reason, e.Next = "The outcome depends on the tool.", &Notice{Purpose: "To see each one's", Command: hub.Command(c, "tools")}
		return e, nil
	}
	var cause error
	if mayRun := decision.Outcome == policy.Review && len(c.Record.Approvals) > 0; tool != "" && (mayRun || decision.Code == policy.ConnectorUnavailable) {
		found, err := m.Hub().Inspect(ctx, s, c)
		if cause = err; ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err == nil {
			decision = hub.Predict(s, c, tool, toolsByName(found.Tools)[tool])
		}
	}
	e.Decision, e.Reason, e.Next = &decision, reasonFor(s, c, tool, decision, cause), wayForward(c, tool, decision.Code)
	return e, nil
}

// contestOf returns the row that wins where c competes, and those that lose to it.
func contestOf(s *layers.Snapshot, c *connector.Connector) []*connector.Connector {
	winner := c
	if by := c.ShadowedBy; by != nil {
		winner = s.All[slices.IndexFunc(s.All, func(row *connector.Connector) bool { return row.Name == by.Name && row.Source == by.Source })]
	}
	return append([]*connector.Connector{winner}, Shadowed(s, winner)...)
}

func reasonFor(s *layers.Snapshot, c *connector.Connector, tool string, d policy.Decision, cause error) string {
	switch {
	case d.Code == policy.RegistryDamaged:
		cause = s.Damage
	case d.Code == policy.ConfigInvalid:
		cause = c.Invalid
	case d.Code == policy.UnknownConnector:
		return "The row is shadowed, so sessions here do not see it."
	case d.Code == policy.LayerBroken:
		return c.BrokenAbove + " cannot be read, and it might have hidden this connector."
	case d.Code == policy.ReviewAll && c.Edited():
		return "The row was edited, so its mode and grants wait until it is confirmed again."
	case d.Code == policy.ToolDenied && connector.Join(c.Row, nil).Denies(tool):
		return "The tool filter in " + c.File + " rules it out."
	case d.Code != "":
	case len(c.ApprovedFingerprints(tool, s.Root, time.Now())) > 0:
		return "A person approved it for a while."
	case c.Mode() == connector.AllowAll:
		return "The mode is allow-all."
	case c.Record.Tools[tool] == connector.Allow:
		return "The tool is granted."
	default:
		return "The tool declares itself read-only, and trust is on."
	}
	if cause != nil && d.Outcome == policy.Refuse {
		return d.Code.Reason() + " " + cause.Error()
	}
	return d.Code.Reason()
}

// wayForward is the command that gets a call past the row that stopped it.
func wayForward(c *connector.Connector, tool string, code policy.Code) *Notice {
	next := func(purpose, command string) *Notice { return &Notice{Purpose: purpose, Command: command} }
	switch code {
	case policy.RegistryDamaged:
		return next("To restore it", shell.Hint("rollback"))
	case policy.RegistryDisabled:
		return next("To turn it on", shell.Hint("config", "set", "enabled", "true"))
	case policy.PendingConfirmation, policy.ToolChanged:
		return next("To look at it and confirm it", confirmCommand(c))
	case policy.ConnectorDisabled:
		return next("To enable it", hub.Command(c, "enable"))
	case policy.LayerBroken:
		return next("To see what is wrong with the file", shell.Hint("doctor"))
	case policy.ReviewAll:
		if c.Edited() {
			return next("To see the edit and confirm it", confirmCommand(c))
		}
		return next("To let read-only tools run", hub.Command(c, "confirm --allow read-only"))
	case policy.ConnectorUnavailable:
		return next("To try again", hub.Command(c, "probe"))
	case policy.UnknownTool:
		return next("To see its tools", hub.Command(c, "tools"))
	case policy.Destructive:
		return next("To approve it for a while", hub.Command(c, "approve --for 1h", tool))
	case policy.MarkedReview, policy.NoGrant:
		return next("To grant it", hub.Command(c, "grant", tool))
	}
	return nil
}
