package diag

import (
	"fmt"
	"time"

	"dsh-mcp/internal/connector"
)

// Report is what one session sees at one moment.
type Report struct {
	Project, Profile string
	Layers           []Layer
	Connectors       []Connector // the winners
	Shadowed         []Shadowed
	Warnings         []string
}

// Layer is the outcome of reading one file.
type Layer struct {
	Source connector.Source
	Scope  connector.Scope
	File   string
	Rows   []string
	Error  string
}

// Shadowed is a row that lost.
type Shadowed struct {
	Name         string           `json:"name"`
	Winner       string           `json:"winner"`
	Reason       string           `json:"reason"`
	Source       connector.Source `json:"source"`
	WinnerSource connector.Source `json:"winnerSource"`
	InProject    bool             `json:"-"` // it lost to a project's row
}

type event struct {
	Time    time.Time        `json:"ts"`
	Kind    string           `json:"kind"`
	Project string           `json:"project,omitempty"`
	Profile string           `json:"profile,omitempty"`
	Source  connector.Source `json:"source,omitempty"`

	// A connector keeps its plain name, so the two are always equal.
	RawName       string `json:"rawName,omitempty"`
	EffectiveName string `json:"effectiveName,omitempty"`
	MissingVar    string `json:"missingVar,omitempty"`

	Path     string     `json:"path,omitempty"`
	OK       *bool      `json:"ok,omitzero"`
	Rows     []string   `json:"rows,omitempty"`
	Shadowed []Shadowed `json:"shadowedByHigherLayer,omitempty"`
	Error    string     `json:"error,omitempty"`
	Message  string     `json:"message,omitempty"`
}

// subject is what an event is about. Only a change in it makes a new event, so a
// standing fault does not flush the history.
type subject struct {
	topic, project, profile, name string
}

// events returns what is new in report. The caller holds r.mu.
func (r *Recorder) events(report *Report) (events []event) {
	emit := func(topic, name string, scope connector.Scope, state string, e event) {
		switch scope {
		case connector.ScopeProject:
			e.Project = report.Project
		case connector.ScopeProfile:
			e.Profile = report.Profile
		}
		about := subject{topic, e.Project, e.Profile, name}
		if r.told[about] != state {
			r.told[about], e.Time = state, time.Now().UTC()
			events = append(events, e)
		}
	}
	for _, warning := range report.Warnings {
		emit("warning", warning, "", warning, event{Kind: "warning", Message: warning})
	}
	for _, layer := range report.Layers {
		state := ""
		if layer.Error != "" || len(layer.Rows) > 0 {
			state = connector.Digest(append([]string{layer.Error}, layer.Rows...)...)
		}
		emit("layer", layer.File, layer.Scope, state,
			event{Kind: "scan", Source: layer.Source, Path: layer.File, OK: new(layer.Error == ""), Rows: layer.Rows, Error: layer.Error})
	}
	for _, scope := range []connector.Scope{connector.ScopeProject, connector.ScopeUser} {
		e, state := event{Kind: "shadow"}, ""
		for _, row := range report.Shadowed {
			if row.InProject == (scope == connector.ScopeProject) {
				e.Shadowed = append(e.Shadowed, row)
			}
		}
		if len(e.Shadowed) > 0 {
			state = connector.Digest(fmt.Sprint(e.Shadowed))
		}
		// Which rows lose depends on the place, so each place has its own subject.
		emit("shadow", string(scope)+report.Project+report.Profile, scope, state, e)
	}
	for _, c := range report.Connectors {
		e := event{Kind: c.Condition, Source: c.Source, RawName: c.Name, EffectiveName: c.Name, MissingVar: c.MissingVar, Error: c.Error}
		switch name := string(c.Source) + "/" + c.Name; c.Condition {
		case Idle:
		case Starting: // a server that keeps failing is tried again and again
			emit(Starting, name, c.Scope, c.Hash, e)
		default:
			emit("condition", name, c.Scope, connector.Digest(c.Hash, c.Condition, c.MissingVar), e)
		}
		if warning := r.budget.Warning(c.Tools, c.Bytes); warning != "" {
			e.Kind, e.Error, e.Message = "tool-budget", "", warning
			emit(e.Kind, c.Name, c.Scope, warning, e)
		}
	}
	return events
}

// warning is what a person should be told of e, if anything.
func (e *event) warning() string {
	text := e.Error + e.Message
	if text == "" || e.RawName == "" {
		return text
	}
	return e.RawName + ": " + text
}
