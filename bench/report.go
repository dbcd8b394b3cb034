package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// report prints a line for each subject of each row.
func report(w io.Writer, rows []row) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tSUBJECT\tMEDIAN\t× FLOOR\tTARGET")
	for _, r := range rows {
		for i, t := range r.trials {
			name, figure, overFloor, note := "", "failed", "", ""
			if i == 0 {
				name = r.name
			}
			if t.err != nil {
				note = fmt.Sprintf("%.100s", strings.Join(strings.Fields(t.err.Error()), " "))
			} else {
				figure = rounded(median(r.values(t))) + " " + r.metric.unit
				if ratio, ok := r.ratio(t, floorName); ok && t.subject != floorName {
					overFloor = rounded(ratio)
				}
				if t.subject == ourName {
					note = r.verdict(t)
				}
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", name, t.subject, figure, overFloor, note)
		}
	}
	return table.Flush()
}

func (r row) values(t *trial) []float64 { return mapped(t.reports, r.metric.read) }

// ratio divides within each round and takes the median, which cancels a machine
// that slows down for a while.
func (r row) ratio(t *trial, subject string) (float64, bool) {
	i := slices.IndexFunc(r.trials, func(other *trial) bool { return other.subject == subject && other.err == nil })
	if i < 0 {
		return 0, false
	}
	ratios := r.values(t)
	for round, base := range r.values(r.trials[i]) {
		ratios[round] /= base
	}
	return median(ratios), true
}

func (r row) verdict(ours *trial) string {
	if r.target == (target{}) {
		return ""
	}
	value, unit := median(r.values(ours)), " "+r.metric.unit
	if r.target.times != "" {
		var measured bool
		if value, measured = r.ratio(ours, r.target.times); !measured {
			return "not judged without " + r.target.times
		}
		unit = "× " + r.target.times
	}
	sign, holds := "≤", value <= r.target.bound
	if r.metric.higherIsBest {
		sign, holds = "≥", value >= r.target.bound
	}
	outcome := "MISSED"
	if holds {
		outcome = "holds"
	}
	return fmt.Sprintf("%-6s %s%s, want %s %g", outcome, rounded(value), unit, sign, r.target.bound)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rounded shows three significant digits, and never an exponent.
func rounded(value float64) string {
	if value <= 0 {
		return "0"
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(value)))), value)
}
