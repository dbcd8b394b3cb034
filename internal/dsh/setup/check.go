package setup

import (
	"os"
	"os/exec"
	"slices"

	"dsh-mcp/internal/shell"
	"dsh-mcp/internal/store"
)

// Problem is something wrong with how DSH is set up.
type Problem struct {
	Text string
	Fix  string // a command line, if one would do it
}

// Check looks at DSH's patch files, and reports whether the plugin is on in any profile.
func Check(home store.Home) (installed bool, problems []Problem) {
	h := newHost(home)
	old, err := h.oldPlugins("")
	if err != nil {
		return false, []Problem{{Text: "DSH may not start: " + err.Error()}}
	}
	for _, plugin := range old {
		problems = append(problems, Problem{plugin.String(), migrateHint("")})
	}
	for _, profile := range h.reach("") {
		rows, _ := h.rows(profile) // oldPlugins has read them
		for _, r := range rows {
			if r.disabled || r.name != pluginName && r.name != packageName {
				continue
			}
			installed = true
			problem := Problem{rowProblem(home, r), shell.Hint("install", "dsh")}
			if r.id == profileRowID {
				problem.Fix = shell.Hint("install", "dsh", "--profile", profile)
			}
			if problem.Text != "" && !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
	}
	return installed, problems
}

func rowProblem(home store.Home, r *row) string {
	if r.name == packageName {
		return "" // the package carries its own plugin and program
	}
	path := home.Path(pluginFile)
	if _, err := os.Stat(path); err != nil {
		return "DSH cannot start, because " + path + " is missing"
	} else if !isCurrent(path) {
		return path + " is from another version of dsh-mcp"
	} else if _, err := exec.LookPath(r.config.Get("command").String()); err != nil {
		return "the program that " + r.file + " names for the plugin is gone"
	}
	return ""
}
