package testkit

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"dsh-mcp/internal/safefile"
)

// Path resolves a name against the project folder, unless it is absolute.
func (s *Sandbox) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Project, name)
}

// Write saves a file as an editor does, by rename, and returns its path.
func (s *Sandbox) Write(name, content string) string {
	s.t.Helper()
	path := s.Path(name)
	Check(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(s.t, os.WriteFile(path+".saving", []byte(content), 0o600))
	Check(s.t, safefile.Rename(path+".saving", path))
	return path
}

// Read returns the content of a file that must exist.
func (s *Sandbox) Read(name string) string {
	s.t.Helper()
	content, err := safefile.Read(s.Path(name), math.MaxInt32) // on Windows, it waits out a rename
	Check(s.t, err)
	return string(content)
}

// Lines returns the finished lines of a log that another process appends to. A
// missing file has none.
func (s *Sandbox) Lines(name string) []string {
	s.t.Helper()
	if !Exists(s.Path(name)) {
		return nil
	}
	lines := strings.Split(s.Read(name), "\n")
	return lines[:len(lines)-1]
}

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
