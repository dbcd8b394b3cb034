package manage

import (
	"fmt"
	"slices"
	"strings"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/shell"
	"dsh-mcp/internal/store/diag"
)

// Level says how much a finding matters.
type Level string

// A fault keeps something from working, or lets it go around us.
const (
	Fault   Level = "fault"
	Warning Level = "warning"
)

// Finding is something that deserves a person's attention, with its fix.
type Finding struct {
	Level     Level  `json:"level"`
	Code      string `json:"code"`
	Connector string `json:"connector,omitempty"`
	Problem   string `json:"problem"`           // ends with the fix, if no command is one
	Fix       string `json:"fix,omitempty"`     // the purpose of Command, such as "To confirm it"
	Command   string `json:"command,omitempty"` // quoted for the person's shell
}

func about(c *connector.Connector, level Level, code, problem string, next *Notice) Finding {
	f := Finding{Level: level, Code: code, Connector: c.Name, Problem: problem}
	if next != nil {
		f.Fix, f.Command = next.Purpose, next.Command
	}
	return f
}

// layerFindings covers the registry and whole files.
func (m *Manager) layerFindings(s *layers.Snapshot) (findings []Finding) {
	if s.Damage != nil {
		findings = append(findings, Finding{Level: Fault, Code: string(policy.RegistryDamaged), Problem: s.Damage.Error(),
			Fix: "To restore the newest snapshot", Command: shell.Hint("rollback")})
	} else if !s.Settings.Enabled {
		findings = append(findings, Finding{Level: Warning, Code: string(policy.RegistryDisabled), Problem: "the global switch is off, so every call is refused",
			Fix: "To turn it on", Command: shell.Hint("config", "set", "enabled", "true")})
	}
	for _, warning := range s.Warnings {
		findings = append(findings, Finding{Level: Warning, Code: "profile-invalid", Problem: warning})
	}
	for _, layer := range s.Layers {
		if layer.Err != nil && layer.Source != connector.SourceRegistry {
			findings = append(findings, Finding{Level: Fault, Code: string(policy.LayerBroken), Problem: layer.Err.Error()})
		}
		for _, note := range layer.Notes {
			findings = append(findings, Finding{Level: Warning, Code: "config-note", Problem: layer.File + ": " + note})
		}
	}
	return findings
}

// stateFindings says what keeps a winner from being used as the person meant.
func stateFindings(c *connector.Connector) []Finding {
	confirm := &Notice{Purpose: "To look at it and confirm it", Command: confirmCommand(c)}
	switch state := c.State(); {
	case state == connector.Invalid:
		return []Finding{about(c, Fault, string(policy.ConfigInvalid), c.Invalid.Error(), nil)}
	case c.Disabled && !c.Record.Pending:
	case state == connector.Unconfirmed && c.Edited():
		return []Finding{about(c, Warning, string(policy.PendingConfirmation), "it was edited, and does not start until it is confirmed again", confirm)}
	case state == connector.Unconfirmed:
		return []Finding{about(c, Warning, string(policy.PendingConfirmation), "it is unconfirmed, so agents cannot use it", confirm)}
	case state == connector.Ready && c.Edited():
		return []Finding{about(c, Warning, "edited", "it was edited, so its mode and grants wait until it is confirmed again", confirm)}
	}
	return nil
}

// toolFindings compares a tool list with the pins and the tool budget.
func toolFindings(c *connector.Connector, tools []connector.Tool) (findings []Finding) {
	var parts []string
	for _, state := range []PinState{PinChanged, PinNew} {
		if names := toolsWithPin(c, tools, state); len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s tools (%s)", state, firstFew(names)))
		}
	}
	if len(parts) > 0 {
		findings = append(findings, about(c, Fault, string(policy.ToolChanged), "it has "+strings.Join(parts, " and ")+", which do not run unasked",
			&Notice{Purpose: "To read and accept the difference", Command: confirmCommand(c)}))
	}
	if warning := diag.BudgetFromEnvironment().Warning(len(tools), connector.ContextBytes(tools)); warning != "" {
		findings = append(findings, about(c, Warning, "tool-budget", warning, &Notice{Purpose: "To see what each costs", Command: hub.Command(c, "tools")}))
	}
	return findings
}

func toolsWithPin(c *connector.Connector, tools []connector.Tool, state PinState) (names []string) {
	for i := range tools {
		if pinState(c, &tools[i]) == state && !c.Denies(tools[i].Name) {
			names = append(names, tools[i].Name)
		}
	}
	return names
}

func firstFew(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

func unsetFinding(c *connector.Connector, unset *connector.UnsetError) Finding {
	problem := unset.Error() + " in the environment or the secret store"
	if unset.Variable == connector.WorkspaceFolder {
		problem = "it uses ${workspaceFolder}, so it starts only inside a project"
	}
	return about(c, Fault, diag.EnvMissing, problem, remedy(c, unset))
}

// faultsFirst keeps the order within each level.
func faultsFirst(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int { return strings.Compare(string(a.Level), string(b.Level)) })
	return findings
}
