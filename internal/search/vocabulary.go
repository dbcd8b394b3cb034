package search

import (
	_ "embed"
	"iter"
	"strings"
	"sync"
)

var (
	//go:embed vocabulary/common.txt
	commonWords string
	//go:embed vocabulary/changes.txt
	changeWords string
	//go:embed vocabulary/actions.txt
	actionWords string
	//go:embed vocabulary/things.txt
	thingWords string
)

// A vocabulary knows which words and phrases stand for each other. Each line of
// its files is one sense:
//
//	delete remove 删除 < throw_away bin > clear
//
// The first words mean the same. Those after "<" are everyday ways to ask for
// them, and are not looked for in tools. Those after ">" are related, and are
// looked for with less weight. Any part may be empty. An underscore joins a
// phrase, and one form of a word stands for all its inflections.
type vocabulary struct {
	entries map[term]entry
	senses  []sense
	links   []link // links[0] ends every chain
}

type entry struct {
	link    int32 // the first of its senses
	opens   bool  // a longer phrase starts with it
	common  bool  // it says nothing about a tool
	changes bool  // a tool named with it changes something
}

type link struct{ sense, next int32 }

type sense struct{ same, related []term }

var loadVocabulary = sync.OnceValue(parseVocabulary)

func parseVocabulary() *vocabulary {
	const expectedTerms = 5000
	v := &vocabulary{entries: make(map[term]entry, expectedTerms), links: make([]link, 1, expectedTerms)}
	var z tokenizer
	v.mark(&z, commonWords, func(e *entry) { e.common = true })
	v.mark(&z, changeWords, func(e *entry) { e.changes = true })
	for _, file := range []string{actionWords, thingWords} {
		for line := range dataLines(file) {
			v.addSense(&z, line)
		}
	}
	return v
}

func dataLines(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(file) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(line) {
				return
			}
		}
	}
}

func (v *vocabulary) mark(z *tokenizer, file string, set func(*entry)) {
	var e entry
	for line := range dataLines(file) {
		for word := range strings.FieldsSeq(line) {
			t := v.addPhrase(z.split(word))
			e = v.entries[t]
			set(&e)
			v.entries[t] = e
		}
	}
}

func (v *vocabulary) addSense(z *tokenizer, line string) {
	var s sense
	part := ""
	for word := range strings.FieldsSeq(line) {
		if word == "<" || word == ">" {
			part = word
			continue
		}
		t := v.addPhrase(z.split(word))
		if part == ">" {
			s.related = append(s.related, t)
			continue
		}
		if part == "" {
			s.same = append(s.same, t)
		}
		e := v.entries[t]
		v.links = append(v.links, link{sense: int32(len(v.senses)), next: e.link})
		e.link = int32(len(v.links) - 1)
		v.entries[t] = e
	}
	v.senses = append(v.senses, s)
}

// addPhrase makes a phrase recognisable from its first token, and returns its term.
func (v *vocabulary) addPhrase(tokens []token) term {
	t := tokens[0].term
	for _, next := range tokens[1:] {
		e := v.entries[t]
		e.opens = true
		v.entries[t] = e
		t = t.then(next.term)
	}
	if _, known := v.entries[t]; !known {
		v.entries[t] = entry{}
	}
	return t
}

// phrases calls found for each known run of two or more tokens that starts
// tokens, shortest first. The first token must open a phrase.
func (v *vocabulary) phrases(tokens []token, found func(t term, e entry, length int)) {
	t := tokens[0].term
	for n := 1; n < len(tokens) && tokens[n].joined; n++ {
		t = t.then(tokens[n].term)
		e, known := v.entries[t]
		if known && (e.link != 0 || e.common || !e.opens) {
			found(t, e, n+1)
		}
		if !e.opens {
			return
		}
	}
}
