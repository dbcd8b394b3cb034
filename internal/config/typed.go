package config

// IsCommandLine reports whether a command that a person typed as one word is
// surely a program followed by its arguments.
func IsCommandLine(command string) bool { return isCommandLine(command, false) }
