package wire

import (
	"io"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	lookoutLimit = 60 * time.Microsecond
	mostSkipped  = 1024
)

// Lookout stays awake for a moment when a peer's answer is about to come, since
// waking an idle processor takes longer than all else that we do for a call. It
// soon stops trying with a peer that is slower than that.
type Lookout struct {
	input syscall.RawConn

	mu            sync.Mutex
	skip, backoff int
}

// NewLookout watches the stream on which a peer answers. It may return nil.
func NewLookout(input io.Reader) *Lookout {
	if conn, ok := input.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return &Lookout{input: raw}
		}
	}
	return nil
}

// Wait returns when the peer has spoken, or soon.
func (l *Lookout) Wait() {
	if l == nil || !l.mu.TryLock() {
		return
	}
	defer l.mu.Unlock()
	if l.skip > 0 {
		l.skip--
		return
	}
	_ = l.input.Control(func(fd uintptr) {
		input := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		for began := time.Now(); time.Since(began) < lookoutLimit; {
			if ready, _ := unix.Poll(input, 0); ready != 0 {
				l.backoff = 0
				return
			}
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // the peer may need this processor
		}
		l.skip, l.backoff = l.backoff, min(2*l.backoff+1, mostSkipped)
	})
}
