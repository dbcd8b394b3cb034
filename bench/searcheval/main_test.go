package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"dsh-mcp/internal/search"
	"dsh-mcp/internal/testkit"
)

const paraphrases = "testdata/paraphrases"

func TestHeldOutRecallKeepsItsFloor(t *testing.T) {
	for fillerServers, floor := range map[int]float64{0: 0.88, 20: 0.84} {
		set, err := readSet(paraphrases, fillerServers)
		testkit.Check(t, err)
		_, heldOut := set.halves()
		if got := recall(productRanker(set.tools), heldOut); got < floor {
			t.Errorf("recall among %d tools is %.3f, below %.2f", len(set.tools), got, floor)
		}
	}
}

func TestEveryToolIsFirstForItsOwnName(t *testing.T) {
	set, err := readSet(paraphrases, 20)
	testkit.Check(t, err)
	index := search.NewIndex(documents(set.tools))
	for doc, want := range set.tools {
		if hits := index.Search(want.Name, 1, nil); len(hits) == 0 || set.tools[hits[0].Doc].Name != want.Name {
			t.Errorf("%s found %v", want.Name, hits)
		}
		if hits := index.Search(want.Server+"__"+want.Name, 1, nil); len(hits) == 0 || hits[0].Doc != doc {
			t.Errorf("%s of %s found %v", want.Name, want.Server, hits)
		}
	}
}

func writeSet(t *testing.T, tasks string) string {
	folder := t.TempDir()
	tools := `[{"server":"s","name":"delete_file"},{"server":"s","name":"get_time"},{"server":"s","name":"zzz"}]`
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "tools.json"), []byte(tools), 0o600))
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "tasks.json"), []byte(tasks), 0o600))
	return folder
}

func TestReportScoresEachHalf(t *testing.T) {
	folder := writeSet(t, `[
		{"steps":["delete","time"],"tools":["delete_file","get_time","zzz"]},
		{"steps":["erase"],"tools":["delete_file"]},
		{"steps":["files"],"tools":["delete_file"]},
		{"steps":["held back"],"tools":["zzz"]}]`)
	var out strings.Builder
	testkit.Check(t, run(&out, folder, 0, true))
	report := strings.Join(strings.Fields(out.String()), " ")
	testkit.Contains(t, report, "plain BM25 0.333 0.000 0.167", "stemmed BM25 0.833 0.000 0.417", "dsh-mcp 0.833 0.500 0.667", `missed ["zzz"]`)
	testkit.Lacks(t, report, "held back")
}

func TestUnscorableSetsAreRefused(t *testing.T) {
	for tasks, want := range map[string]string{
		`[]`: "a task for each half",
		`[{"steps":["a"],"tools":["zzz"]},{"steps":["b"]}]`: "task 2",
		`{`: "tasks.json",
	} {
		if _, err := readSet(writeSet(t, tasks), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", tasks, err, want)
		}
	}
}

func benchmarkSizes(b *testing.B, body func(*testing.B, dataSet)) {
	for _, servers := range []int{20, 200} {
		set, err := readSet(paraphrases, servers)
		testkit.Check(b, err)
		b.Run(strconv.Itoa(len(set.tools)), func(b *testing.B) {
			b.ReportAllocs()
			body(b, set)
		})
	}
}

func BenchmarkNewIndex(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, set dataSet) {
		docs := documents(set.tools)
		for b.Loop() {
			search.NewIndex(docs)
		}
		before := liveBytes()
		index := search.NewIndex(docs)
		b.ReportMetric(liveBytes()-before, "B-kept")
		runtime.KeepAlive(index)
		runtime.KeepAlive(docs)
	})
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkSearch(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, set dataSet) {
		index := search.NewIndex(documents(set.tools))
		for i := 0; b.Loop(); i++ {
			index.Search(set.tasks[i%len(set.tasks)].Steps[0], 10, nil)
		}
	})
}
