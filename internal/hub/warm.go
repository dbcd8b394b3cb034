package hub

import (
	"context"
	"sync"
	"time"
)

const (
	// firstListWait is how long a list waits for servers with no cached catalog.
	// Some clients never list twice, and others give up after ten seconds.
	firstListWait = 3 * time.Second
	// A stale catalog is refreshed once the session's own start is over.
	staleDelay = 2 * time.Second

	// A slow server gives up its place after startSlot, so it holds nobody up.
	concurrentStarts = 32
	startSlot        = time.Second

	// A server that was started to be listed stays up a little while, as a call
	// often follows. With very many connectors that would cost too much.
	listedLinger  = 30 * time.Second
	mostLingering = 64
)

// Warm says that the session will list, so missing catalogs are fetched now.
func (s *Session) Warm() {
	if !s.warm.Swap(true) {
		s.fetchCatalogs(s.current())
	}
}

func (s *Session) fetchCatalogs(v *view) {
	for _, c := range v.ready {
		b := v.bindings[c.Name]
		if c.BrokenAbove != "" {
			continue // the broken file may have hidden it, so it does not start unasked
		}
		b.fetchOnce.Do(func() {
			finish := sync.OnceFunc(func() { close(b.fetched) })
			switch catalog, fresh := s.hub.pool.Cache.Catalog(b.cacheKey); {
			case catalog == nil:
				if v.only == "" {
					time.AfterFunc(firstListWait, finish)
				}
				go func() {
					defer finish()
					b.fetch()
				}()
			case !fresh:
				time.AfterFunc(staleDelay, b.fetch)
				fallthrough
			default:
				finish()
			}
		})
	}
}

func (b *binding) fetch() {
	s := b.session
	select {
	case s.hub.starts <- struct{}{}:
	case <-s.ctx.Done():
		return
	}
	leave := sync.OnceFunc(func() { <-s.hub.starts })
	defer time.AfterFunc(startSlot, leave).Stop()
	defer leave()
	if v := s.current(); v.bindings[b.name] == b && s.ctx.Err() == nil {
		_, _, _ = b.connect(s.ctx, v, false) // a failure shows in its health
		b.restLater()
	}
}

// listable returns the view once its catalogs are in, or have had their time.
func (s *Session) listable(ctx context.Context) *view {
	s.warm.Store(true)
	v := s.current()
	s.fetchCatalogs(v)
	waited := false
	for _, c := range v.ready {
		fetched := v.bindings[c.Name].fetched
		select {
		case <-fetched:
			continue
		default:
		}
		if c.BrokenAbove == "" {
			waited = true
			select {
			case <-fetched:
			case <-ctx.Done():
			}
		}
	}
	if waited {
		return s.current()
	}
	return v
}
