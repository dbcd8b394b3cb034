package demo

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type note struct {
	Text string `json:"text"`
}

// ServeNotes is the demo's MCP server on stdio: a notebook held in memory, with a
// read-only tool, a plain one and a destructive one.
func ServeNotes(ctx context.Context) error {
	var mu sync.Mutex
	var notes []string
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)

	mcp.AddTool(server, &mcp.Tool{Name: "read", Description: "Read every note.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			mu.Lock()
			defer mu.Unlock()
			return textResult("notes: " + strings.Join(notes, "; ")), nil, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "append", Description: "Add a note."},
		func(_ context.Context, _ *mcp.CallToolRequest, n note) (*mcp.CallToolResult, any, error) {
			mu.Lock()
			defer mu.Unlock()
			notes = append(notes, n.Text)
			return textResult(fmt.Sprintf("saved as note %d", len(notes))), nil, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "erase", Description: "Erase every note.", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			mu.Lock()
			defer mu.Unlock()
			notes = nil
			return textResult("erased"), nil, nil
		})
	return server.Run(ctx, &mcp.StdioTransport{})
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
