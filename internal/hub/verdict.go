package hub

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/shell"
	"dsh-mcp/internal/upstream"
	"dsh-mcp/internal/wire"
)

// The statuses of a Verdict.
const (
	NeedsReview = "needs_review"
	Refused     = "refused"
	Failed      = "failed" // it was sent, and no reply came
)

// Verdict is what an agent is told in place of the server's result.
type Verdict struct {
	OK        bool        `json:"ok"`
	Status    string      `json:"status"`
	Code      policy.Code `json:"code"`
	Connector string      `json:"connector"`
	Tool      string      `json:"tool"`
	Request   string      `json:"request,omitempty"`
	Reason    string      `json:"reason"`
	Hint      string      `json:"hint"`
}

func newVerdict(connectorName, tool string, outcome policy.Outcome, code policy.Code, cause error) *Verdict {
	v := &Verdict{Status: Refused, Code: code, Connector: connectorName, Tool: tool, Reason: code.Reason(), Hint: shell.Hint("doctor")}
	if outcome == policy.Review {
		v.Status = NeedsReview
		v.Reason += " The call did not run. Ask the person to run the hint in their own terminal, then repeat the same call."
	}
	if cause != nil {
		v.Reason = fmt.Sprintf("%s: %v", strings.TrimSuffix(v.Reason, "."), cause)
	}
	return v
}

func (c *Call) newVerdict(outcome policy.Outcome, code policy.Code, cause error) *Verdict {
	return newVerdict(c.connector, c.auditedSubject(), outcome, code, cause)
}

func (c *Call) failure(err error) *Verdict {
	v := &Verdict{Status: Failed, Code: "connection-lost", Connector: c.connector, Tool: c.auditedSubject()}
	v.Reason = "The call was not repeated, and whether it took effect is unknown: " + c.link.Conn.Clean(err).Error()
	if errors.Is(err, upstream.ErrTimeout) {
		v.Code = "timeout"
	} else if upstream.TurnedAway(err) {
		v.Code, v.Reason = policy.ConnectorUnavailable, "The server did not take the call: "+c.link.Conn.Clean(err).Error()
	}
	v.Hint = hint(c.session.options.Place, v, c.session.view.Load().lookup(c.connector), err)
	return v
}

func (v *Verdict) reply() wire.Reply { return wire.ToolText(string(wire.Marshal(v)), true) }

func (c *Call) turnDown(v *Verdict, b *wire.Batch) {
	c.verdict = v
	if c.Method == "tools/call" {
		c.Responder.Reply(v.reply(), b)
		return
	}
	c.Responder.Reply((&wire.Error{Code: wire.Refused, Message: v.Reason, Data: wire.Marshal(v)}).Reply(), b)
}

// hint is the one command that lets a held call run or, for a call that no one
// command could, the one that shows what to do.
func hint(place layers.Place, v *Verdict, c *connector.Connector, cause error) string {
	command := func(verb string, words ...string) string { return commandIn(place.Root, c, verb, words) }
	switch {
	case v.Code == policy.RegistryDamaged:
		return shell.Hint("rollback")
	case v.Code == policy.RegistryDisabled:
		return shell.Hint("config", "set", "enabled", "true")
	case v.Code == policy.TooManyRequests:
		return shell.Hint("review")
	case v.Code == policy.AuditFailed:
		return shell.Hint("doctor")
	case c == nil:
		return shell.Hint(slices.Concat([]string{"list"}, flag("--project", place.Root), flag("--profile", place.Profile))...)
	case errors.Is(cause, upstream.ErrNeedsLogin):
		return command("login")
	case v.Code == policy.NoGrant:
		return command("grant", v.Tool)
	case v.Request != "":
		return shell.Hint("approve", v.Request)
	case v.Code == policy.PendingConfirmation:
		return command("confirm --hash " + c.Hash)
	case v.Code == policy.ConnectorDisabled:
		return command("enable")
	case v.Code == policy.UnknownTool:
		return command("tools")
	case v.Code == policy.ToolDenied:
		return command("explain", v.Tool)
	case v.Code == policy.ConfigInvalid || v.Code == policy.LayerBroken:
		return command("explain")
	}
	return command("probe")
}

// Command is a command line about c that works from any folder. The verb may
// bring flags of its own; words follow the connector's name.
func Command(c *connector.Connector, verb string, words ...string) string {
	return commandIn("", c, verb, words)
}

// commandIn names the project even for a global connector, which another project
// might shadow or give another ${workspaceFolder}.
func commandIn(project string, c *connector.Connector, verb string, words []string) string {
	verb, ownFlags, flagged := strings.Cut(verb, " -")
	var flags []string
	if flagged {
		flags = strings.Fields("-" + ownFlags)
	}
	switch c.Scope {
	case connector.ScopeProject:
		project = c.Place
	case connector.ScopeProfile:
		flags = append(flags, "--scope", "profile", "--profile", c.Place)
	case connector.ScopeUser, connector.ScopeRegistry:
		flags = append(flags, "--scope", string(c.Scope))
	}
	flags = append(flags, flag("--project", project)...)
	words = append([]string{c.Name}, words...)
	if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }) {
		return shell.Hint(slices.Concat(strings.Fields(verb), flags, []string{"--"}, words)...)
	}
	return shell.Hint(slices.Concat(strings.Fields(verb), words, flags)...)
}

func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}
