package search

import "container/heap"

// twinDiscounts is what a score keeps once that many copies of the same tool
// have been ranked, so that copies do not crowd out every other answer.
var twinDiscounts = [...]float32{1, 0.65, 0.4, 0.25}

type candidate struct {
	doc, twin int32
	score     float32
	copies    uint8 // how many ranked copies score allows for
}

// A ranking is a heap with the best candidate on top. Among equals the earlier
// document wins.
type ranking []candidate

// take removes the limit best visible candidates. It asks visible only about
// those that reach the top.
func (r *ranking) take(limit int, visible func(doc int) bool) []Hit {
	heap.Init(r)
	var hits []Hit
	ranked := map[int32]uint8{} // by twin
	for len(*r) > 0 && len(hits) < limit {
		c := &(*r)[0]
		copies := ranked[c.twin]
		if copies > c.copies && c.score < exactScore {
			c.score *= twinDiscounts[copies] / twinDiscounts[c.copies]
			c.copies = copies
			heap.Fix(r, 0)
			continue
		}
		if visible == nil || visible(int(c.doc)) {
			hits = append(hits, Hit{int(c.doc), float64(c.score)})
			ranked[c.twin] = min(copies+1, uint8(len(twinDiscounts)-1))
		}
		heap.Pop(r)
	}
	return hits
}

func (r *ranking) Len() int      { return len(*r) }
func (r *ranking) Swap(i, j int) { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranking) Push(c any)    { *r = append(*r, c.(candidate)) }

func (r *ranking) Less(i, j int) bool {
	a, b := &(*r)[i], &(*r)[j]
	return a.score > b.score || a.score == b.score && a.doc < b.doc
}

// Pop returns nothing, since take has read the candidate and boxing it would allocate.
func (r *ranking) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
}
