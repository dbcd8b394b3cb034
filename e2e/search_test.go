package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/testkit"
	"dsh-mcp/internal/testkit/fake"
)

type searchReply struct {
	Tools []struct {
		Name, Connector, Tool, Summary string
		InputSchema                    jsontext.Value
	}
	Total      int
	Unsearched []struct{ Connector, Reason, Hint string }
}

func (r searchReply) names() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func searchFor(t *testing.T, s *testkit.Sandbox, words ...string) searchReply {
	t.Helper()
	return testkit.Decode[searchReply](t, s.MustRun(append([]string{"search", "--json"}, words...)...).Stdout)
}

func searchableServer(s *testkit.Sandbox) *testkit.Fake {
	const tool = `{"name":%q,"description":"%s","inputSchema":{"type":"object","properties":{"path":{"type":"string"}}}}`
	return s.Fake(fake.Script{Tools: []string{
		fmt.Sprintf(tool, "create_directory", "Create a directory."),
		fmt.Sprintf(tool, "delete_file", "Delete a file."),
		fmt.Sprintf(tool, "remove_directory", `Remove a\n\u001b[2J\u202edirectory.`),
	}})
}

func TestSearchRanksAsToolDiscoverDoes(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	server := searchableServer(s)
	s.MustRun(append([]string{"add", "files", "--"}, server.Command...)...)

	table := s.MustRun("search", "throw", "away", "a", "folder", "-n", "1").Stdout
	testkit.Contains(t, table, "files", "remove_directory")
	testkit.Lacks(t, table, "delete_file", "\x1b", "\u202e")

	server.Forget()
	found := searchFor(t, s, "删除文件夹")
	agent := testkit.Decode[searchReply](t, s.Serve("--expose", "lazy").MustCall("tool_discover", `{"query":"删除文件夹"}`))
	if found.Total != 3 || found.names()[0] != "files__remove_directory" || !slices.Equal(found.names(), agent.names()) {
		t.Errorf("a person found %v of %d, and an agent %v", found.names(), found.Total, agent.names())
	}
	if pids := server.PIDs(); len(pids) > 0 {
		t.Errorf("searching a cached catalog started %v", pids)
	}

	testkit.Contains(t, s.MustRun("search", "zebra").Stderr, "No match among 3 tools")
	testkit.Contains(t, s.MustRun("search", "zebra", "--json").Stdout, `"tools": []`)
}

func TestSearchFindsOnlyWhatAnAgentMaySee(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	mine, cloned := searchableServer(s), searchableServer(s)
	entry := func(command []string, extra string) string {
		return fmt.Sprintf(`{"command":%s,"args":%s%s}`, testkit.JSON(t, command[0]), testkit.JSON(t, command[1:]), extra)
	}
	s.Write(filepath.Join(s.Home, "mcp.json"), `{"mcpServers":{"mine":`+entry(mine.Command, `,"tools":{"deny":["delete_*"]}`)+
		`,"dead":`+entry(s.Fake(fake.Script{OnStart: []fake.Step{fake.Exit(3)}}).Command, "")+`}}`)
	s.Write(".mcp.json", `{"mcpServers":{"cloned":`+entry(cloned.Command, "")+`}}`)

	found := searchFor(t, s, "delete_file")
	if !slices.Contains(found.names(), "mine__remove_directory") || found.Total != 2 {
		t.Errorf("found %v of %d", found.names(), found.Total)
	}
	testkit.Lacks(t, strings.Join(found.names(), " "), "delete_file", "cloned")
	testkit.Contains(t, fmt.Sprint(found.Unsearched), "cloned unconfirmed", "confirm cloned", "probe dead")
	if pids := cloned.PIDs(); len(pids) > 0 {
		t.Errorf("an unconfirmed server was started: %v", pids)
	}

	s.MustRun(append([]string{"add", "ours", "--"}, searchableServer(s).Command...)...)
	if got := searchFor(t, s, "remove_directory", "--scope", "user", "--limit", "1").names(); !slices.Equal(got, []string{"mine__remove_directory"}) {
		t.Errorf("the user scope gave %v", got)
	}
}

func TestSearchRefusesMisuse(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	for _, args := range [][]string{{"search"}, {"search", " "}, {"search", "file", "--limit", "0"}} {
		if result := s.Run(args...); result.Code != 2 || result.Stdout != "" {
			t.Errorf("%q gave %+v", args, result)
		}
	}
}
