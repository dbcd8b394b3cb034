package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/manage"
)

func (a *app) approveCommand() *cobra.Command {
	var period time.Duration
	cmd := &cobra.Command{
		Use:   "approve REQUEST|NAME [GLOB...]",
		Short: "Let a held call run once, or some tools run for a while",
		Long: `Let a held call run once, or some tools run for a while.

  approve REQUEST              that exact call, once, if the agent repeats it within 10 minutes
  approve REQUEST --for 1h     that tool with any arguments, in the project that asked
  approve NAME GLOB --for 2h   the tools that match now, in this project

An approval covers destructive tools too. It ends if the connector or the tool changes, or with revoke.`,
		Example:           "dsh-mcp approve k7m2xq\ndsh-mcp approve playwright 'browser_*' --for 2h",
		ValidArgsFunction: byPosition(a.completeConnectors, a.completeTools),
	}
	cmd.RunE = a.managed(func(ctx context.Context, m *manage.Manager, args []string) error {
		timed, oneWord := cmd.Flags().Changed("for"), len(args) == 1
		if !timed && !oneWord {
			return manage.Misusef("to approve a connector's tools, say for how long, such as --for 2h")
		}
		defer a.term.Progress("Listing tools")()
		switch {
		case !timed:
			return a.approveOnce(ctx, m, args[0])
		case !oneWord:
			return a.reportApproval(m.ApproveFor(ctx, args[0], args[1:], period))
		case m.Snapshot().Lookup(args[0]) != nil:
			return manage.Misusef("name the tools to approve, or '*' for all of them")
		}
		return a.reportApproval(m.ApproveRequestFor(ctx, args[0], period))
	})
	cmd.Flags().DurationVar(&period, "for", 0, "how long the approval lasts, 8h at most")
	return cmd
}

func (a *app) approveOnce(ctx context.Context, m *manage.Manager, id string) error {
	r, err := m.Approve(ctx, id)
	if err != nil {
		return err
	}
	return a.report(map[string]any{"approved": r}, func() {
		a.term.Successf("Approved one call of %s on %s. Have the agent repeat it within 10 minutes.", terminal.Bold(r.Tool), r.Connector)
	})
}

func (a *app) reportApproval(approval *manage.TimedApproval, err error) error {
	if err != nil {
		return err
	}
	return a.report(approval, func() {
		a.term.Successf("%s: approved %s until %s, in %s", terminal.Bold(approval.Connector), someOf(approval.Tools),
			approval.Until.Local().Format("15:04"), cmp.Or(approval.Project, "sessions with no project"))
		if len(approval.Destructive) > 0 {
			a.term.Notef("  %s %s", terminal.Red("destructive:"), someOf(approval.Destructive))
		}
		a.term.Hint("To end it sooner", approval.Revoke)
		a.showNotices(approval.Notices...)
	})
}

func (a *app) rejectCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "reject [REQUEST...]",
		Short:   "Drop held calls",
		Long:    "Drop held calls, and their arguments with them. The agent may ask again; deny stops a tool for good.",
		Example: "dsh-mcp reject k7m2xq\ndsh-mcp reject --all",
		RunE: a.managed(func(_ context.Context, m *manage.Manager, ids []string) error {
			if all == (len(ids) > 0) {
				return manage.Misusef("give requests or --all")
			}
			return a.reject(m, ids...)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "drop every waiting call")
	return cmd
}

// reject drops the given requests, or all of them if there are none.
func (a *app) reject(m *manage.Manager, ids ...string) error {
	rejected, err := m.Reject(ids...)
	return cmp.Or(a.report(map[string]any{"rejected": rejected}, func() {
		for _, r := range rejected {
			a.term.Successf("Rejected the call of %s on %s.", terminal.Bold(r.Tool), r.Connector)
		}
		if len(rejected) == 0 && err == nil {
			a.term.Notef("No call is waiting.")
		}
	}), err)
}
