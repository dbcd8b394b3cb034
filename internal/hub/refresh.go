package hub

import (
	"time"

	"dsh-mcp/internal/layers"
)

// Refresh takes in edits by hand now rather than at the next poll, for a front
// that is asked before each model request. It gives an edit a moment to settle.
func (s *Session) Refresh() *layers.Snapshot {
	const pause, pauses = 25 * time.Millisecond, 30
	for waited := 0; ; waited++ {
		v := s.reread()
		if waited == pauses || !s.hub.loader.Settling(s.options.Place) {
			return v.Snapshot
		}
		time.Sleep(pause)
	}
}
