package safefile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// grab opens or creates the lock file. An unshared handle is the kernel's lock.
func grab(path string) (f *os.File, created bool, err error) {
	const rights = windows.GENERIC_READ | windows.GENERIC_WRITE | windows.DELETE
	f, err = createFile(path, rights, 0, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL)
	created = err == nil
	if errors.Is(err, fs.ErrExist) {
		f, err = createFile(path, rights, 0, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
		if errors.Is(err, fs.ErrNotExist) {
			err = errHeld
		}
	}
	switch {
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
		err = errHeld
	case errors.Is(err, windows.ERROR_ACCESS_DENIED): // also the answer while a file is being deleted
		err = errors.Join(err, errHeldForeign)
	}
	return f, created, err
}

func release(f *os.File) {
	deleteOnClose := byte(1)
	_ = windows.SetFileInformationByHandle(windows.Handle(f.Fd()), windows.FileDispositionInfo, &deleteOnClose, 1)
	_ = f.Close()
}

// Running reports whether a process with this id exists.
func Running(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return !errors.Is(err, windows.ERROR_INVALID_PARAMETER)
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing to do about it
	event, _ := windows.WaitForSingleObject(process, 0)
	return event != windows.WAIT_OBJECT_0
}
