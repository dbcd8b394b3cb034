package hub

import (
	"maps"
	"sync"

	"dsh-mcp/internal/layers"
	"dsh-mcp/internal/policy"
)

// scene is what all the sessions at one place share, so that a change is read
// and hashed once however many they are.
type scene struct {
	*layers.Snapshot
	epoch     uint64            // it has the changes of the commands up to this one
	cacheKeys map[string]string // of the connectors that policy admits
}

type scenes struct {
	loader *layers.Loader

	mu     sync.Mutex
	latest map[layers.Place]scene
}

// at returns the latest scene, and reads the files only if a command has made it old.
func (s *scenes) at(place layers.Place, epoch uint64) scene {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.latest[place]; known.epoch >= epoch {
		return known
	}
	return s.load(place, epoch)
}

// reread also looks for edits by hand.
func (s *scenes) reread(place layers.Place, epoch uint64) scene {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load(place, epoch)
}

func (s *scenes) load(place layers.Place, epoch uint64) scene {
	now := s.latest[place]
	if snapshot := s.loader.Load(place); snapshot != now.Snapshot {
		now.Snapshot, now.cacheKeys = snapshot, map[string]string{}
		for _, c := range snapshot.Winners {
			if policy.Admit(snapshot.Facts(c, "")).Outcome == policy.Run {
				now.cacheKeys[c.Name] = cacheKey(snapshot, c)
			}
		}
	}
	now.epoch = max(now.epoch, epoch)
	s.latest[place] = now
	return now
}

func (s *scenes) keepOnly(inUse map[layers.Place]scene) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.latest, func(place layers.Place, _ scene) bool { return inUse[place].Snapshot == nil })
}
