//go:build !windows && !darwin

package safefile

import "path/filepath"

// Physical returns the one spelling of a path that exists, with links resolved.
func Physical(path string) (string, error) { return filepath.EvalSymlinks(path) }
