package safefile

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// Physical returns the one spelling of a path that exists, with links resolved.
// It asks the system first, because filepath.EvalSymlinks fails below a junction.
func Physical(path string) (string, error) {
	// A mapped drive keeps its letter: cmd.exe cannot start in \\server\share.
	if final := finalPath(path); len(filepath.VolumeName(final)) == len("C:") {
		return final, nil
	}
	return filepath.EvalSymlinks(path)
}

// finalPath is empty if the file is missing or its volume cannot tell.
func finalPath(path string) string {
	f, err := createFile(path, 0, shareAll, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err != nil {
		return ""
	}
	defer f.Close()
	name := make([]uint16, windows.MAX_LONG_PATH)
	n, err := windows.GetFinalPathNameByHandle(windows.Handle(f.Fd()), &name[0], windows.MAX_LONG_PATH, 0)
	if err != nil || n >= windows.MAX_LONG_PATH {
		return ""
	}
	return strings.TrimPrefix(windows.UTF16ToString(name[:n]), `\\?\`)
}
