package terminal

// Ask returns one line of answer, trimmed.
func (t *Terminal) Ask(format string, args ...any) (string, error) {
	return t.ask(t.talk.sprintf(format, args) + " ")
}

// DiscardTypedAhead drops what was typed and not yet read.
func (t *Terminal) DiscardTypedAhead() {
	if fd, tty := descriptor(t.in); tty && t.Interactive() {
		_ = flushInput(fd) // it fails only on a terminal that has gone, which the next read reports
	}
}
