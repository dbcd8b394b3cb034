//go:build unix

package store

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"dsh-mcp/internal/safefile"
)

// Stamp notices Touch. It keeps the stamp file open and watches its link count,
// which neither a coarse clock nor a reused inode can fool. It is not safe for
// concurrent use.
type Stamp struct {
	path string
	fd   int // -1 if the file could not be opened
	seen unix.Stat_t
}

// WatchStamp starts watching from now. Call it before reading what it guards.
func (h Home) WatchStamp() *Stamp {
	s := &Stamp{path: h.stampPath(), fd: -1}
	s.reopen()
	return s
}

// Changed reports whether the stamp was replaced since the last call. It is
// also true whenever that cannot be told.
func (s *Stamp) Changed() bool {
	var now unix.Stat_t
	if s.fd >= 0 && unix.Fstat(s.fd, &now) == nil && now.Nlink != 0 && now.Nlink == s.seen.Nlink && now.Ctim == s.seen.Ctim {
		return false
	}
	s.reopen()
	return true
}

func (s *Stamp) reopen() {
	s.Close()
	_ = safefile.MkdirPrivate(filepath.Dir(s.path)) // the open fails too
	// For writing, because a file in an overlay's lower layer keeps its link
	// count when it is replaced.
	fd, err := unix.Open(s.path, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return
	}
	s.fd = fd
	if unix.Fstat(fd, &s.seen) != nil {
		s.Close()
	}
}

// Close releases the file.
func (s *Stamp) Close() {
	if s.fd >= 0 {
		_ = unix.Close(s.fd)
		s.fd = -1
	}
}

// stampContent is empty, so that a full disk can still take a new stamp.
func stampContent() []byte { return nil }
