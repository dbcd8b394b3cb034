package wire

import "sync"

// smallBuffer is the most that an idle stream keeps for itself.
const smallBuffer = 64 << 10

// largeBuffers lends room for large messages. A run of them then allocates once,
// and the collector takes the room back when the run is over.
var largeBuffers sync.Pool

// Grow returns buf with room for n more bytes.
func Grow(buf []byte, n int) []byte {
	need := len(buf) + n
	if need <= cap(buf) {
		return buf
	}
	if need > smallBuffer {
		if lent, _ := largeBuffers.Get().(*[]byte); lent != nil && cap(*lent) >= need {
			return append((*lent)[:0], buf...)
		}
	}
	return append(make([]byte, 0, max(need, 2*cap(buf))), buf...)
}

// Recycle empties buf. A large one is given back, and must not be used again.
func Recycle(buf []byte) []byte {
	if cap(buf) <= smallBuffer {
		return buf[:0]
	}
	largeBuffers.Put(new(buf))
	return nil
}
