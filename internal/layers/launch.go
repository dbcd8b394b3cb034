package layers

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store/registry"
)

// Launch turns c into what opens a connection: unsealed, expanded and checked.
// It does not ask whether c is confirmed. A variable with no value gives a
// *connector.UnsetError.
func (l *Loader) Launch(s *Snapshot, c *connector.Connector) (*connector.Launch, error) {
	if c.Invalid != nil {
		return nil, c.Invalid
	}
	written, err := registry.Unseal(l.home, c.Key, c.Definition)
	if err != nil {
		return nil, err
	}
	launch := &connector.Launch{Key: c.Key}
	if launch.Definition, launch.Secrets, err = l.expand(s, c.Key, written); err != nil {
		return nil, err
	}
	d := &launch.Definition
	if err := d.Validate(); err != nil {
		return nil, fmt.Errorf("with its references expanded, %w", err)
	}
	if d.Roots {
		launch.Root = s.Root
	}
	if d.Transport != connector.Stdio {
		if err := s.Settings.CheckURL(d.URL); err != nil {
			return nil, err
		}
		d.URL = registry.DialURL(d.URL)
		return launch, nil
	}
	if d.Cwd, err = workingFolder(c, d.Cwd); err != nil {
		return nil, err
	}
	launch.Environ = childEnvironment(os.Environ(), s.Settings.InheritEnv, d.Env)
	launch.Secrets = append(launch.Secrets, inheritedSecrets(launch.Environ, d.Env)...)
	return launch, nil
}

// expand also returns the values that references brought in.
func (l *Loader) expand(s *Snapshot, k connector.Key, written connector.Definition) (d connector.Definition, values []string, err error) {
	var stored map[string]string
	var storeErr error
	opened := false
	d, err = written.Expand(func(variable string) string {
		switch variable {
		case connector.WorkspaceFolder:
			return s.Root
		case connector.UserHome:
			home, _ := os.UserHomeDir() // empty counts as unset
			return home
		}
		if !opened {
			stored, storeErr = l.secrets.Variables(k)
			opened = true
		}
		value := cmp.Or(stored[variable], os.Getenv(variable))
		if value != "" {
			values = append(values, value)
		}
		return value
	})
	// The environment must not stand in for a stored value: it may be another account's.
	return d, values, cmp.Or(storeErr, err)
}

// workingFolder resolves cwd against the project for its own rows, and against
// this process's folder for global ones, which every session shares.
func workingFolder(c *connector.Connector, cwd string) (string, error) {
	if c.Scope == connector.ScopeProject && !filepath.IsAbs(cwd) {
		cwd = filepath.Join(c.Place, cwd)
	}
	return filepath.Abs(cwd)
}
