// Package cli is the command line. A command parses its words, calls manage and
// shows the result through terminal; it returns errors, and exit.go turns them
// into messages and exit statuses.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/connector"
)

// Program is one of the names under which we are installed.
type Program struct {
	Name         string
	DefaultScope connector.Scope
}

// The programs differ only in where they put a connector unless told.
var (
	DshMCP = Program{"dsh-mcp", connector.ScopeProject}
	McpReg = Program{"mcp-reg", connector.ScopeRegistry}
)

// app is what every command shares.
type app struct {
	program Program
	term    *terminal.Terminal

	json    bool
	profile string
	project string
	scope   scopeFlag

	started bool // cobra accepted the command line
}

// Main runs the process's command line and returns its exit status.
func Main(program Program) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := &app{program: program, term: terminal.New(ctx, os.Stdin, os.Stdout, os.Stderr)}
	cmd, err := a.rootCommand().ExecuteContextC(ctx)
	return a.exit(cmd, err)
}

// report prints data as JSON under --json, and otherwise calls show.
func (a *app) report(data any, show func()) error {
	if a.json {
		return a.term.JSON(data)
	}
	show()
	return nil
}
