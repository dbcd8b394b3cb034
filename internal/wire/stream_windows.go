package wire

import (
	"io"
	"os"
)

// Windows pipes cannot be written without waiting, so every write is queued.
func nonBlockingWriter(io.Writer) func([]byte) int { return func([]byte) int { return 0 } }

// Pollable returns f as it is.
func Pollable(f *os.File) (pollable *os.File, restore func()) { return f, func() {} }
