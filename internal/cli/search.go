package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/manage"
)

func (a *app) searchCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "search QUERY...",
		Short: "Find a tool by what it does",
		Long: `Find a tool by what it does, in English or Chinese. The ranking is the one that
an agent gets from tool_discover, so denied tools and the tools of unconfirmed
or disabled connectors are not found. A server is started only if its tools are
not cached.`,
		Example:    "dsh-mcp search throw away a folder\ndsh-mcp search 查看提交历史 --limit 3 --json",
		SuggestFor: []string{"find", "discover"},
		RunE: a.managed(func(ctx context.Context, m *manage.Manager, words []string) error {
			stop := a.term.Progress("Searching")
			result, err := m.Search(ctx, strings.Join(words, " "), limit)
			stop()
			if err != nil {
				return err
			}
			err = a.report(result, func() { a.showSearch(result) })
			for _, problem := range result.Problems {
				a.term.Warnf("%s", terminal.Lines(problem, 2))
			}
			return err
		}),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 10, "show at most `N` tools")
	return cmd
}

func (a *app) showSearch(result *manage.SearchResult) {
	switch {
	case len(result.Tools) > 0:
		table := a.term.Table("CONNECTOR", "TOOL", "SUMMARY")
		table.Clip = true
		for _, tool := range result.Tools {
			table.Row(tool.Connector, terminal.Bold(tool.Tool), tool.Summary)
		}
		table.Flush()
	case result.Total > 0:
		a.term.Notef("No match among %s. Try other words.", terminal.Count(result.Total, "tool"))
	case len(result.Unsearched) == 0:
		a.term.Notef("There are no tools to search.")
	}
	if len(result.Unsearched) == 0 {
		return
	}
	const mostShown = 5
	a.term.Notef("Not searched:")
	table := a.term.NoteTable()
	table.Indent = 2
	for _, c := range result.Unsearched[:min(mostShown, len(result.Unsearched))] {
		table.Row(c.Connector, c.Reason, terminal.Cyan(c.Hint))
	}
	table.Flush()
	if more := len(result.Unsearched) - mostShown; more > 0 {
		a.term.Notef("  and %d more, which --json lists", more)
	}
}
