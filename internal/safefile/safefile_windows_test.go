package safefile_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/testkit"
)

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := safefile.Read(path, 64); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestOurFilesAreClosedToOtherUsers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "secrets")
	testkit.Check(t, safefile.WritePrivate(path, nil))
	testkit.Check(t, safefile.Replace(path, nil))
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	testkit.Check(t, err)
	own, err := windows.SecurityDescriptorFromString("D:(A;;FA;;;" + user.User.Sid.String() + ")")
	testkit.Check(t, err)
	us := own.String()[strings.LastIndexByte(own.String(), ';'):]
	for _, name := range []string{path, filepath.Dir(path)} {
		access, err := windows.GetNamedSecurityInfo(name, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		testkit.Check(t, err)
		// Wine lists the system account, ;SY), on every file.
		if list := access.String(); !strings.Contains(list, us) || strings.Count(list, ")") != strings.Count(list, us)+strings.Count(list, ";SY)") {
			t.Errorf("%s has the access list %s", name, list)
		}
	}
}

func TestAWriteOutlastsAProgramThatHoldsTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	testkit.Check(t, safefile.WritePrivate(path, []byte("old")))
	scanner, err := os.Open(path) // which does not share deletion
	testkit.Check(t, err)
	time.AfterFunc(50*time.Millisecond, func() { _ = scanner.Close() })
	testkit.Check(t, safefile.Replace(path, []byte("new")))
	wantContent(t, path, "new")
}

func TestTheLockExcludesAndLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tally")
	testkit.Check(t, safefile.WriteCache(path, nil))
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			unlock, err := safefile.Lock(path)
			if err != nil {
				t.Error(err)
				return
			}
			defer unlock()
			tally, err := safefile.Read(path, 64)
			if err = errors.Join(err, safefile.WriteCache(path, append(tally, 'x'))); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantContent(t, path, strings.Repeat("x", 20))
	if left, err := os.ReadDir(filepath.Dir(path)); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v (%v)", left, err)
	}
}

func TestAFolderHasOneSpelling(t *testing.T) {
	dir, err := safefile.Physical(t.TempDir())
	testkit.Check(t, err)
	want := filepath.Join(dir, "My Project")
	testkit.Check(t, os.Mkdir(want, 0o700))
	for _, typed := range []string{strings.ToLower(want), filepath.ToSlash(want), want + `\`} {
		if got, err := safefile.Physical(typed); err != nil || got != want {
			t.Errorf("%s is %q (%v), want %q", typed, got, err, want)
		}
	}
}

func TestAFileBelowAJunctionIsReplaced(t *testing.T) {
	path, junction := filepath.Join(t.TempDir(), "mcp.json"), filepath.Join(t.TempDir(), "junction")
	testkit.Check(t, safefile.WritePrivate(path, []byte("old")))
	if exec.CommandContext(t.Context(), "cmd", "/c", "mklink", "/J", junction, filepath.Dir(path)).Run() != nil || !testkit.Exists(junction) {
		t.Skip("no junction can be made here, as under Wine")
	}
	testkit.Check(t, safefile.Replace(filepath.Join(junction, "mcp.json"), []byte("new")))
	wantContent(t, path, "new")
}
