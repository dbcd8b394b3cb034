package layers

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/registry"
	"dsh-mcp/internal/store/secrets"
)

// forgetAfter is how long a place that nobody asks about keeps its last good rows.
const forgetAfter = 10 * time.Minute

// Loader makes snapshots. It is safe for concurrent use.
type Loader struct {
	home    store.Home
	secrets *secrets.Store
	now     func() time.Time
	epoch   atomic.Uint64 // counts the commands that are known to have finished writing

	mu            sync.Mutex
	files         map[string]*layerFile
	places        map[Place]*loaded
	registryWatch watch
	registry      *registryState
}

// loaded is a place's snapshot and what it was made from.
type loaded struct {
	files    []Layer
	contents []*content
	registry *registryState
	snapshot *Snapshot
	used     time.Time
}

// registryState is one reading of registry.json.
type registryState struct {
	path     string
	exists   bool
	registry *registry.Registry // nil if damaged
	damage   error
}

// NewLoader returns a loader that has read nothing yet.
func NewLoader(h store.Home) *Loader {
	const largestRegistry = 1 << 28 // above the registry's own limit, which is the one that people meet
	return &Loader{
		home: h, secrets: secrets.Open(h), now: time.Now,
		files: map[string]*layerFile{}, places: map[Place]*loaded{},
		registryWatch: watch{path: registry.Path(h), limit: largestRegistry},
	}
}

// Invalidate says that a command has changed something. The next Load compares
// every file's contents, and does not wait for an edit to settle.
func (l *Loader) Invalidate() { l.epoch.Add(1) }

// Load returns what is in effect at p. It parses only the files that changed, and
// returns the same pointer as last time if none did. An edit by hand that takes
// something away shows once it has settled, so keep calling it.
func (l *Loader) Load(p Place) *Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	place := l.places[p]
	if place == nil {
		l.forgetUnused(now)
		place = &loaded{files: p.Files(l.home)}
		l.places[p] = place
	}
	place.used = now

	// A command writes a record and a row one after the other. Rows read between
	// two equal readings of the registry are never ahead of their records, nor behind.
	const attempts = 4
	contents := make([]*content, len(place.files))
	l.refreshRegistry(now)
	for range attempts {
		for i, layer := range place.files {
			contents[i] = l.file(layer.File).current(now, l.epoch.Load())
		}
		if !l.refreshRegistry(now) {
			break
		}
	}
	if place.registry != l.registry || !slices.Equal(place.contents, contents) {
		place.contents, place.registry = contents, l.registry
		place.snapshot = merge(p, place.files, contents, l.registry)
	}
	return place.snapshot
}

func (l *Loader) file(path string) *layerFile {
	if l.files[path] == nil {
		l.files[path] = newLayerFile(path)
	}
	return l.files[path]
}

func (l *Loader) forgetUnused(now time.Time) {
	maps.DeleteFunc(l.places, func(_ Place, place *loaded) bool { return now.Sub(place.used) > forgetAfter })
	maps.DeleteFunc(l.files, func(_ string, f *layerFile) bool { return now.Sub(f.used) > forgetAfter })
}

// refreshRegistry reports whether the registry has changed. It has no last good
// state: one that cannot be read refuses everything at once.
func (l *Loader) refreshRegistry(now time.Time) bool {
	_, changed := l.registryWatch.look(now, l.epoch.Load())
	exists := !errors.Is(l.registryWatch.err, fs.ErrNotExist)
	// Whether a missing registry is damage depends on its snapshots too.
	if !changed && exists && l.registry.damage == nil {
		return false
	}
	r, damage := registry.Load(l.home)
	if !changed && fmt.Sprint(damage) == fmt.Sprint(l.registry.damage) {
		return false
	}
	if l.registry != nil {
		l.Invalidate() // the row that goes with a record must not be left to settle
	}
	l.registry = &registryState{l.registryWatch.path, exists, r, damage}
	return true
}
