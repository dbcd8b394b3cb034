package wire

// deepestParent bounds the bytes of an address that are searched for its parents.
const deepestParent = 2048

// Subscribed reports whether an update of uri is due to a subscriber. A server may
// name a resource that lies under the one that was subscribed to.
func Subscribed(uri string, has func(subscription string) bool) bool {
	for i := range min(len(uri), deepestParent) {
		if uri[i] == '/' && (has(uri[:i]) || has(uri[:i+1])) {
			return true
		}
	}
	return has(uri)
}
