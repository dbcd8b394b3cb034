package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

// Hit is one document found. Scores compare only within one search.
type Hit struct {
	Doc   int
	Score float64
}

var (
	nameBonus    float32 = 0.5 // for a name of which the query explains every word
	twinDiscount float32 = 0.7
	closeEnough  float32 = 0.5
)

// exactScore is more than any sum of concepts.
const exactScore = 1e4

// A tally is what one search has learnt about one document.
type tally struct {
	score, best    float32 // best is the part of score that the latest concept gave
	concept        uint8   // the latest concept that matched, from 1
	twins          uint8   // how many copies of this document have been ranked
	close, distant uint16  // the words of its name that the query explains
}

var tallyPool = sync.Pool{New: func() any { return new([]tally) }}

// Search returns the limit best documents for query, best first, leaving out
// those that visible rejects; visible may be nil. A tool whose name is the whole
// query, with or without its connector's, comes first.
func (x *Index) Search(query string, limit int, visible func(doc int) bool) []Hit {
	query = clip(strings.TrimSpace(query), maxQueryBytes)
	if limit <= 0 || query == "" {
		return nil
	}
	pooled := tallyPool.Get().(*[]tally)
	defer tallyPool.Put(pooled)
	*pooled = slices.Grow((*pooled)[:0], len(x.docs))
	tallies := (*pooled)[:len(x.docs)]
	clear(tallies)

	for i, c := range x.readQuery(query) {
		x.tallyConcept(tallies, uint8(i+1), c)
	}
	names := readNames(query)
	best := leaders{limit: min(limit, len(x.docs))}
	for doc := range tallies {
		t, info := &tallies[doc], &x.docs[doc]
		exact := names.match(info)
		if t.score == 0 && exact == 0 {
			continue
		}
		score := t.score * (1 + nameBonus*t.nameCoverage(info))
		if score+exact <= best.floor || visible != nil && !visible(doc) {
			continue
		}
		first := &tallies[info.twin]
		if first.twins > 0 {
			score *= twinDiscount
		}
		first.twins = 1
		best.offer(doc, score+exact)
	}
	return best.ranked()
}

func (x *Index) tallyConcept(tallies []tally, number uint8, c concept) {
	for _, choice := range c {
		weight := choice.weight / math.MaxUint16
		for _, p := range x.postings[x.starts[choice.id]:x.starts[choice.id+1]] {
			t := &tallies[p.doc]
			if t.concept != number {
				t.concept, t.best = number, 0
			}
			if score := weight * float32(p.strength); score > t.best {
				t.score += score - t.best
				t.best = score
			}
			t.distant |= p.nameWords
			if choice.closeness >= closeEnough {
				t.close |= p.nameWords
			}
		}
	}
}

// nameCoverage is the share of a document's name that the query explains.
func (t *tally) nameCoverage(info *docInfo) float32 {
	if t.distant == 0 {
		return 0
	}
	return float32(bits.OnesCount16(t.close)+bits.OnesCount16(t.distant)) / float32(2*bits.OnesCount16(info.nameWords))
}

// names holds the ways to read a whole query as the name of a tool.
type names struct{ whole, connector, tool term }

func readNames(query string) names {
	n := names{whole: hashName(query)}
	for _, separator := range []string{"__", "/", ":", ".", " "} {
		if connector, tool, ok := strings.Cut(strings.TrimPrefix(query, "mcp__"), separator); ok {
			n.connector, n.tool = hashName(connector), hashName(tool)
			break
		}
	}
	return n
}

func (n names) match(info *docInfo) float32 {
	if info.name == n.whole || info.name == n.tool && info.connector == n.connector {
		return exactScore
	}
	return 0
}

// leaders keeps the best hits offered. Among equals the earlier one wins.
type leaders struct {
	hits  []Hit
	limit int
	floor float32 // what a hit must beat
}

func (l *leaders) offer(doc int, score float32) {
	if score <= l.floor {
		return
	}
	if l.hits = append(l.hits, Hit{doc, float64(score)}); len(l.hits) == 2*l.limit {
		l.floor = float32(l.ranked()[l.limit-1].Score)
	}
}

func (l *leaders) ranked() []Hit {
	slices.SortFunc(l.hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
	l.hits = l.hits[:min(len(l.hits), l.limit)]
	return l.hits
}
