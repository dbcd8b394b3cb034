package search

import (
	"strings"
	"unicode"
)

// exactScore is more than any sum of concepts.
const exactScore = 1e4

// A queryName is a whole query read as the name of a tool.
type queryName struct {
	literal        term
	loose, unfixed term // the second is without DSH's "mcp__"
}

func readName(query string) queryName {
	query = strings.Trim(query, " \t\r\n`\"'")
	return queryName{hash(query), looseName(0, query), looseName(0, strings.TrimPrefix(query, "mcp__"))}
}

// exactness puts the very name first, and then other spellings of it, such as
// "Read file" and "files__read_file" for read_file.
func (n queryName) exactness(info *docInfo) float32 {
	switch {
	case n.literal == info.literalName:
		return 2 * exactScore
	case n.loose != 0 && (n.loose == info.looseName || n.loose == info.fullName || n.unfixed == info.fullName):
		return exactScore
	}
	return 0
}

// looseName continues h with a name's letters and digits, in lower case.
func looseName(h term, name string) term {
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			h = h.then(term(unicode.ToLower(r)))
		}
	}
	return h
}
