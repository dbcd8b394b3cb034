//go:build unix

package wire

import (
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// nonBlockingWriter returns a function that writes as much as w takes without
// waiting. Errors are left for the waiting write that follows.
func nonBlockingWriter(w io.Writer) func([]byte) int {
	never := func([]byte) int { return 0 }
	conn, ok := w.(syscall.Conn)
	if !ok {
		return never
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return never
	}
	var flags int
	if raw.Control(func(fd uintptr) { flags, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || flags&unix.O_NONBLOCK == 0 {
		return never
	}
	// The outbox's lock guards these, and sharing them saves an allocation a write.
	var data []byte
	var written int
	write := func(fd uintptr) bool {
		written, _ = unix.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(write)
		data = nil
		return max(written, 0)
	}
}

// Pollable returns an inherited pipe or socket as a file that waits in Go's
// poller instead of holding a thread. Other kinds, such as a terminal, share
// their mode with the shell and are returned as they are. Call restore at exit.
func Pollable(f *os.File) (pollable *os.File, restore func()) {
	info, err := f.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return f, func() {}
	}
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return f, func() {}
	}
	_ = unix.SetNonblock(fd, true) // on failure the file still works, only slower
	pollable = os.NewFile(uintptr(fd), f.Name())
	return pollable, func() {
		_ = pollable.SetReadDeadline(time.Now())
		_ = unix.SetNonblock(fd, false)
	}
}
