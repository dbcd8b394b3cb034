package layers

import "slices"

// Settling reports whether the last Load of p saw an edit that it has not applied yet.
func (l *Loader) Settling(p Place) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := l.places[p]
	return place != nil && slices.ContainsFunc(place.files, func(layer Layer) bool { return l.file(layer.File).pending != nil })
}
