package cli

import (
	"context"

	"github.com/spf13/cobra"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/manage"
)

// openManager applies the global flags. The caller closes the result.
func (a *app) openManager() (*manage.Manager, error) { return manage.Open(a.managerOptions()) }

func (a *app) managerOptions() manage.Options {
	return manage.Options{
		Dir: a.project, Profile: a.profile, Scope: connector.Scope(a.scope), DefaultScope: a.program.DefaultScope,
		Warn: func(err error) { a.term.Warnf("%s", err) },
	}
}

// managed makes a command's RunE from a function that needs a manager.
func (a *app) managed(run func(ctx context.Context, m *manage.Manager, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		m, err := a.openManager()
		if err != nil {
			return err
		}
		defer m.Close()
		return run(cmd.Context(), m, args)
	}
}
