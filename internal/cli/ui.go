package cli

import (
	"github.com/spf13/cobra"

	"dsh-mcp/internal/ui"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Show the dashboard in a browser",
		Long: `Serve the dashboard on this machine until interrupted, and print its link.

The link holds a token that lets its reader do all that you can. No browser is
started for you, since its command line would show the token to other programs.`,
		Example:    "dsh-mcp ui\ndsh-mcp ui --port 7420",
		SuggestFor: []string{"dashboard", "web", "panel", "gui"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			dashboard, err := ui.Listen(a.managerOptions(), port)
			if err != nil {
				return err
			}
			defer dashboard.Close()
			err = a.report(map[string]string{"url": dashboard.Link()}, func() {
				a.term.Notef("Open this link, and keep it to yourself. Ctrl-C ends the dashboard.")
				a.term.Printf("%s", dashboard.Link())
			})
			if err != nil {
				return err
			}
			return dashboard.Serve(cmd.Context())
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "`port` on 127.0.0.1 (default: any free one)")
	return cmd
}
