package cli

import (
	"context"

	"github.com/spf13/cobra"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/manage"
)

func (a *app) exportCommand() *cobra.Command {
	var withSecrets bool
	cmd := &cobra.Command{
		Use:   "export [NAME...]",
		Short: "Print connectors as mcpServers JSON",
		Long: `Prints the connectors in effect, or those of one --scope, with their filters and
timeouts but no modes or grants. Values are masked unless --secrets is given.`,
		Example: `dsh-mcp export
dsh-mcp export --scope user --secrets > servers.json`,
		ValidArgsFunction: a.completeConnectors,
		RunE: a.managed(func(_ context.Context, m *manage.Manager, names []string) error {
			export, err := m.Export(names, withSecrets)
			if err != nil {
				return err
			}
			_, err = a.term.Write(terminal.VisibleJSON(export.JSON))
			for _, note := range export.Notes {
				a.term.Warnf("%s", note)
			}
			if export.Masked {
				a.term.Notef("Values are masked, so this cannot be imported; --secrets gives the real ones.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&withSecrets, "secrets", false, "print every value, stored credentials included")
	return cmd
}
