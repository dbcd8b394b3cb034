package manage

import (
	"fmt"
	"slices"
	"strings"

	"dsh-mcp/internal/config"
	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/store/registry"
	"dsh-mcp/internal/store/secrets"
)

// Export is an mcpServers file.
type Export struct {
	JSON   []byte
	Masked bool     // some value is hidden, so import will refuse the file
	Notes  []string // what was left out
}

// Export writes the named connectors or, with no names, those in effect in the
// manager's scope. Modes, grants and confirmations are never part of it.
func (m *Manager) Export(names []string, withSecrets bool) (*Export, error) {
	if withSecrets {
		if err := RequirePerson("export --secrets"); err != nil {
			return nil, err
		}
	}
	s := m.Snapshot()
	chosen, err := m.toExport(s, names)
	if err != nil {
		return nil, err
	}
	out, store, seen := &Export{}, secrets.Open(m.Home), map[string]bool{}
	var entries []config.Entry
	for _, c := range chosen {
		e := config.Entry{Name: c.Name, Definition: c.Definition, Disabled: c.Disabled}
		switch {
		case seen[c.Name] || e.Placeholder():
			continue
		case c.Invalid != nil:
			out.Notes = append(out.Notes, fmt.Sprintf("left out %q, which is invalid", c.Name))
			continue
		case withSecrets:
			if e.Definition, err = m.withStoredValues(store, c); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Name, err)
			}
		default:
			e.Definition = c.Definition.MapStrings(func(field, _, value string) string {
				shown := maskedValue(&c.Definition, field, value)
				out.Masked = out.Masked || shown != value
				return shown
			})
		}
		seen[c.Name], entries = true, append(entries, e)
	}
	out.JSON = config.Export(entries)
	return out, nil
}

func (m *Manager) toExport(s *layers.Snapshot, names []string) (chosen []*connector.Connector, err error) {
	if s.Damage != nil {
		return nil, s.Damage
	}
	for _, layer := range s.Layers {
		if layer.Broken() && m.inScope(layer.Scope) {
			return nil, fmt.Errorf("the export would be incomplete: %w", layer.Err)
		}
	}
	if len(names) == 0 {
		// A scope that the person named is exported whole, even where another shadows it.
		return slices.DeleteFunc(m.Connectors(s), func(c *connector.Connector) bool { return m.options.Scope == "" && c.ShadowedBy != nil }), nil
	}
	for _, name := range names {
		c, err := m.FindIn(s, name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, c)
	}
	return chosen, nil
}

// withStoredValues puts back what went to the secret store. References to the
// environment stay as they are.
func (m *Manager) withStoredValues(store *secrets.Store, c *connector.Connector) (connector.Definition, error) {
	d, err := registry.Unseal(m.Home, c.Key, c.Definition)
	if err != nil || d.Literal {
		return d, err
	}
	stored, err := store.Variables(c.Key)
	if err != nil || len(stored) == 0 {
		return d, err
	}
	return d.MapStrings(func(_, _, value string) string {
		return config.ReplaceReferences(value, func(variable string) (string, bool) {
			secret, ok := stored[variable]
			return secret, ok
		})
	}), nil
}

// maskedValue keeps what the public view shows, and references, which name a
// value without holding it.
func maskedValue(d *connector.Definition, field, value string) string {
	rest := value
	if !d.Literal && !registry.IsSealed(&connector.Definition{Args: []string{value}}) {
		rest = config.ReplaceReferences(value, func(string) (string, bool) { return "", true })
	}
	if strings.Contains(value, ":-") { // a default is a value like any other
		rest = value
	}
	switch {
	case rest == "", field == "cwd" && value == ".", field == "headers" && strings.EqualFold(rest, "Bearer "):
		return value
	case field == "command" && value != d.Target():
		return connector.Mask + "/" + d.Target()
	case field == "command":
		return value
	case field != "url":
		return connector.Mask
	}
	origin := connector.Origin(value)
	if path, ok := strings.CutPrefix(value, origin); ok && slices.Contains([]string{"", "/", "/mcp", "/sse"}, path) {
		return value
	}
	return origin + "/" + connector.Mask
}
