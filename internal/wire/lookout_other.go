//go:build !linux

package wire

import "io"

// Lookout does nothing here: its gain has been measured only on Linux.
type Lookout struct{}

// NewLookout returns nil.
func NewLookout(io.Reader) *Lookout { return nil }

// Wait returns at once.
func (*Lookout) Wait() {}
