// Package demo walks through the product in a scratch home. Nothing is staged:
// it runs this program's own commands and gateway as child processes, plays the
// agent over MCP, and fails if an outcome is not the one
// that its story tells.
package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"dsh-mcp/internal/hub"
	"dsh-mcp/internal/policy"
	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/shell"
	"dsh-mcp/internal/wire"
)

// Step is a heading, a person's command or an agent's call, with what came of it.
type Step struct {
	Heading string       `json:"heading,omitempty"`
	Command string       `json:"command,omitempty"`
	Call    string       `json:"call,omitempty"`
	Output  string       `json:"output,omitempty"`
	Verdict *hub.Verdict `json:"verdict,omitzero"` // of a call that did not run
}

type action func(ctx context.Context, s *stage) (Step, error)

func story() []action {
	const milk, runs = `{"text":"buy milk"}`, policy.Code("")
	return []action{
		heading("A cloned project defines a server. It does not start until you confirm it."),
		call("append", milk, policy.PendingConfirmation),
		command("confirm", "notes"),

		heading("At first every call waits for your review. The server gets nothing."),
		call("append", milk, policy.ReviewAll),

		heading("Grant one tool, and the very next call runs. Nothing is restarted."),
		command("mode", "notes", "allowlist"),
		command("grant", "notes", "append"),
		call("append", milk, runs),

		heading("Even allow-all does not let a destructive tool run unasked."),
		command("mode", "notes", "allow-all"),
		call("erase", `{}`, policy.Destructive),
		call("read", `{}`, runs),
	}
}

// Run tells the story step by step. serverArgs make this program run ServeNotes.
func Run(ctx context.Context, serverArgs []string, tell func(Step)) error {
	scratch, err := os.MkdirTemp("", "dsh-mcp-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s, err := newStage(scratch, serverArgs)
	if err != nil {
		return err
	}
	if s.agent, err = connect(s.command(ctx, "serve")); err != nil {
		return fmt.Errorf("the gateway did not start: %w", err)
	}
	defer s.agent.close()
	for _, act := range story() {
		step, err := act(ctx, s)
		if err != nil {
			return err
		}
		tell(step)
	}
	return nil
}

// stage is a scratch home with one project in it.
type stage struct {
	program, project string
	environment      []string
	agent            *agent
}

func newStage(home string, serverArgs []string) (*stage, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if home, err = safefile.Physical(home); err != nil {
		return nil, err
	}
	s := &stage{program: program, project: filepath.Join(home, "project")}
	// None of the person's own settings may lead a command out of the scratch home.
	s.environment = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "DSH_") })
	s.environment = append(s.environment, "HOME="+home, "USERPROFILE="+home, "DSH_HOME="+filepath.Join(home, ".dsh"),
		"DSH_MCP_KEYRING=off", "CLAUDE_PROJECT_DIR="+s.project)

	if err := os.MkdirAll(filepath.Join(s.project, ".git"), 0o700); err != nil {
		return nil, err
	}
	config := map[string]any{"mcpServers": map[string]any{"notes": map[string]any{"command": program, "args": serverArgs}}}
	return s, os.WriteFile(filepath.Join(s.project, ".mcp.json"), wire.Marshal(config), 0o600)
}

func (s *stage) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Dir, cmd.Env = s.project, s.environment
	return cmd
}

func heading(text string) action {
	return func(context.Context, *stage) (Step, error) { return Step{Heading: text}, nil }
}

func command(args ...string) action {
	return func(ctx context.Context, s *stage) (Step, error) {
		output, err := s.command(ctx, args...).CombinedOutput()
		if err != nil {
			return Step{}, fmt.Errorf("%s: %w\n%s", shell.Hint(args...), err, output)
		}
		return Step{Command: shell.Hint(args...), Output: string(output)}, nil
	}
}

// call expects the given code, or none if the call should run.
func call(tool, arguments string, expected policy.Code) action {
	return func(_ context.Context, s *stage) (Step, error) {
		name := "notes__" + tool
		result, err := s.agent.request("tools/call", wire.Object{}.With("name", wire.Quote(name)).With("arguments", []byte(arguments)))
		if err != nil {
			return Step{}, fmt.Errorf("%s: %w", name, err)
		}
		step := Step{Call: name + " " + arguments}
		for _, content := range wire.Elements(result.Fields.Get("content")) {
			block, _ := wire.ParseObject(content)
			step.Output += block.Text("text")
		}
		var verdict hub.Verdict
		if result.Error != nil || result.IsToolError() && json.Unmarshal([]byte(step.Output), &verdict) != nil || verdict.Code != expected {
			return Step{}, fmt.Errorf("%s did not end as it should have: %s", name, step.Output)
		}
		if result.IsToolError() {
			step.Output, step.Verdict = "", &verdict
		}
		return step, nil
	}
}
