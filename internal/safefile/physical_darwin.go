package safefile

import (
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Physical returns the one spelling of a path that exists, with links resolved.
// A folder also gets the letter case that it has on disk, whatever was typed.
func Physical(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return folderAsStored(path), nil
}

func folderAsStored(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	stored := new([unix.PathMax]byte)
	var pinner runtime.Pinner // the address travels as a number
	pinner.Pin(stored)
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(stored)))); err != nil {
		return path
	}
	return unix.ByteSliceToString(stored[:])
}
