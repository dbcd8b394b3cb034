package store

import (
	"crypto/rand"
	"errors"
	"io/fs"

	"dsh-mcp/internal/safefile"
)

// Stamp notices Touch. Not every Windows volume can replace a file that is held
// open, so each stamp has random contents, which are compared. It is not safe for
// concurrent use.
type Stamp struct {
	path, seen string
}

// WatchStamp starts watching from now. Call it before reading what it guards.
func (h Home) WatchStamp() *Stamp {
	s := &Stamp{path: h.stampPath()}
	s.Changed()
	return s
}

// Changed reports whether the stamp was replaced since the last call. It is
// also true whenever that cannot be told.
func (s *Stamp) Changed() bool {
	content, err := safefile.Read(s.path, 64)
	changed := string(content) != s.seen || err != nil && !errors.Is(err, fs.ErrNotExist)
	s.seen = string(content)
	return changed
}

// Close does nothing, as no file is held.
func (s *Stamp) Close() {}

func stampContent() []byte { return []byte(rand.Text()) }
