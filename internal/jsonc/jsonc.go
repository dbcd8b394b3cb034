// Package jsonc lets a strict decoder read JSON that has comments and trailing
// commas, at its true offsets.
package jsonc

import "strings"

// Blank overwrites comments with spaces to give bare, and trailing commas too to
// give strict. It stops at a comment that never ends, whose offset is unclosed,
// which is otherwise -1.
func Blank(content string) (bare string, strict []byte, unclosed int) {
	blanked := []byte(content)
	var trailingCommas []int
	comma := -1 // one that follows a value, with nothing after it so far
	previous := byte('[')
	for i := 0; i < len(content); i++ {
		c := content[i]
		switch {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			continue
		case c == '/' && (strings.HasPrefix(content[i:], "//") || strings.HasPrefix(content[i:], "/*")):
			size := commentSize(content[i:])
			if size < 0 {
				return string(blanked), blanked, i
			}
			copy(blanked[i:], strings.Repeat(" ", size))
			i += size - 1
			continue
		case c == '"':
			for i++; i < len(content) && content[i] != '"'; i++ {
				if content[i] == '\\' {
					i++
				}
			}
		case (c == '}' || c == ']') && comma >= 0:
			trailingCommas = append(trailingCommas, comma)
		}
		comma = -1
		if c == ',' && strings.IndexByte("[{,:", previous) < 0 {
			comma = i
		}
		previous = c
	}
	bare = string(blanked)
	for _, at := range trailingCommas {
		blanked[at] = ' '
	}
	return bare, blanked, -1
}

// commentSize is the length of the comment that opens text, or -1 if it has no end.
func commentSize(text string) int {
	if text[1] == '/' {
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	}
	if end := strings.Index(text[2:], "*/"); end >= 0 {
		return end + len("/**/")
	}
	return -1
}
