package testkit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Initialize does the handshake of revision 2025-11-25, and returns the result.
func (c *Client) Initialize(capabilities string) string {
	c.t.Helper()
	result := c.resultOf(c.Request("initialize",
		`{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`,"clientInfo":{"name":"testkit","version":"1"}}`))
	c.Notify("notifications/initialized", "")
	return string(result)
}

// Tool is one entry of a tool list.
type Tool struct {
	Name, Description string
	Raw               string
}

// Tools returns every page of tools/list.
func (c *Client) Tools() []Tool {
	c.t.Helper()
	var tools []Tool
	for params := ""; ; {
		page := Decode[struct {
			Tools      []jsontext.Value
			NextCursor jsontext.Value
		}](c.t, c.resultOf(c.Request("tools/list", params)))
		for _, raw := range page.Tools {
			tool := Decode[Tool](c.t, raw)
			tool.Raw = string(raw)
			tools = append(tools, tool)
		}
		if page.NextCursor == nil {
			return tools
		}
		params = `{"cursor":` + string(page.NextCursor) + `}`
	}
}

// ToolNames returns the listed names that start with prefix, in order.
func (c *Client) ToolNames(prefix string) []string {
	c.t.Helper()
	var names []string
	for _, tool := range c.Tools() {
		if strings.HasPrefix(tool.Name, prefix) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// ToolResult is the result of a tools/call.
type ToolResult struct {
	Raw     string
	Text    string // of the first content block
	IsError bool
}

// Verdict is what the gateway answers in place of a call that it did not run.
type Verdict struct {
	Status, Code, Connector, Tool, Request, Reason, Hint string
}

// BeginCall sends a tools/call and returns its id, for Result or Cancel.
func (c *Client) BeginCall(tool, arguments string) string {
	c.t.Helper()
	return c.Begin("tools/call", fmt.Sprintf(`{"name":%s,"arguments":%s}`, JSON(c.t, tool), cmp.Or(arguments, "{}")))
}

// Result waits for the result of a call. A JSON-RPC error ends the test.
func (c *Client) Result(id string) ToolResult {
	c.t.Helper()
	raw := c.resultOf(c.Response(id))
	fields := Decode[struct {
		Content []struct{ Text string }
		IsError bool
	}](c.t, raw)
	result := ToolResult{Raw: string(raw), IsError: fields.IsError}
	if len(fields.Content) > 0 {
		result.Text = fields.Content[0].Text
	}
	return result
}

// Call calls a tool and waits for its result.
func (c *Client) Call(tool, arguments string) ToolResult {
	c.t.Helper()
	return c.Result(c.BeginCall(tool, arguments))
}

// MustCall returns the text of a call that must succeed.
func (c *Client) MustCall(tool, arguments string) string {
	c.t.Helper()
	result := c.Call(tool, arguments)
	if result.IsError {
		c.t.Fatalf("%s failed: %.2000s", tool, result.Raw)
	}
	return result.Text
}

// MustStop makes a call that the gateway must hold or refuse with this code.
func (c *Client) MustStop(tool, arguments, code string) Verdict {
	c.t.Helper()
	result := c.Call(tool, arguments)
	if !result.IsError {
		c.t.Fatalf("%s ran, want %s: %.2000s", tool, code, result.Raw)
	}
	verdict := Decode[Verdict](c.t, result.Text)
	if verdict.Code != code {
		c.t.Fatalf("%s was not stopped with %s: %s", tool, code, result.Text)
	}
	return verdict
}

func (c *Client) resultOf(response Message) jsontext.Value {
	c.t.Helper()
	if response.Result == nil {
		c.t.Fatalf("want a result, got %.2000s", response)
	}
	return response.Result
}
