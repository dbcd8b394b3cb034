package manage

import (
	"fmt"

	"dsh-mcp/internal/safefile"
)

// requireOwner is RequirePerson for a command that starts a server before it
// writes. An agent can unset DSH_SHELL but cannot write the home folder, so the
// command would fail in the end; this way it starts nothing first.
func (m *Manager) requireOwner(action string) error {
	if err := RequirePerson(action); err != nil {
		return err
	}
	if err := safefile.CheckWritable(m.Home.Data()); err != nil {
		return fmt.Errorf("%s must be able to write to %s (%w); if this is an agent's sandbox, run it in a terminal of your own", action, m.Home.Data(), err)
	}
	return nil
}
