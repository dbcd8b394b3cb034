//go:build darwin || windows

package secrets

// findKeyring has nothing to look for: the keyring is part of the system.
func findKeyring(string) (bus string, err error) { return "", nil }
