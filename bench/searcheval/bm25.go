package main

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

// The textbook constants.
const k1, lengthEffect = 1.2, 0.75

var (
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	word      = regexp.MustCompile(`\p{Han}|[^\p{Han}\p{P}\p{S}\p{Z}\p{C}]+`)
)

func unstemmed(word string) string    { return word }
func snowballStem(word string) string { return english.Stem(word, true) }

// words shares no code with the ranker that it is a baseline for. It splits
// identifiers, and takes each Chinese character as a word.
func words(text string, stem func(string) string) []string {
	found := word.FindAllString(strings.ToLower(camelHump.ReplaceAllString(text, "$1 $2")), -1)
	for i := range found {
		found[i] = stem(found[i])
	}
	return found
}

// bm25Ranker ranks by Okapi BM25 over a tool's server, name and description.
func bm25Ranker(tools []tool, stem func(string) string) ranker {
	counts := map[string]map[int]float64{}
	lengths := make([]float64, len(tools))
	var meanLength float64
	for i, t := range tools {
		for _, w := range words(t.Server+" "+t.Name+" "+t.Description, stem) {
			if counts[w] == nil {
				counts[w] = map[int]float64{}
			}
			counts[w][i]++
			lengths[i]++
		}
		meanLength += lengths[i] / float64(len(tools))
	}
	return func(query string) (labels []string) {
		scores := map[int]float64{}
		for _, w := range words(query, stem) {
			holders := float64(len(counts[w]))
			idf := math.Log(1 + (float64(len(tools))-holders+0.5)/(holders+0.5))
			for i, count := range counts[w] {
				scores[i] += idf * count * (k1 + 1) / (count + k1*(1-lengthEffect+lengthEffect*lengths[i]/meanLength))
			}
		}
		ranked := slices.SortedFunc(maps.Keys(scores), func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
		for _, i := range ranked[:min(depth, len(ranked))] {
			labels = append(labels, tools[i].label())
		}
		return labels
	}
}
