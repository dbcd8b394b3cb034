//go:build unix

package safefile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// grab opens or creates the lock file and takes the kernel's lock on it.
func grab(path string) (f *os.File, created bool, err error) {
	f, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, privateFile)
	created = err == nil
	if errors.Is(err, fs.ErrExist) {
		if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
			return nil, false, &fs.PathError{Op: "lock", Path: path, Err: ErrNotRegular}
		}
		f, err = os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if errors.Is(err, fs.ErrNotExist) {
			err = errHeld
		}
	}
	if err != nil {
		return nil, false, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	switch {
	case err == nil && inPlace(f):
		return f, created, nil
	case err == nil, errors.Is(err, syscall.EWOULDBLOCK), errors.Is(err, syscall.EINTR):
		// A waiter is looking at the file we have just made. Signing it lets the
		// next to look adopt it at once.
		if created {
			_, _ = f.Write(lockContent())
		}
		err = errHeld
	default:
		err = &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	_ = f.Close()
	return nil, false, err
}

func inPlace(f *os.File) bool {
	held, heldErr := f.Stat()
	named, namedErr := os.Lstat(f.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

func release(f *os.File) {
	if inPlace(f) {
		_ = os.Remove(f.Name())
	}
	_ = f.Close()
}

// Running reports whether a process with this id exists.
func Running(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
