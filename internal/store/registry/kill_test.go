package registry_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/registry"
)

const writerVariable = "REGISTRY_TEST_WRITER"

// A user's row counts as confirmed unless its record says otherwise, so the row
// without the record is the open state that no kill may leave.
var imported = connector.Key{Scope: connector.ScopeUser, Name: "imported"}

// writeUntilKilled imports and removes a row in turn, and prints each generation
// once its write has finished.
func writeUntilKilled(h store.Home) {
	fmt.Println(0)
	for {
		var next int64
		err := registry.Update(h, func(tx *registry.Tx) error {
			next = tx.Registry().Generation() + 1
			if tx.Registry().Record(imported) == nil {
				tx.SetSecret(imported, "TOKEN", "MARKER")
				tx.SetRecord(imported, connector.Record{Pending: true})
				tx.After(func() error { return safefile.Replace(h.Path("row"), nil) })
			} else {
				tx.Before(func() error { return os.RemoveAll(h.Path("row")) })
				tx.DeleteRecord(imported)
			}
			_, err := tx.PutEntry("counter", "", stdio(fmt.Sprint("MARKER-", next)))
			return err
		})
		if err != nil {
			panic(err)
		}
		fmt.Println(next)
	}
}

func killWriters(t *testing.T, kills int) {
	t.Helper()
	h := store.Home(t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	update(t, h, func(tx *registry.Tx) { put(t, tx, "counter", stdio("MARKER-1")) })
	for kill := range kills {
		writer := exec.Command(os.Args[0])
		var stderr strings.Builder
		writer.Env, writer.Stderr = append(os.Environ(), writerVariable+"="+string(h)), &stderr
		stdout, err := writer.StdoutPipe()
		check(t, err)
		check(t, writer.Start())
		lines := bufio.NewScanner(stdout)
		var finished int64
		scan := func() bool {
			more := lines.Scan()
			if more {
				finished, _ = strconv.ParseInt(lines.Text(), 10, 64)
			}
			return more
		}
		// Half the writers finish a write first, so that a slow machine tests that too.
		for range 1 + kill%2 {
			scan()
		}
		time.Sleep(time.Duration(random.IntN(15000)) * time.Microsecond)
		check(t, writer.Process.Kill())
		for more := true; more; {
			more = scan()
		}
		_ = writer.Wait()
		equal(t, "the writer's errors", stderr.String(), "")

		r := load(t, h)
		if r.Generation() < finished {
			t.Fatalf("kill %d lost generation %d", kill, finished)
		}
		equal(t, "the literal", unsealed(t, h, "counter").Args, []string{fmt.Sprint("MARKER-", r.Generation())})
		if _, err := os.Stat(h.Path("row")); err == nil && r.Record(imported) == nil {
			t.Fatalf("kill %d left a row without its record", kill)
		}
		if r.Record(imported) != nil {
			equal(t, "the record's secret", variables(t, h, imported)["TOKEN"], "MARKER")
		}
	}
	for _, snapshot := range registry.Snapshots(h) {
		r, err := snapshot.Load(h)
		check(t, err)
		if snapshot.Generation > load(t, h).Generation()-registry.KeptSnapshots {
			_, err = registry.Unseal(h, registry.Key("counter"), r.Entries()[0].Definition)
			check(t, err)
		}
	}
	noMarkerUnder(t, h)
}

func TestKilledWritersLoseNothingAndOpenNothing(t *testing.T) { killWriters(t, 60) }
