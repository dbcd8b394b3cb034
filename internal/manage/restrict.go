package manage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/store/reviews"
)

// narrow makes a change that only takes access away. It needs no server, no
// confirmation and no key, and it binds the record to no definition.
func (m *Manager) narrow(s *layers.Snapshot, c *connector.Connector, action, detail string, change func(*connector.Record)) (*PolicyChange, error) {
	err := m.changeRecord(c, action, detail, func(tx *transaction, r *connector.Record) error {
		tx.Narrows()
		change(r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.policyChange(s, c, nil), nil
}

// Revoke stops tools from running unasked, whatever allowed them, and ends their
// approvals. A pattern stands for the known tools that it matches, and * for all.
func (m *Manager) Revoke(name string, patterns ...string) (*PolicyChange, error) {
	s, c, err := m.Find(name)
	if err != nil {
		return nil, err
	}
	var change *PolicyChange
	var tools, unknown []string
	if slices.Contains(patterns, "*") {
		change, err = m.narrow(s, c, "revoke", "*", revokeEverything)
	} else {
		tools, unknown = m.expandPatterns(s, c, patterns)
		change, err = m.narrow(s, c, "revoke", strings.Join(patterns, " "), func(r *connector.Record) { revokeTools(r, tools) })
	}
	// Approvals of single calls end even if the record could not be written.
	if err := errors.Join(err, reviews.Open(m.Home).Forget(c.Key, tools...)); err != nil {
		return nil, err
	}
	change.Notices = append(change.Notices, unmatched(c, unknown)...)
	return change, nil
}

func revokeEverything(r *connector.Record) {
	maps.DeleteFunc(r.Tools, func(_ string, p connector.Permission) bool { return p == connector.Allow })
	r.Trust, r.Approvals = false, nil
	if r.Mode == connector.AllowAll {
		r.Mode = connector.Allowlist
	}
}

func revokeTools(r *connector.Record, tools []string) {
	for _, tool := range tools {
		if r.Mode == connector.AllowAll || r.Trust {
			setPermission(r, tool, connector.Review)
		} else if r.Tools[tool] == connector.Allow {
			delete(r.Tools, tool)
		}
		for _, approval := range r.Approvals {
			delete(approval.Tools, tool)
		}
	}
	r.Approvals = slices.DeleteFunc(r.Approvals, func(a connector.Approval) bool { return len(a.Tools) == 0 })
}

// expandPatterns works from what is on disk, and starts no server. A pattern that
// matches nothing is kept as a name, since the tool may be listed later.
func (m *Manager) expandPatterns(s *layers.Snapshot, c *connector.Connector, patterns []string) (tools, unknown []string) {
	cached, listed := m.Hub().Cached(s, c)
	known := slices.AppendSeq(slices.AppendSeq(namesOfTools(cached), maps.Keys(c.Record.Pins)), maps.Keys(c.Record.Tools))
	for _, approval := range c.Record.Approvals {
		known = slices.AppendSeq(known, maps.Keys(approval.Tools))
	}
	for _, pattern := range patterns {
		glob, _ := connector.CompileGlobs([]string{pattern}) // an invalid one matches its own spelling
		matches := slices.DeleteFunc(slices.Clone(known), func(tool string) bool { return !glob.Match(c.Name, tool) })
		if len(matches) == 0 {
			matches = []string{pattern}
			if listed || c.Pinned() || strings.ContainsAny(pattern, "*?[") {
				unknown = append(unknown, pattern)
			}
		}
		tools = append(tools, matches...)
	}
	slices.Sort(tools)
	return slices.Compact(tools), unknown
}

func unmatched(c *connector.Connector, patterns []string) (notices []Notice) {
	for _, pattern := range patterns {
		notices = append(notices, Notice{fmt.Sprintf("No known tool of %s matches %q.", c.Name, pattern), "To check the name", hub.Command(c, "tools")})
	}
	return notices
}

// Deny hides the tools that match, now or later, and refuses every call of them.
func (m *Manager) Deny(name string, patterns ...string) (*PolicyChange, error) {
	if _, err := connector.CompileGlobs(patterns); err != nil {
		return nil, Misusef("%w", err)
	}
	s, c, err := m.Find(name)
	if err != nil {
		return nil, err
	}
	change, err := m.narrow(s, c, "deny", strings.Join(patterns, " "), func(r *connector.Record) {
		r.Denied = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Denied, patterns))))
	})
	if err != nil {
		return nil, err
	}
	_, unknown := m.expandPatterns(s, c, patterns)
	change.Notices = append(change.Notices, unmatched(c, unknown)...)
	return change, nil
}

// Undeny takes patterns, spelled as they were denied, out of the record.
func (m *Manager) Undeny(ctx context.Context, name string, patterns ...string) (*PolicyChange, error) {
	s, c, err := m.Find(name)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		switch {
		case slices.Contains(c.Record.Denied, pattern):
		case connector.Join(c.Row, nil).Denies(pattern):
			return nil, fmt.Errorf("%q is denied by the tools filter in %s; edit it there", pattern, c.File)
		case len(c.Record.Denied) == 0:
			return nil, fmt.Errorf("%s has no denied tools", c.Name)
		default:
			return nil, fmt.Errorf("%q is not among the denied patterns of %s, which are %q", pattern, c.Name, c.Record.Denied)
		}
	}
	return m.widen(ctx, s, c, widening{action: "deny --undo", detail: strings.Join(patterns, " "), change: func(r *connector.Record) {
		r.Denied = slices.DeleteFunc(r.Denied, func(denied string) bool { return slices.Contains(patterns, denied) })
	}})
}
