package hub

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	quietBytes     = 64 << 10
	worthReleasing = 512 << 10
)

// memory gives garbage back to the system once a burst of work is over. A
// gateway is idle for most of its life, and Go would keep the room for minutes.
type memory struct{ afterPoll, atRelease uint64 }

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// around runs one poll, which does not itself count as work.
func (m *memory) around(poll func()) {
	quiet := allocated()-m.afterPoll < quietBytes
	poll()
	if now := allocated(); quiet && now-m.atRelease > worthReleasing {
		runtime.GC() // pooled buffers last through one collection
		debug.FreeOSMemory()
		m.atRelease = now
	}
	m.afterPoll = allocated()
}
