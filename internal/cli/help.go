package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dsh-mcp/internal/cli/terminal"
)

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND...]",
		Short: "Show help for a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, _ := cmd.Root().Find(args)
			return topic.Help()
		},
		Args: func(cmd *cobra.Command, args []string) error {
			topic, rest, _ := cmd.Root().Find(args)
			return noUnknownCommand(topic, rest)
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			topic, _, _ := cmd.Root().Find(args)
			for _, sub := range shownCommands(topic, "*") {
				names = append(names, cobra.CompletionWithDesc(sub.Name(), sub.Short))
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func (a *app) showHelp(cmd *cobra.Command, _ []string) {
	t := a.term
	for line := range strings.SplitSeq(description(cmd), "\n") {
		t.Printf("%s", line)
	}
	a.heading("Usage")
	t.Printf("  %s", usageLine(cmd))

	commands := func(title, groupID string) {
		shown := shownCommands(cmd, groupID)
		if len(shown) > 0 {
			a.heading(title)
		}
		for _, sub := range shown {
			t.Printf("  %-11s %s", terminal.Cyan(sub.Name()), sub.Short)
		}
	}
	for _, g := range cmd.Groups() {
		commands(g.Title, g.ID)
	}
	if cmd.HasParent() {
		commands("Commands", "")
	} else {
		commands("More", "")
	}

	flags := func(title string, set *pflag.FlagSet) {
		if !set.HasAvailableFlags() {
			return
		}
		a.heading(title)
		table := t.Table()
		table.Indent = 2
		for _, f := range describeFlags(set) {
			if strings.HasPrefix(f.spelling, "--") {
				f.spelling = "    " + f.spelling
			}
			table.Row(f.spelling, f.meaning)
		}
		table.Flush()
	}
	flags("Flags", cmd.LocalFlags())
	flags("Global flags", cmd.InheritedFlags())

	if cmd.Annotations[writesLayer] != "" {
		a.showFormatInEffect()
	}
	if cmd.Example != "" {
		a.heading("Examples")
		for _, line := range exampleLines(cmd) {
			t.Printf("  %s", line)
		}
	}
	if cmd.HasAvailableSubCommands() {
		t.Printf("\nRun %s for more about a command.", terminal.Cyan(cmd.CommandPath()+" COMMAND --help"))
	}
}

func description(cmd *cobra.Command) string {
	return strings.ReplaceAll(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\t", "  ")
}

func usageLine(cmd *cobra.Command) string {
	_, arguments, _ := strings.Cut(cmd.Use, " ")
	if arguments == "" && cmd.HasAvailableSubCommands() {
		arguments = "COMMAND"
	}
	return strings.TrimSpace(cmd.CommandPath()+" "+arguments) + " [flags]"
}

// shownCommands lists the commands of one group, or of all for "*".
func shownCommands(cmd *cobra.Command, groupID string) (shown []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden && (groupID == "*" || sub.GroupID == groupID) {
			shown = append(shown, sub)
		}
	}
	return shown
}

func exampleLines(cmd *cobra.Command) (lines []string) {
	for line := range strings.Lines(strings.TrimSpace(cmd.Example)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

type flagHelp struct{ spelling, meaning string }

func describeFlags(set *pflag.FlagSet) (flags []flagHelp) {
	set.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(f)
		spelling := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			spelling = "-" + f.Shorthand + ", " + spelling
		}
		switch f.DefValue {
		case "", "0", "0s", "false", "[]":
		default:
			meaning += " (default " + f.DefValue + ")"
		}
		flags = append(flags, flagHelp{spelling, meaning})
	})
	return flags
}
