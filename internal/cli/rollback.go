package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/manage"
)

func (a *app) rollbackCommand() *cobra.Command {
	var list, dryRun, yes bool
	cmd := &cobra.Command{
		Use:   "rollback [SNAPSHOT]",
		Short: "Restore an earlier registry",
		Long: `Show what restoring a snapshot of the registry changes, and restore it. SNAPSHOT is
a generation or a file name from --list; the default is the newest that can be
read, and "empty" starts afresh. The replaced file is kept, so a rollback can be
rolled back. Layer files and the values of "secret set" are not in snapshots, and
stay as they are.`,
		Example:    "dsh-mcp rollback\ndsh-mcp rollback --list\ndsh-mcp rollback 41 --dry-run",
		SuggestFor: []string{"undo", "restore"},
		RunE: a.managed(func(_ context.Context, m *manage.Manager, args []string) error {
			if list && len(args) > 0 {
				return manage.Misusef("--list takes no snapshot")
			} else if list {
				return a.listSnapshots(m.RegistrySnapshots())
			}
			r, err := m.PlanRollback(strings.Join(args, ""))
			if err != nil {
				return err
			}
			if !a.json {
				a.showRollback(r)
			}
			if dryRun {
				return a.report(r, func() { a.term.Notef("Nothing was restored.") })
			}
			if !yes && !a.json && a.term.Interactive() {
				if agreed, err := a.term.Confirm("Restore generation %d?", r.Snapshot.Generation); err != nil || !agreed {
					return cmp.Or(err, errors.New("nothing was restored"))
				}
			}
			if err := m.ApplyRollback(r); err != nil {
				return err
			}
			return a.report(r, func() {
				a.term.Successf("Restored generation %d", r.Snapshot.Generation)
				if slices.ContainsFunc(r.Changes, func(c manage.RegistryChange) bool {
					return c.Connector.Name != "" && c.Connector.Scope != connector.ScopeRegistry
				}) {
					a.term.Notef("Only records were restored: rows that were added to or removed from layer files stay so.")
				}
				if r.SetAside != "" {
					a.term.Notef("The replaced file is %s", shortPath(r.SetAside))
				}
			})
		}),
	}
	cmd.Flags().BoolVarP(&list, "list", "l", false, "list the snapshots")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference and restore nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) listSnapshots(snapshots []manage.RegistrySnapshot) error {
	return a.report(map[string]any{"snapshots": snapshots}, func() {
		if len(snapshots) == 0 {
			a.term.Notef("There are no snapshots. One is taken before each change to the registry.")
			return
		}
		table := a.term.Table("GENERATION", "REPLACED", "RECORDS", "SNAPSHOT")
		for _, s := range snapshots {
			var records any = s.Records
			if s.Problem != "" {
				records = terminal.Red("damaged")
			}
			table.Row(s.Generation, s.Taken.Local().Format(time.DateTime), records, s.Name)
		}
		table.Flush()
	})
}

func (a *app) showRollback(r *manage.Rollback) {
	if !r.Snapshot.Taken.IsZero() {
		a.term.Notef("Generation %d was the registry until %s.", r.Snapshot.Generation, r.Snapshot.Taken.Local().Format(time.DateTime))
	}
	if r.Damage != "" {
		a.term.Warnf("the registry cannot be read (%s), so this is all that the snapshot holds; later changes, restrictions too, are lost", r.Damage)
	}
	if len(r.Unconfirmed) > 0 {
		a.term.Notef("User and profile rows that the snapshot has not confirmed may be imports, so they wait for confirm.")
	}
	if len(r.Changes) == 0 {
		a.term.Notef("No record or setting differs.")
		return
	}
	table := a.term.Table("CONNECTOR", "FIELD", "NOW", "RESTORED")
	for _, c := range r.Changes {
		owner := "(setting)"
		if k := c.Connector; k.Name != "" {
			owner = k.Name + " (" + strings.TrimSpace(string(k.Scope)+" "+shortPath(k.Place)) + ")"
		}
		table.Row(owner, c.Field, terminal.Red(cmp.Or(c.Now, "-")), terminal.Green(cmp.Or(c.Restored, "-")))
	}
	table.Flush()
}
