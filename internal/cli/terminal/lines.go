package terminal

import "bufio"

// InputLines sends each line of stdin as it comes, for a command that is waiting
// for something else as well. It closes the channel when the input ends.
func (t *Terminal) InputLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(t.in); input.Scan(); {
			select {
			case lines <- input.Text():
			case <-t.interrupt:
				return
			}
		}
	}()
	return lines
}
