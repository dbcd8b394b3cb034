package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/manage"
	"dsh-mcp/internal/store/secrets"
)

func (a *app) secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secret",
		Aliases: []string{"secrets"},
		Short:   "Keep a connector's credentials encrypted",
		Example: "dsh-mcp secret set github GITHUB_TOKEN\ndsh-mcp secret list",
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "set NAME VAR",
		Short: "Store the value of ${VAR} for one connector",
		Long: `Store the value of ${VAR} for one connector. It comes before the environment, and
no other connector can read it. The value is asked for without being shown, or
read from stdin, less a final line break. It is never an argument, which other
processes and the shell's history would see.`,
		Example:           "dsh-mcp secret set github GITHUB_TOKEN\ngh auth token | dsh-mcp secret set github GITHUB_TOKEN",
		ValidArgsFunction: byPosition(a.completeConnectors, nil),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 {
				return manage.Misusef("the value is not an argument, where others could see it; leave it out to be asked, or pipe it in")
			}
			return argumentsOf(cmd, args)
		},
		RunE: a.managed(a.setSecret),
	}, &cobra.Command{
		Use:               "list [NAME]",
		Aliases:           []string{"ls"},
		Short:             "Name what is stored, without values",
		Example:           "dsh-mcp secret list",
		ValidArgsFunction: byPosition(a.completeConnectors, nil),
		RunE:              a.managed(a.listSecrets),
	}, &cobra.Command{
		Use:     "remove NAME [VAR...]",
		Aliases: []string{"rm"},
		Short:   "Delete some or all of a connector's secrets",
		Long: `Delete some of a connector's secrets, named as "secret list" shows them, or with
no VAR all of them and its sign-in. No rollback brings them back. It also works
for a registry connector that was removed, whose values snapshots keep alive.`,
		Example:           "dsh-mcp secret remove github GITHUB_TOKEN",
		ValidArgsFunction: byPosition(a.completeConnectors, nil),
		RunE:              a.managed(a.removeSecrets),
	})
	return cmd
}

func (a *app) setSecret(_ context.Context, m *manage.Manager, args []string) error {
	name, variable := args[0], args[1]
	if _, err := m.CheckSecret(name, variable); err != nil {
		return err
	}
	value, err := a.readSecret(variable)
	if err != nil {
		return err
	}
	stored, err := m.SetSecret(name, variable, value)
	if err != nil {
		return err
	}
	return a.report(stored, func() {
		a.term.Successf("Stored %s for %s", variable, terminal.Bold(name))
		if stored.Unused {
			a.term.Warnf("its definition has no ${%s}, so the value is not used yet", variable)
		}
		if stored.Key == secrets.InFile {
			a.term.Notef("No OS keyring is in use: the key is in %s, which only you can read.", shortPath(secrets.Open(m.Home).KeyPath()))
		}
	})
}

func (a *app) readSecret(variable string) (string, error) {
	if a.term.InputIsTerminal() {
		return a.term.Secret("Value of %s:", variable)
	}
	input, err := a.term.ReadInput(secrets.MaxValueSize)
	if err != nil {
		return "", err
	}
	input, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), input)
	return strings.TrimRight(string(input), "\r\n"), err
}

func (a *app) listSecrets(_ context.Context, m *manage.Manager, args []string) error {
	list, err := m.Secrets(strings.Join(args, ""))
	if err != nil {
		return err
	}
	return a.report(map[string]any{"secrets": list}, func() {
		if len(list) == 0 {
			a.term.Notef("No secrets are stored.")
			return
		}
		table := a.term.Table("CONNECTOR", "SECRET", "KIND", "SCOPE")
		for _, s := range list {
			table.Row(s.Connector, s.Name, s.Kind, strings.TrimSpace(string(s.Scope)+" "+shortPath(s.Place)))
		}
		table.Flush()
	})
}

func (a *app) removeSecrets(_ context.Context, m *manage.Manager, args []string) error {
	removed, err := m.RemoveSecrets(args[0], args[1:]...)
	if err != nil {
		return err
	}
	return a.report(map[string]any{"removed": removed}, func() {
		if len(removed) == 0 {
			a.term.Notef("%s had no secrets.", terminal.Bold(args[0]))
		}
		for _, s := range removed {
			a.term.Successf("Removed the %s of %s", strings.TrimSpace(string(s.Kind)+" "+s.Name), terminal.Bold(s.Connector))
		}
	})
}
