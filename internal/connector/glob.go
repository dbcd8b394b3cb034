package connector

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Filter is a file's tool filter. Deny wins. A nil Allow allows every tool and
// an empty one allows none.
type Filter struct {
	Allow []string
	Deny  []string
}

// Globs matches tools against patterns: * and ? (neither matches /), **, and
// classes such as [a-z] and [!a]. The zero value matches nothing.
type Globs []glob

type glob struct {
	text   string
	re     *regexp.Regexp // nil for a plain name
	fullID bool           // the pattern is for DSH's mcp__<connector>__<tool>
}

// CompileGlobs returns the valid patterns, and an error if there are others.
// An invalid pattern still matches the name that is spelled the same.
func CompileGlobs(patterns []string) (Globs, error) {
	var globs Globs
	var faults []error
	for i, pattern := range patterns {
		g := glob{text: pattern, fullID: strings.Contains(pattern, "mcp__")}
		if strings.ContainsAny(pattern, "*?[") {
			var err error
			if g.re, err = regexp.Compile(globExpression(pattern)); err != nil {
				faults = append(faults, fmt.Errorf("pattern %d is not a valid glob; check its [ranges]", i+1))
			}
		}
		globs = append(globs, g)
	}
	return globs, errors.Join(faults...)
}

// Match reports whether any pattern matches the connector's tool.
func (globs Globs) Match(connector, tool string) bool {
	for _, g := range globs {
		if g.match(tool) || g.fullID && g.match("mcp__"+connector+"__"+tool) {
			return true
		}
	}
	return false
}

func (g glob) match(name string) bool {
	return name == g.text || g.re != nil && g.re.MatchString(name)
}

func globExpression(pattern string) string {
	var re strings.Builder
	for pattern != "" {
		size := 1
		switch end := strings.IndexByte(pattern, ']'); {
		case strings.HasPrefix(pattern, "**"):
			size = 2
			re.WriteString(".*")
		case pattern[0] == '*':
			re.WriteString("[^/]*")
		case pattern[0] == '?':
			re.WriteString("[^/]")
		case pattern[0] == '[' && end > 1:
			size = end + 1
			re.WriteByte('[')
			class := pattern[1:end]
			if class[0] == '!' || class[0] == '^' {
				re.WriteByte('^')
				class = class[1:]
			}
			re.WriteString(regexp.QuoteMeta(class) + "]")
		default:
			re.WriteString(regexp.QuoteMeta(pattern[:1]))
		}
		pattern = pattern[size:]
	}
	return "(?s)^" + re.String() + "$"
}
