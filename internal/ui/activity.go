package ui

import (
	"context"
	"slices"
	"time"

	"dsh-mcp/internal/manage"
	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/store/audit"
)

const (
	chartSteps   = 60
	mostCharted  = 20_000 // bounds the work of each poll
	mostInDetail = 500
)

type activityRequest struct {
	subject
	Minutes    uint16 `json:"minutes"`
	Everywhere bool   `json:"everywhere"` // not only this project
}

// tally sums up the calls of some period.
type tally struct {
	Run     int      `json:"run"`
	Review  int      `json:"review"`
	Refused int      `json:"refused"`
	P50     *float64 `json:"p50,omitzero"` // in milliseconds, of the calls that have ended
	P95     *float64 `json:"p95,omitzero"`

	durations []float64
}

type chart struct {
	Start   time.Time     `json:"start"`
	StepMs  int64         `json:"stepMs"`
	Steps   []tally       `json:"steps"`
	Total   tally         `json:"total"`
	Partial bool          `json:"partial"` // the period has more entries than were read
	Entries []audit.Entry `json:"entries"` // newest first
}

func activity(_ context.Context, m *manage.Manager, r activityRequest) (any, error) {
	if r.Minutes == 0 {
		return nil, manage.Misusef("minutes must be 1 or more")
	}
	step := time.Duration(r.Minutes) * time.Minute / chartSteps
	filter := audit.Filter{Since: time.Now().Truncate(step).Add(-(chartSteps - 1) * step)}
	if !r.Everywhere {
		filter.Project = m.Place.Root
	}
	entries, err := m.Activity(filter).Recent(mostCharted)
	if err != nil {
		return nil, err
	}
	return chartOf(entries, filter.Since, step), nil
}

func chartOf(entries []audit.Entry, start time.Time, step time.Duration) *chart {
	c := &chart{Start: start, StepMs: step.Milliseconds(), Steps: make([]tally, chartSteps), Partial: len(entries) == mostCharted}
	for i := range entries {
		if e := &entries[i]; e.Kind == audit.KindDecision {
			c.Total.count(e)
			c.Steps[min(max(e.Time.Sub(start)/step, 0), chartSteps-1)].count(e)
		}
	}
	c.Total.rank()
	for i := range c.Steps {
		c.Steps[i].rank()
	}
	slices.Reverse(entries)
	c.Entries = entries[:min(len(entries), mostInDetail)]
	return c
}

func (t *tally) count(e *audit.Entry) {
	switch policy.Outcome(e.Decision) {
	case policy.Run:
		t.Run++
	case policy.Review:
		t.Review++
	default:
		t.Refused++
	}
	if e.Outcome != "" {
		t.durations = append(t.durations, e.DurationMs)
	}
}

// rank takes percentiles by the nearest rank.
func (t *tally) rank() {
	if n := len(t.durations); n > 0 {
		slices.Sort(t.durations)
		t.P50, t.P95 = &t.durations[(n*50-1)/100], &t.durations[(n*95-1)/100]
	}
}
