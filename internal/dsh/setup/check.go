package setup

import (
	"os"
	"os/exec"
	"slices"

	"dsh-mcp/internal/config/tree"
	"dsh-mcp/internal/manage"
	"dsh-mcp/internal/shell"
	"dsh-mcp/internal/store"
)

// Check finds the faults in DSH's patch files, for doctor.
func Check(home store.Home) (findings []manage.Finding) {
	h := newHost(home)
	old, err := h.oldPlugins("")
	if err != nil {
		return []manage.Finding{{Level: manage.Warning, Code: "dsh-patch-unreadable", Problem: "DSH's plugins cannot be checked: " + err.Error()}}
	}
	for _, plugin := range old {
		findings = append(findings, manage.Finding{
			Level: manage.Fault, Code: "old-plugin", Problem: plugin.String(), Fix: "To take over from it", Command: migrateHint(""),
		})
	}
	for _, profile := range h.reach("") {
		rows, _ := h.rows(profile) // oldPlugins has read them
		for _, r := range rows {
			if r.disabled || r.name != pluginName {
				continue
			}
			f := checkRow(home, r)
			f.Fix, f.Command = "To put it right", shell.Hint("install", "dsh")
			if r.id == profileRowID {
				f.Command = shell.Hint("install", "dsh", "--profile", profile)
			}
			if f.Code != "" && !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func checkRow(home store.Home, r *row) manage.Finding {
	path := home.Path(pluginFile)
	if _, err := os.Stat(path); err != nil {
		return manage.Finding{Level: manage.Fault, Code: "dsh-plugin-missing", Problem: "DSH cannot start, because " + path + " is missing"}
	} else if _, err := exec.LookPath(r.config.Get("command").String()); err != nil && !r.config.Get("command").Is(tree.Tagged) {
		return manage.Finding{Level: manage.Fault, Code: "gateway-moved", Problem: "DSH starts dsh-mcp from a path where it no longer is, in " + r.file}
	} else if !isCurrent(path) {
		return manage.Finding{Level: manage.Warning, Code: "dsh-plugin-stale", Problem: path + " is from another version of dsh-mcp"}
	}
	return manage.Finding{}
}
