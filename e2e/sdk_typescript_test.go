//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"dsh-mcp/internal/testkit"
)

func TestTypeScriptClientUsesRealServers(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	notes := s.Write("notes.txt", "the first draft")
	memory := s.Write("memory.jsonl", `{"type":"entity","name":"Tea","entityType":"drink","observations":["is served hot"]}`)
	s.Add("files", "read-only", testkit.NPMCommand(t, "mcp-server-filesystem", s.Project)...)
	s.Add("everything", "read-only", testkit.NPMCommand(t, "mcp-server-everything")...)
	writeEntry(t, s, "memory", testkit.NPMCommand(t, "mcp-server-memory"), entryFields{"env": entryFields{"MEMORY_FILE_PATH": memory}})
	s.MustRun("confirm", "memory", "--allow", "read-only")

	calls := []struct {
		Name      string      `json:"name"`
		Arguments entryFields `json:"arguments"`
		want      string
		held      bool
	}{
		{"files__read_text_file", entryFields{"path": notes}, "the first draft", false},
		{"memory__read_graph", nil, "is served hot", false},
		{"everything__echo", entryFields{"message": "你好"}, "你好", false},
		{"everything__get-sum", entryFields{"a": 19, "b": 23}, "42", false},
		{"files__write_file", entryFields{"path": notes, "content": "overwritten"}, `"status":"needs_review"`, true},
		{"memory__create_entities", entryFields{"entities": []any{}}, `"code":"no-grant"`, true},
	}
	client := s.Command(testkit.Node(t), testkit.Root("e2e", "clients", "typescript-sdk.mjs"),
		testkit.JSON(t, calls), testkit.DshMCP.Path(t), "serve")
	got := testkit.Decode[struct {
		Tools   []string
		Results []struct {
			Content []struct{ Text string }
			IsError bool
		}
	}](t, s.MustExec(client).Stdout)

	for i, call := range calls {
		if !slices.Contains(got.Tools, call.Name) {
			t.Errorf("%s is not among %q", call.Name, got.Tools)
		}
		if got.Results[i].IsError != call.held {
			t.Errorf("%s: %+v", call.Name, got.Results[i])
		}
		testkit.Contains(t, got.Results[i].Content[0].Text, call.want)
	}
	if content := s.Read(notes); content != "the first draft" {
		t.Errorf("the held call changed the file to %q", content)
	}
}
