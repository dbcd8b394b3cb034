package manage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dsh-mcp/internal/config"
	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/store/registry"
)

// FormatVariable names the format to write when no flag does.
const FormatVariable = "DSH_MCP_CLI_FORMAT"

// Target is the layer that new connectors are written to.
type Target struct {
	Scope  connector.Scope
	Source connector.Source
	File   string
	Format config.Format // empty for the registry
}

// Target picks the layer in the manager's scope. Its format is the one given,
// else that of DSH_MCP_CLI_FORMAT, else that of the file that exists, else yml.
func (m *Manager) Target(format config.Format) (Target, error) {
	return m.targetIn(m.Scope(), format)
}

func (m *Manager) targetIn(scope connector.Scope, format config.Format) (Target, error) {
	if scope == connector.ScopeRegistry {
		return Target{Scope: scope, Source: connector.SourceRegistry, File: registry.Path(m.Home)}, nil
	}
	if err := m.checkScope(scope); err != nil {
		return Target{}, err
	}
	var targets, existing []Target
	for _, layer := range m.Place.Files(m.Home) {
		if layer.Scope != scope || layer.Source == connector.SourceMCPJSON {
			continue
		}
		target := Target{scope, layer.Source, layer.File, formatOf(layer.File)}
		targets = append(targets, target)
		if _, err := os.Lstat(layer.File); err == nil {
			existing = append(existing, target)
		}
	}
	if len(targets) == 0 {
		return Target{}, errors.New("this project's .dsh folder is DSH's home, so its files are the user layer; add --scope user")
	}
	if format == "" {
		format = config.Format(strings.ToLower(os.Getenv(FormatVariable)))
	}
	switch {
	case format != "":
		for _, target := range targets {
			if target.Format == format {
				return target, nil
			}
		}
		return Target{}, Misusef("%s must be yml or json", FormatVariable)
	case len(existing) > 1:
		return Target{}, Misusef("%s has both mcp.yml and mcp.json; choose one with --format yml or --format json", filepath.Dir(existing[0].File))
	case len(existing) == 1:
		return existing[0], nil
	}
	return targets[0], nil
}

func formatOf(file string) config.Format {
	return config.Format(strings.TrimPrefix(filepath.Ext(file), "."))
}

// checkScope says why the scope has no files at this place.
func (m *Manager) checkScope(scope connector.Scope) error {
	if scope == connector.ScopeProject && m.Place.Root == "" {
		return fmt.Errorf("%s is not a project; go to a project's folder, or add --scope user for all of them", m.Place.Dir)
	}
	if scope != connector.ScopeProfile {
		return nil
	}
	folder, known := layers.ProfilesFolder(m.Home), "there are none yet"
	if profiles := m.Profiles(); len(profiles) > 0 {
		known = "the profiles are " + strings.Join(profiles, ", ")
	}
	if m.Place.Profile == "" {
		return Misusef("--scope profile needs --profile NAME; %s", known)
	}
	if _, err := os.Stat(filepath.Join(folder, m.Place.Profile)); err != nil {
		return fmt.Errorf("%s has no profile %q; %s", folder, m.Place.Profile, known)
	}
	return nil
}

// Profiles names DSH's profiles.
func (m *Manager) Profiles() (names []string) {
	entries, _ := os.ReadDir(layers.ProfilesFolder(m.Home)) // no folder, no profiles
	for _, entry := range entries {
		if !entry.Type().IsRegular() && layers.IsProfileName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}
