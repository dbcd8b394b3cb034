//go:build unix

package layers

import "golang.org/x/sys/unix"

// signatureOf is exact here: no program can set an inode's change time back.
func signatureOf(path string) (sig signature, exact bool) {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return signature{}, false
	}
	return signature{uint64(st.Dev), st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}, true //nolint:unconvert // Dev is narrower on macOS
}
