// Package policy decides whether a call runs. It does no I/O, and every path to
// a server goes through Decide.
package policy

import "dsh-mcp/internal/connector"

// Outcome is what happens to a call.
type Outcome string

// The outcomes.
const (
	Run    Outcome = "run"
	Review Outcome = "review"
	Refuse Outcome = "refused"
)

// Code says why a call did not run.
type Code string

// The codes, in the order of their rows.
const (
	RegistryDamaged      Code = "registry-damaged"
	RegistryDisabled     Code = "registry-disabled"
	UnknownConnector     Code = "unknown-connector"
	PendingConfirmation  Code = "pending-confirmation"
	ConnectorDisabled    Code = "connector-disabled"
	ConfigInvalid        Code = "config-invalid"
	ToolDenied           Code = "tool-denied"
	LayerBroken          Code = "layer-broken"
	ReviewAll            Code = "review-all"
	ConnectorUnavailable Code = "connector-unavailable"
	UnknownTool          Code = "unknown-tool"
	Destructive          Code = "destructive"
	ToolChanged          Code = "tool-changed"
	MarkedReview         Code = "marked-review"
	NoGrant              Code = "no-grant"
)

// Codes for calls that were let through and then could not be handled safely.
const (
	AuditFailed     Code = "audit-failed"
	TooManyRequests Code = "too-many-requests"
)

// Facts is all that a decision depends on. The zero value is refused.
type Facts struct {
	Damaged   bool                 // the registry cannot be trusted
	Enabled   bool                 // the global switch
	Connector *connector.Connector // nil if the session cannot see it
	Tool      string
	Approved  bool // a person made or approved this call

	Listed   bool            // the live tool list could be had
	Evidence *connector.Tool // the tool in that list, if it is there
}

// Decision is the first row that matched.
type Decision struct {
	Row     int     `json:"row"`
	Outcome Outcome `json:"outcome"`
	Code    Code    `json:"code,omitempty"`
}

// Admit applies the rows that are about the connector alone. They govern all
// that it offers: tools, resources, prompts and completions.
func Admit(f Facts) Decision {
	c := f.Connector
	switch {
	case f.Damaged:
		return Decision{1, Refuse, RegistryDamaged}
	case !f.Enabled:
		return Decision{2, Refuse, RegistryDisabled}
	case c == nil || c.ShadowedBy != nil:
		return Decision{3, Refuse, UnknownConnector}
	case !c.Confirmed():
		return Decision{4, Refuse, PendingConfirmation}
	case !c.Enabled():
		return Decision{5, Refuse, ConnectorDisabled}
	case c.Invalid != nil:
		return Decision{5, Refuse, ConfigInvalid}
	}
	return Decision{Outcome: Run}
}

// AdmitUnasked decides a request that no person reviews: one for a resource, a
// prompt or a completion.
func AdmitUnasked(f Facts) Decision {
	d := Admit(f)
	if d.Outcome == Run && f.Connector.BrokenAbove != "" {
		return Decision{8, Refuse, LayerBroken}
	}
	return d
}

// Decide gives the outcome of one tool call.
func Decide(f Facts) Decision {
	if d := Admit(f); d.Outcome != Run {
		return d
	}
	c, tool := f.Connector, f.Evidence
	mode, permission := c.Mode(), c.Record.Tools[f.Tool]
	switch {
	case c.Denies(f.Tool):
		return Decision{6, Refuse, ToolDenied}
	case f.Approved:
		return Decision{7, Run, ""}
	case c.BrokenAbove != "":
		return Decision{8, Review, LayerBroken}
	case mode == connector.ReviewAll:
		return Decision{9, Review, ReviewAll}
	case !f.Listed:
		return Decision{10, Refuse, ConnectorUnavailable}
	case tool == nil:
		return Decision{10, Refuse, UnknownTool}
	case tool.Destructive:
		return Decision{11, Review, Destructive}
	case c.ToolChanged(tool):
		return Decision{12, Review, ToolChanged}
	case permission == connector.Review:
		return Decision{13, Review, MarkedReview}
	case mode == connector.AllowAll, permission == connector.Allow, c.Record.Trust && tool.ReadOnly:
		return Decision{14, Run, ""}
	}
	return Decision{15, Review, NoGrant}
}

// Reason says in one sentence what a code means.
func (c Code) Reason() string { return reasons[c] }

var reasons = map[Code]string{
	RegistryDamaged:      "The registry cannot be read, so nothing is allowed until it is restored.",
	RegistryDisabled:     "The global switch is off.",
	UnknownConnector:     "This session has no connector of that name.",
	PendingConfirmation:  "No person has confirmed this definition of the connector.",
	ConnectorDisabled:    "The connector is disabled.",
	ConfigInvalid:        "The connector's definition is invalid.",
	ToolDenied:           "The tool is denied.",
	LayerBroken:          "A higher config file cannot be read, and it might have hidden this connector.",
	ReviewAll:            "A person reviews every call to this connector.",
	ConnectorUnavailable: "The server cannot be reached.",
	UnknownTool:          "The server lists no tool of that name.",
	Destructive:          "The tool declares itself destructive, so a person must approve the call.",
	ToolChanged:          "The tool is new or has changed since a person confirmed the connector.",
	MarkedReview:         "The tool is marked for review.",
	NoGrant:              "The tool has not been granted.",
	AuditFailed:          "The audit log cannot be written, and no call runs unaudited.",
	TooManyRequests:      "Too many of this session's calls are already waiting for review.",
}
