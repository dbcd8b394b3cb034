package main

import (
	"errors"
	"strings"
	"testing"

	"dsh-mcp/bench/internal/drive"
)

func measured(subject string, values ...float64) *trial {
	return &trial{subject: subject, reports: mapped(values, func(v float64) drive.Report {
		return drive.Report{P50MS: v, CallsPerSec: v}
	})}
}

func TestReportJudgesRatiosWithinRounds(t *testing.T) {
	// The ratio of the medians would be 5; the median of the ratios is 3.
	trials := []*trial{measured(floorName, 1, 2, 4), measured(ourName, 3, 10, 12), {subject: "peer", err: errors.New("too\nlarge")}}
	var out strings.Builder
	if err := report(&out, []row{
		{"quick", p50, trials, target{4, floorName}},
		{"busy", rate, trials, target{4, floorName}},
		{"absolute", p50, trials, target{bound: 9}},
		{"rival", p50, trials, target{0.5, "peer"}},
	}); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"quick floor 2.00 ms dsh-mcp 10.0 ms 3.00 holds 3.00× floor, want ≤ 4 peer failed too large",
		"MISSED 3.00× floor, want ≥ 4",
		"MISSED 10.0 ms, want ≤ 9",
		"not judged without peer",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
