package manage

import "dsh-mcp/internal/store/audit"

// Activity returns a reader of the audit log of every project and process.
func (m *Manager) Activity(filter audit.Filter) *audit.Reader { return audit.NewReader(m.Home, filter) }
