package search

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A term is the hash of a stem, of a CJK character, or of a run of those.
type term uint64

const hashPrime = 1099511628211

// hash is FNV-1a, which unlike hash/maphash is the same in every process.
func hash[T string | []byte](text T) term { return extend(14695981039346656037, text) }

// extend continues a hash with more text.
func extend[T string | []byte](h term, text T) term {
	for i := range len(text) {
		h = (h ^ term(text[i])) * hashPrime
	}
	return h
}

// then returns the term for t followed by next.
func (t term) then(next term) term { return (t^t>>29)*hashPrime + next }

// A token is one word, or one character of a script written without spaces.
type token struct {
	term       term
	whole      term  // if it is the first hump of a word such as GitHub, that whole word
	start, end int32 // of its stem in tokenizer.stems
	cjk        bool
	joined     bool // no punctuation separates it from the token before
}

// maxWordBytes is the longest word kept. Longer runs are hashes or encoded data.
const maxWordBytes = 40

// A tokenizer splits prose and identifiers alike, reusing its buffers.
type tokenizer struct {
	tokens []token
	stems  []byte
	start  int // of the word being read, in stems
	joined bool
}

// split returns the tokens of text, which are valid until the next call.
func (z *tokenizer) split(text string) []token {
	z.tokens, z.stems, z.start, z.joined = z.tokens[:0], z.stems[:0], 0, false
	wholeEnd := 0
	for i := 0; i < len(text); {
		run := i
		for i < len(text) && isLower(text[i]) {
			i++
		}
		z.stems = append(z.stems, text[run:i]...)
		if i == len(text) {
			break
		}
		switch c := text[i]; {
		case c == ' ' || c == '_' || c == '-':
			z.endWord()
		case isUpper(c):
			if startsHump(text, i) {
				z.endWord()
				if i >= wholeEnd {
					wholeEnd = z.keepWhole(text, i)
				}
			}
			z.stems = append(z.stems, c+'a'-'A')
		case isDigit(c):
			z.stems = append(z.stems, c)
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(text[i:])
			z.addRune(r)
			i += size - 1
		default:
			z.endWord()
			z.joined = z.joined && c == '\''
		}
		i++
	}
	z.endWord()
	return z.tokens
}

// startsHump reports whether the capital at i starts a word, as in readFile and
// HTTPServer but not in URLs.
func startsHump(text string, i int) bool {
	if i == 0 {
		return false
	}
	if before := text[i-1]; !isUpper(before) {
		return isLower(before) || isDigit(before)
	}
	return i+2 < len(text) && isLower(text[i+1]) && isLower(text[i+2])
}

// keepWhole notes on the last token the word whose second hump starts at i, so
// that "github" finds GitHub. It returns where the word ends.
func (z *tokenizer) keepWhole(text string, i int) (end int) {
	start, end := i, i
	for start > 0 && isAlphanumeric(text[start-1]) {
		start--
	}
	for end < len(text) && isAlphanumeric(text[end]) {
		end++
	}
	if len(z.tokens) > 0 && end-start <= maxWordBytes {
		z.tokens[len(z.tokens)-1].whole = hash(stem([]byte(strings.ToLower(text[start:end]))))
	}
	return end
}

func (z *tokenizer) addRune(r rune) {
	if r >= '！' && r <= '～' { // full-width ASCII, as CJK input methods type it
		r -= '！' - '!'
	}
	switch {
	case isCJK(r):
		z.endWord()
		z.stems = utf8.AppendRune(z.stems, r)
		z.emit(true)
	case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
		z.stems = utf8.AppendRune(z.stems, unicode.ToLower(r))
	default:
		z.endWord()
		z.joined = z.joined && r == '’'
	}
}

func (z *tokenizer) endWord() {
	word := z.stems[z.start:]
	if len(word) == 0 || len(word) > maxWordBytes || isArticle(word) {
		z.stems = z.stems[:z.start]
		return
	}
	z.stems = z.stems[:z.start+len(stem(word))]
	z.emit(false)
}

func (z *tokenizer) emit(cjk bool) {
	z.tokens = append(z.tokens, token{
		term: hash(z.stems[z.start:]), start: int32(z.start), end: int32(len(z.stems)), cjk: cjk, joined: z.joined,
	})
	z.start, z.joined = len(z.stems), true
}

func (z *tokenizer) stemOf(t token) []byte { return z.stems[t.start:t.end] }

// isArticle picks the words dropped outright, so that "take a picture" and
// "take the picture" are one phrase. The "s" is what an apostrophe leaves.
func isArticle(word []byte) bool {
	switch string(word) {
	case "a", "an", "the", "s":
		return true
	}
	return false
}

func isCJK(r rune) bool {
	return r >= 0x4E00 && r <= 0x9FFF || r >= 0x1100 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

func isLower(c byte) bool { return c-'a' < 26 }
func isUpper(c byte) bool { return c-'A' < 26 }
func isDigit(c byte) bool { return c-'0' < 10 }

func isAlphanumeric(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }

// clip returns at most limit bytes of text. A character cut in two reads as punctuation.
func clip(text string, limit int) string { return text[:min(len(text), limit)] }
