package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// CheckWritable reports why no file could be made under dir, which need not exist
// yet. It makes one, since a sandbox's rules do not show in a folder's mode.
func CheckWritable(dir string) error {
	probe, err := os.CreateTemp(dir, tempPrefix)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return CheckWritable(parent)
	} else if err != nil {
		return errors.Unwrap(err) // the probe's name would only confuse
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
