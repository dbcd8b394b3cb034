package layers

import "os"

// signatureOf is not exact here: an edit can keep a file's size and time.
func signatureOf(path string) (sig signature, exact bool) {
	info, err := os.Stat(path)
	if err != nil {
		return signature{}, false
	}
	modified := info.ModTime().UnixNano()
	return signature{size: info.Size(), modified: modified, changed: modified}, false
}
