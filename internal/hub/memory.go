package hub

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// quietBytes is more than polling allocates in one turn.
	quietBytes     = 128 << 10
	worthReleasing = 512 << 10
)

// memory gives garbage back to the system once a burst of work is over. A
// gateway is idle for most of its life, and Go would keep the room for minutes.
type memory struct{ allocated, atRelease uint64 }

func (m *memory) releaseIfQuiet() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	now := sample[0].Value.Uint64()
	if now-m.allocated < quietBytes && now-m.atRelease > worthReleasing {
		runtime.GC() // pooled buffers last through one collection
		debug.FreeOSMemory()
		m.atRelease = now
	}
	m.allocated = now
}
