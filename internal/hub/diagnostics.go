package hub

import (
	"errors"
	"sync"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store/diag"
	"dsh-mcp/internal/upstream"
)

// diagnostics passes what sessions see to the diagnostics files.
type diagnostics struct {
	mu       sync.Mutex // keeps a session's reports in order, and none behind its end
	recorder *diag.Recorder
}

// KeepDiagnostics has the hub write the diagnostics files, as a gateway's should,
// and pass each new fault to warn. Call it before the first session opens.
func (h *Hub) KeepDiagnostics(warn func(string)) {
	h.diagnostics = &diagnostics{recorder: diag.NewRecorder(h.home, warn)}
}

// note reports on a session that is still open. d may be nil, here and below.
func (d *diagnostics) note(s *Session) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.ctx.Err() == nil {
		d.recorder.Note(s.id, s.view.Load().report())
	}
}

// end reports on a session that is closing, while it still holds its servers.
func (d *diagnostics) end(s *Session) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recorder.Note(s.id, s.view.Load().report())
	d.recorder.End(s.id)
}

func (d *diagnostics) close() {
	if d != nil {
		d.recorder.Close()
	}
}

func (v *view) report() *diag.Report {
	report := &diag.Report{Project: v.Root, Profile: v.Profile, Warnings: v.Warnings}
	names := map[connector.Source][]string{}
	inProject := map[connector.Source]bool{}
	for _, c := range v.All {
		names[c.Source] = append(names[c.Source], c.Name)
		inProject[c.Source] = c.Scope == connector.ScopeProject
		if by := c.ShadowedBy; by != nil {
			report.Shadowed = append(report.Shadowed,
				diag.Shadowed{Name: c.Name, Winner: by.Name, Reason: by.Reason, Source: c.Source, WinnerSource: by.Source, InProject: inProject[by.Source]})
		} else if v.lookup(c.Name) == c {
			report.Connectors = append(report.Connectors, diagnose(c, v.bindings[c.Name]))
		}
	}
	for _, layer := range v.Layers {
		scanned := diag.Layer{Source: layer.Source, Scope: layer.Scope, File: layer.File, Rows: names[layer.Source]}
		if layer.Err != nil {
			scanned.Error = layer.Err.Error()
		}
		report.Layers = append(report.Layers, scanned)
	}
	return report
}

// diagnose reads nothing from the disk. b is nil for a connector that is not admitted.
func diagnose(c *connector.Connector, b *binding) diag.Connector {
	d := diag.Connector{Name: c.Name, Source: c.Source, Scope: c.Scope, Hash: c.Hash, Condition: diag.Idle}
	if c.Scope == connector.ScopeProfile {
		d.Profile = c.Place
	}
	var held *holding
	if b != nil {
		held = b.held.Load()
	}
	switch state := c.State(); {
	case state == connector.Invalid:
		d.Condition, d.Error = diag.ConfigInvalid, c.Invalid.Error()
	case c.Disabled:
		d.Condition = string(connector.Disabled)
	case state != connector.Ready:
		d.Condition = string(state)
	case held == nil:
	case held.err != nil:
		d.Condition, d.Error = diag.EnvInvalid, held.err.Error()
		if unset, ok := errors.AsType[*connector.UnsetError](held.err); ok {
			d.Condition, d.MissingVar = diag.EnvMissing, unset.Variable
		}
	default:
		catalog, health := held.server.Status()
		d.Condition, d.Error = condition(health), health.Error
		if catalog != nil {
			d.Tools, d.Bytes = len(catalog.Tools), connector.ContextBytes(catalog.Tools)
		}
	}
	return d
}

func condition(health upstream.Health) string {
	switch {
	case health.State == upstream.NeedsLogin:
		return diag.NeedsLogin
	case health.GaveUp:
		return diag.GaveUp
	case health.State == upstream.Failed:
		return diag.Failed
	case health.State == upstream.Starting:
		return diag.Starting
	case health.State == upstream.Running:
		return diag.Active
	}
	return diag.Idle
}
