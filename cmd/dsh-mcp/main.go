// Command dsh-mcp decides which MCP servers an agent can see and what it may
// call on them.
package main

import (
	"os"

	"dsh-mcp/internal/cli"
)

func main() { os.Exit(cli.Main(cli.DshMCP)) }
