//go:build unix

package safefile_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/testkit"
)

const counterVariable = "SAFEFILE_TEST_COUNTER"

func TestMain(m *testing.M) {
	if path := os.Getenv(counterVariable); path != "" {
		count(path)
	}
	os.Exit(m.Run())
}

// count adds one to the file five times, and dies holding the lock.
func count(path string) {
	for i := 1; ; i++ {
		unlock, err := safefile.Lock(path)
		if err != nil {
			panic(err)
		}
		data, _ := os.ReadFile(path)
		n, _ := strconv.Atoi(string(data))
		if err := safefile.WriteCache(path, []byte(strconv.Itoa(n+1))); err != nil {
			panic(err)
		}
		if i == 5 {
			os.Exit(0)
		}
		unlock()
	}
}

func wantFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	info, err := os.Stat(path)
	testkit.Check(t, err)
	if string(data) != content || info.Mode().Perm() != mode {
		t.Fatalf("%s holds %q with mode %v, want %q with %v", path, data, info.Mode().Perm(), content, mode)
	}
}

func TestTwentyProcessesThatDieHoldingTheLockLoseNoWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counter")
	var children []*exec.Cmd
	for range 20 {
		child := exec.Command(os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), counterVariable+"="+path, "GORACE=atexit_sleep_ms=0"), os.Stderr
		testkit.Check(t, child.Start())
		children = append(children, child)
	}
	for _, child := range children {
		testkit.Check(t, child.Wait())
	}
	wantFile(t, path, "100", 0o600)
}

func TestTheTypeScriptToolsLock(t *testing.T) {
	dead := exec.Command("true")
	testkit.Check(t, dead.Run())
	for name, c := range map[string]struct {
		pid   int
		age   time.Duration
		taken bool
	}{
		"dead holder": {dead.Process.Pid, 0, true},
		"stale":       {os.Getpid(), time.Minute, true},
		"live holder": {os.Getpid(), 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := filepath.Join(t.TempDir(), "mcp.yml")
			lock, when := target+".mcp-project.lock", time.Now().Add(-c.age)
			testkit.Check(t, os.WriteFile(lock, fmt.Appendf(nil, "%d\n%d\n", c.pid, when.UnixMilli()), 0o600))
			testkit.Check(t, os.Chtimes(lock, when, when))
			unlock, err := safefile.Lock(target)
			if err == nil {
				unlock()
			} else if !strings.Contains(err.Error(), lock) {
				t.Errorf("the error does not name the lock: %v", err)
			}
			if (err == nil) != c.taken || testkit.Exists(lock) == c.taken {
				t.Fatalf("err = %v, lock file left = %v", err, testkit.Exists(lock))
			}
		})
	}
}

func TestLinks(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "target")
	link := func(name, to string) string {
		testkit.Check(t, os.Symlink(to, filepath.Join(dir, name)))
		return filepath.Join(dir, name)
	}
	testkit.Check(t, os.WriteFile(target, []byte("old"), 0o600))
	testkit.Check(t, os.Chmod(target, 0o664))

	testkit.Check(t, safefile.Replace(link("theirs", target), []byte("new")))
	testkit.Check(t, safefile.WritePrivate(link("ours", target), []byte("private")))
	link("x.mcp-project.lock", target)
	if _, err := safefile.Lock(filepath.Join(dir, "x")); !errors.Is(err, safefile.ErrNotRegular) {
		t.Errorf("a lock that is a link: %v", err)
	}
	wantFile(t, target, "new", 0o664)
	wantFile(t, filepath.Join(dir, "ours"), "private", 0o600)
	if err := safefile.Replace(link("dangling", "nowhere"), nil); !errors.Is(err, safefile.ErrDangling) {
		t.Errorf("a dangling link: %v", err)
	}
}

func TestOddFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	pipe, big := filepath.Join(dir, "pipe"), filepath.Join(dir, "big")
	testkit.Check(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{pipe, dir} {
		_, err := safefile.Read(path, 10)
		if !errors.Is(err, safefile.ErrNotRegular) || !errors.Is(safefile.Replace(path, nil), safefile.ErrNotRegular) {
			t.Errorf("%s was not refused: %v", path, err)
		}
	}
	testkit.Check(t, safefile.Replace(big, []byte("12345")))
	if data, err := safefile.Read(big, 5); err != nil || string(data) != "12345" {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	if _, err := safefile.Read(big, 4); !errors.Is(err, safefile.ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}
