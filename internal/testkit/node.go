package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// NPM returns a path under the pinned npm packages of e2e/package.json.
func NPM(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root("e2e", "node_modules")}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf(`%v; run "make test-deps"`, err)
	}
	return path
}

// Node returns the executable of Node 22.
func Node(t testing.TB) string {
	t.Helper()
	return NPM(t, ".bin", "node")
}

// NPMCommand returns the command line that runs a package's program on Node 22.
func NPMCommand(t testing.TB, program string, args ...string) []string {
	t.Helper()
	return append([]string{Node(t), NPM(t, ".bin", program)}, args...)
}

// SystemProgram finds a program that "make test-deps" installs, such as chromium.
func SystemProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf(`%v; run "make test-deps"`, err)
	}
	return path
}

// UseNode puts Node 22 and the packages' programs first on the sandbox's PATH.
func (s *Sandbox) UseNode() {
	s.t.Helper()
	s.env["PATH"] = filepath.Dir(Node(s.t)) + string(os.PathListSeparator) + s.env["PATH"]
}
