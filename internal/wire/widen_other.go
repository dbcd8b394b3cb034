//go:build !linux

package wire

// Only Linux lets a pipe grow once it is made.
func widenFor(int, any) {}
