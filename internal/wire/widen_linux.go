package wire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// widenFor lets a pipe hold a large message whole, so that its two ends need not
// take turns every 64 KiB. A user's pipes share a quota, so it waits for the need.
func widenFor(size int, stream any) {
	if size < 256<<10 {
		return
	}
	conn, ok := stream.(syscall.Conn)
	if !ok {
		return
	}
	if raw, err := conn.SyscallConn(); err == nil {
		// It fails on a socket, or past the quota, and the stream then stays as it is.
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
