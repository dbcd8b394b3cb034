// Command mcp-reg is dsh-mcp with the registry as its default scope.
package main

import (
	"os"

	"dsh-mcp/internal/cli"
)

func main() { os.Exit(cli.Main(cli.McpReg)) }
