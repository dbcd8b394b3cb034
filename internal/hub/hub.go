// Package hub is where agents meet servers. It keeps sessions, works out what
// each one sees, and holds the one path that every call takes: route, decide,
// audit, send. Start with call.go.
package hub

import (
	"hash/maphash"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/audit"
	"dsh-mcp/internal/store/reviews"
	"dsh-mcp/internal/upstream"
)

// pollEvery is how often files are checked for edits by hand. Polling, unlike a
// watch, is not misled by save-by-rename, symlinks or folders that appear later.
const pollEvery = 250 * time.Millisecond

// Hub serves every session of one process.
type Hub struct {
	home    store.Home
	loader  *layers.Loader
	scenes  scenes
	pool    *upstream.Pool
	audit   *audit.Log
	reviews *reviews.Store
	starts  chan struct{} // bounds the servers being started only to be listed
	done    chan struct{}
	seed    maphash.Seed

	diagnostics *diagnostics // nil unless KeepDiagnostics was called

	stampMu sync.Mutex
	stamp   *store.Stamp
	epoch   uint64 // counts the commands that have changed something

	mu          sync.Mutex
	sessions    map[*Session]struct{}
	polling     bool
	closed      bool
	inventories map[string]weak.Pointer[inventory]
	usage       usage
}

// New returns a hub. It reads and starts nothing until it is used.
func New(home store.Home, loader *layers.Loader) *Hub {
	return &Hub{
		home: home, loader: loader, pool: upstream.NewPool(home), audit: audit.Open(home), reviews: reviews.Open(home),
		starts: make(chan struct{}, concurrentStarts), done: make(chan struct{}), seed: maphash.MakeSeed(),
		sessions: map[*Session]struct{}{}, inventories: map[string]weak.Pointer[inventory]{},
		scenes: scenes{loader: loader, latest: map[layers.Place]scene{}},
		usage:  usage{path: home.Data("cache", "usage.json")},
	}
}

// currentEpoch checks the stamp, so that a command's change applies to every
// call that is read after the command returns.
func (h *Hub) currentEpoch() uint64 {
	h.stampMu.Lock()
	defer h.stampMu.Unlock()
	if h.stamp == nil {
		h.stamp = h.home.WatchStamp()
	} else if !h.stamp.Changed() {
		return h.epoch
	}
	h.loader.Invalidate()
	h.pool.Cache.Recheck()
	h.epoch++
	return h.epoch
}

func (h *Hub) add(s *Session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions[s] = struct{}{}
	if !h.polling {
		h.polling = true
		go h.poll()
	}
}

func (h *Hub) openSessions() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.sessions))
}

func (h *Hub) poll() {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var heap memory
	for {
		select {
		case <-h.done:
			return
		case <-ticker.C:
			heap.around(h.takeInEdits)
		}
	}
}

func (h *Hub) takeInEdits() {
	epoch, inUse := h.currentEpoch(), map[layers.Place]scene{}
	for _, s := range h.openSessions() {
		place := s.options.Place
		if inUse[place].Snapshot == nil {
			inUse[place] = h.scenes.reread(place, epoch)
		}
		if v := s.view.Load(); v.epoch != epoch || v.Snapshot != inUse[place].Snapshot {
			s.reload(epoch)
			runtime.Gosched() // calls go on while a crowd of sessions catches up
		}
	}
	h.scenes.keepOnly(inUse)
}

// Close ends every session, and returns once every server has stopped.
func (h *Hub) Close() {
	h.mu.Lock()
	closed := h.closed
	h.closed = true
	h.mu.Unlock()
	if closed {
		return
	}
	close(h.done)
	for _, s := range h.openSessions() {
		s.Close()
	}
	h.pool.Close()
	h.diagnostics.close()
	_ = h.audit.Close() // only outcomes can be lost here; decisions were written as they were made

	h.stampMu.Lock()
	defer h.stampMu.Unlock()
	if h.stamp != nil {
		h.stamp.Close()
	}
}
