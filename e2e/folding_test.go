package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

type discovery struct {
	Tools []struct {
		Name, Connector, Tool, Summary string
		InputSchema                    map[string]any
	}
}

// manyServers confirms count servers of 50 tools each, and returns the log of their starts.
func manyServers(t *testing.T, count int) (s *testkit.Sandbox, starts string) {
	t.Helper()
	s = testkit.New(t)
	starts = filepath.Join(s.Dir, "starts")
	entries := entryFields{}
	for i := range count {
		command := s.BenchServer("-tools", "43", "-seed", strconv.Itoa(i), "-spawn-log", starts)
		entries[fmt.Sprintf("server%02d", i)] = entryFields{"command": command[0], "args": command[1:]}
	}
	s.Write(".mcp.json", testkit.JSON(t, entryFields{"mcpServers": entries}))
	s.MustRun("confirm", "--all", "--allow", "read-only")
	testkit.Check(t, os.Remove(starts))
	return s, starts
}

func TestThousandToolsCostLittleAndStartNothing(t *testing.T) {
	t.Parallel()
	s, starts := manyServers(t, 20)

	lazy := s.Serve("--expose", "lazy")
	list := lazy.Request("tools/list", "").Line
	if len(list) > 3000 || len(lazy.Tools()) != 5 {
		t.Errorf("the lazy list has %d bytes: %s", len(list), list)
	}
	testkit.Contains(t, list, "server00", "server19")
	if got := len(s.Serve("--expose", "eager").Tools()); got != 1005 {
		t.Errorf("the eager list has %d tools", got)
	}
	auto := s.Serve()
	size := 0
	for _, tool := range auto.Tools() {
		schema := testkit.Decode[struct{ InputSchema jsontext.Value }](t, tool.Raw).InputSchema
		size += len(tool.Name) + len(tool.Description) + len(schema)
	}
	if size > 48<<10 || len(auto.Tools()) < 55 {
		t.Errorf("auto lists %d tools in %d bytes", len(auto.Tools()), size)
	}

	reply := lazy.Call("tool_discover", `{"query":"server07 return text unchanged"}`)
	top := testkit.Decode[discovery](t, reply.Text).Tools[0]
	if len(reply.Raw) >= 4000 || top.Name != "server07__echo" || top.InputSchema == nil {
		t.Fatalf("got %d bytes: %s", len(reply.Raw), reply.Text)
	}
	testkit.Contains(t, lazy.MustCall("tool_activate", `{"tool":"server07__blob"}`), `"inputSchema"`, "Size in bytes")
	testkit.Contains(t, lazy.MustCall("mcp_bridge_list_tools", `{"connector":"server07"}`), `"wouldRun":true`, `"code":"destructive"`)
	if started := s.Lines(starts); len(started) > 0 {
		t.Errorf("%d servers were started with no call made", len(started))
	}

	bridged := `{"connector":"` + top.Connector + `","tool":"%s","arguments":%s}`
	if got := lazy.MustCall("mcp_bridge_call", fmt.Sprintf(bridged, top.Tool, `{"text":"ran"}`)); got != "ran" || len(s.Lines(starts)) != 1 {
		t.Errorf("got %q from %d servers", got, len(s.Lines(starts)))
	}
	testkit.Contains(t, lazy.Call("mcp_bridge_call", fmt.Sprintf(bridged, "blob", `{"bytes":"many"}`)).Raw, "inputSchema", "Size in bytes")
	testkit.Lacks(t, lazy.Call("mcp_bridge_call", fmt.Sprintf(bridged, "env", `{"name":"UNSET"}`)).Raw, "inputSchema")
	lazy.MustStop("mcp_bridge_call", fmt.Sprintf(bridged, "wipe", "{}"), "destructive")
	lazy.MustStop("server07__write_marker", "{}", "no-grant")

	// What was used is listed in the next session, and this one's list stands still.
	before := auto.ToolNames("")
	lazy.Close()
	if !slices.Equal(before, auto.ToolNames("")) || len(s.Serve().ToolNames("server07__")) != 50 {
		t.Error("use must change the next session's folding, and no other")
	}
}

func TestDeniedToolIsNeverFound(t *testing.T) {
	t.Parallel()
	s, _ := manyServers(t, 1)
	c := s.Serve("--expose", "lazy")
	testkit.Contains(t, c.MustCall("tool_discover", `{"query":"sleep"}`), "server00__sleep")
	s.MustRun("deny", "server00", "sleep")
	for tool, arguments := range map[string]string{"tool_discover": `{"query":"sleep"}`, "mcp_bridge_list_tools": `{"connector":"server00"}`} {
		testkit.Lacks(t, c.MustCall(tool, arguments), "sleep")
	}
	if got := c.Call("tool_activate", `{"tool":"server00__sleep"}`); !got.IsError {
		t.Errorf("got %s", got.Text)
	}
}

func TestEntrysOwnModeBeatsTheSetting(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]int{"eager": 1, "lazy": 0} {
		s, _ := allowedFake(t, fake.Script{Tools: fakeTools("a")}, entryFields{"mode": mode})
		for _, expose := range []string{"eager", "lazy", "auto"} {
			if got := s.Serve("--expose", expose).ToolNames("fake__"); len(got) != want {
				t.Errorf("mode %s under %s lists %v", mode, expose, got)
			}
		}
	}
}

func TestHugeSchemaIsOutlinedForTheTopHit(t *testing.T) {
	t.Parallel()
	schema := `{"type":"object","required":["path"],"properties":{"path":{"type":"string","description":"` + strings.Repeat("long ", 2000) + `"}}}`
	c, _ := servedFake(t, fake.Script{Tools: []string{`{"name":"render","inputSchema":` + schema + `}`}})
	reply := c.Call("tool_discover", `{"query":"render"}`)
	testkit.Contains(t, reply.Text, `"inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}`)
}

func TestDamagedOrStaleCacheIsRebuilt(t *testing.T) {
	t.Parallel()
	s, f := allowedFake(t, fake.Script{Tools: fakeTools("old")}, nil)
	cached, _ := filepath.Glob(filepath.Join(s.Home, "mcp-registry", "cache", "*.tools"))
	s.Write(cached[0], strings.ReplaceAll(s.Read(cached[0]), "old", "bad"))
	c := s.Serve()
	if got := fmt.Sprint(c.ToolNames("fake__")); got != "[fake__old]" {
		t.Errorf("after damage: got %s", got)
	}
	c.Close()

	f.Rescript(fake.Script{Tools: fakeTools("new")})
	longAgo := time.Now().AddDate(0, 0, -2)
	testkit.Check(t, os.Chtimes(cached[0], longAgo, longAgo))
	c = s.Serve()
	testkit.Eventually(t, "the stale catalog to be refreshed", func() bool { return fmt.Sprint(c.ToolNames("fake__")) == "[fake__new]" })
}
