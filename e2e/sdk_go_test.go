package e2e

import (
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsh-mcp/internal/testkit"
)

func TestGoClientWorksInEveryRevision(t *testing.T) {
	t.Parallel()
	s := testkit.New(t)
	s.Add("bench", "read-only", s.BenchServer("-marker", s.Path("marker"))...)

	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			session, err := mcp.NewClient(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil).Connect(t.Context(),
				&mcp.CommandTransport{Command: s.Command(testkit.DshMCP.Path(t), "serve")},
				&mcp.ClientSessionOptions{ProtocolVersion: revision})
			testkit.Check(t, err)
			defer session.Close()
			if agreed := session.InitializeResult().ProtocolVersion; agreed != revision {
				t.Errorf("agreed on %s", agreed)
			}

			var names []string
			for tool, err := range session.Tools(t.Context(), nil) {
				testkit.Check(t, err)
				names = append(names, tool.Name)
			}
			for tool, want := range map[string]string{"bench__echo": "hello", "bench__write_marker": `"status":"needs_review"`} {
				if !slices.Contains(names, tool) {
					t.Errorf("%s is not among %q", tool, names)
				}
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: entryFields{"text": "hello"}})
				testkit.Check(t, err)
				testkit.Contains(t, result.Content[0].(*mcp.TextContent).Text, want)
			}
		})
	}
	if testkit.Exists(s.Path("marker")) {
		t.Error("a held call ran")
	}
}
