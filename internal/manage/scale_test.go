package manage

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store"
)

// serversFile defines connectors that each hold a credential.
func serversFile(count int) []byte {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"c%d": {"command": "server", "args": ["--id", "%[1]d"], "env": {"API_KEY": "key-%[1]d"}}`, i)
	}
	return []byte(`{"mcpServers": {` + strings.Join(entries, ",\n") + `}}`)
}

// atEachSize gives run a function that opens a manager, as a new process would,
// on a scope of count connectors.
func atEachSize(b *testing.B, run func(b *testing.B, count int, open func() *Manager)) {
	b.Setenv("DSH_MCP_KEYRING", "off")
	for _, scope := range []connector.Scope{connector.ScopeProject, connector.ScopeRegistry} {
		for _, count := range []int{10, 200, 2000} {
			b.Run(fmt.Sprint(scope, "/", count), func(b *testing.B) {
				dir := b.TempDir()
				run(b, count, func() *Manager {
					m, err := Open(Options{Home: store.Home(filepath.Join(dir, "home")), Dir: dir, Scope: scope})
					if err != nil {
						b.Fatal(err)
					}
					b.Cleanup(m.Close)
					return m
				})
			})
		}
	}
}

func importServers(b *testing.B, m *Manager, count int) {
	if _, err := m.Import("servers.json", serversFile(count), ImportOptions{}); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkImport(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int, open func() *Manager) {
		for b.Loop() {
			m := open()
			importServers(b, m, count)
			b.StopTimer()
			_, _ = os.RemoveAll(m.Home.Path()), os.RemoveAll(filepath.Join(m.Place.Root, ".dsh"))
			b.StartTimer()
		}
	})
}

func BenchmarkList(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int, open func() *Manager) {
		importServers(b, open(), count)
		for b.Loop() {
			if listing, err := open().List(false); err != nil || len(listing.Connectors) != count {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int, open func() *Manager) {
		importServers(b, open(), count-1)
		for i := 0; b.Loop(); i++ {
			d := connector.Definition{Transport: connector.Stdio, Command: fmt.Sprint("server", i)}
			if _, err := open().Add("last", d, AddOptions{Overwrite: true}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
