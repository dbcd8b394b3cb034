// Package testkit tests the built programs as a user meets them: in a scratch
// home, over real pipes, in front of real servers.
//
// A package that uses it declares
//
//	func TestMain(m *testing.M) { testkit.Main(m) }
//
// and each test starts with New.
package testkit

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Program is the import path of a main package.
type Program string

// The programs that tests run.
const (
	DshMCP     Program = "dsh-mcp/cmd/dsh-mcp"
	McpReg     Program = "dsh-mcp/cmd/mcp-reg"
	MCPBench   Program = "dsh-mcp/bench/mcpbench"
	fakeServer Program = "dsh-mcp/internal/testkit/fake/fakeserver"
)

// prebuiltDir names a folder of programs that were built beforehand, for a system
// without the go tool.
const prebuiltDir = "TESTKIT_BIN_DIR"

var (
	binDir string
	builds sync.Map // Program to func() (string, error)

	// Tests may change the environment and the folder before their first build.
	startEnv    []string
	startFolder string
)

// Main runs a package's tests, and then removes the programs built for them.
func Main(m *testing.M) {
	var err error
	if startFolder, err = os.Getwd(); err != nil {
		panic(err)
	}
	if binDir = cmp.Or(os.Getenv(prebuiltDir), os.Getenv(parentBinDir)); binDir == "" {
		if binDir, err = os.MkdirTemp("", "dsh-mcp-bin-"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(binDir)
	}
	startEnv = os.Environ()
	m.Run()
}

// Root returns a path under the top folder of the checkout.
func Root(elem ...string) string {
	dir := startFolder
	for !Exists(filepath.Join(dir, "go.mod")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Path returns the program's executable, which is built on first use.
func (p Program) Path(t testing.TB) string {
	t.Helper()
	if binDir == "" {
		t.Fatal("call testkit.Main from this package's TestMain")
	}
	build, _ := builds.LoadOrStore(p, sync.OnceValues(p.build))
	executable, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return executable
}

func (p Program) build() (string, error) {
	if err := noteSources(); err != nil {
		return "", err
	}
	executable := filepath.Join(binDir, path.Base(string(p)))
	if runtime.GOOS == "windows" {
		executable += ".exe"
	}
	if os.Getenv(prebuiltDir) != "" && Exists(executable) {
		return executable, nil
	}
	lock := flock.New(executable + ".lock") // offline tests are other processes
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if Exists(executable) {
		return executable, nil
	}
	// Servers are built plain: the gateway does not pass GORACE on, and without
	// it an instrumented program sleeps for a second at exit.
	race := underRaceDetector() && strings.HasPrefix(string(p), "dsh-mcp/cmd/")
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-w", "-o", executable, string(p))
	cmd.Dir, cmd.Env = startFolder, startEnv
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", p, err, output)
	}
	return executable, nil
}

// noteSources lists the source folders. The test cache knows only what this
// process opens, and would otherwise repeat a pass after the program changed.
var noteSources = sync.OnceValue(func() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "bin", "dist"}, entry.Name()) {
			return filepath.SkipDir
		}
		return err
	})
})

func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
