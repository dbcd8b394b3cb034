package tree

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// splice puts text in place of the bytes from start up to end.
type splice struct {
	start, end int
	text       string
}

// Append adds items to the end of a collection. Like every edit, it leaves the
// tree as it is and shows in Edited; parse that to learn whether it worked.
func (d *Document) Append(collection *Node, items ...*Node) error {
	switch {
	case len(items) == 0:
		return nil
	case d.Syntax == JSON:
		d.appendJSON(collection, items)
		return nil
	case collection.inline:
		return errInline(collection)
	case d.Syntax == TOML:
		d.appendTOML(collection, items)
		return nil
	}
	return d.InsertAfter(collection, collection.Items[len(collection.Items)-1], items...)
}

// Replace puts item in the place of old, which is one of a collection's.
func (d *Document) Replace(collection, old, item *Node) error {
	switch {
	case d.Syntax == JSON:
		d.replaceJSON(collection, old, item)
	case d.Syntax == YAML && d.replaceWord(old, item):
	case collection.inline:
		return errInline(collection)
	case d.Syntax == TOML:
		d.removeTOML([]*Node{old})
		d.appendTOML(collection, []*Node{item})
	default:
		d.replaceYAML(collection, old, item)
	}
	return nil
}

// Remove takes some of a collection's items out, undoing Append byte for byte.
func (d *Document) Remove(collection *Node, items ...*Node) error {
	switch {
	case d.Syntax == JSON:
		d.removeJSON(collection, items)
	case collection.inline:
		return errInline(collection)
	case d.Syntax == TOML:
		d.removeTOML(items)
	default:
		for _, item := range items {
			first, last, _ := d.linesOf(collection, item)
			d.ReplaceLines(first, last, "")
		}
	}
	return nil
}

// Inline reports whether n is written in a form that cannot be edited within.
func (n *Node) Inline() bool { return n.inline }

func errInline(n *Node) error {
	return &Error{n.Line, "this is written inline or as an alias, which cannot be edited safely; put each item on its own line, or edit it by hand"}
}

// Edited returns the text with the pending edits applied, and forgets them.
func (d *Document) Edited() Text {
	content, newline := d.Content, d.newline()
	// Edits by line see a last line that ends like the others.
	unterminated := d.Syntax != JSON && content != "" && !strings.ContainsAny(content[len(content)-1:], "\r\n")
	if unterminated {
		content += newline
	}
	slices.SortStableFunc(d.splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	done := 0
	for _, s := range d.splices {
		out.WriteString(content[done:max(done, min(s.start, len(content)))])
		out.WriteString(strings.ReplaceAll(s.text, "\n", newline))
		done = max(done, min(s.end, len(content)))
	}
	out.WriteString(content[done:])
	d.splices = nil
	if unterminated {
		return Text{strings.TrimSuffix(out.String(), newline), d.encoding}
	}
	return Text{out.String(), d.encoding}
}

func (d *Document) newline() string {
	switch at := strings.IndexAny(d.Content, "\r\n"); {
	case at < 0:
		return "\n"
	case strings.HasPrefix(d.Content[at:], "\r\n"):
		return "\r\n"
	default:
		return d.Content[at : at+1]
	}
}

func (d *Document) splice(start, end int, text string) {
	d.splices = append(d.splices, splice{start, end, text})
}

// LineCount is the number of lines in the text.
func (d *Document) LineCount() int {
	if d.lineStarts == nil {
		d.lineStarts = []int{0}
		for i, r := range d.Content {
			if r == '\n' || r == '\r' && !strings.HasPrefix(d.Content[i:], "\r\n") ||
				d.Syntax == YAML && (r == '\u0085' || r == '\u2028' || r == '\u2029') {
				d.lineStarts = append(d.lineStarts, i+utf8.RuneLen(r))
			}
		}
		if d.lineStarts[len(d.lineStarts)-1] < len(d.Content) {
			d.lineStarts = append(d.lineStarts, len(d.Content)+len(d.newline()))
		}
	}
	return len(d.lineStarts) - 1
}

func (d *Document) lineStart(line int) int {
	count := d.LineCount()
	return d.lineStarts[min(max(line, 1)-1, count)]
}

// LineText returns a line without its ending.
func (d *Document) LineText(line int) string {
	size := len(d.Content)
	return strings.TrimRight(d.Content[min(d.lineStart(line), size):min(d.lineStart(line+1), size)], "\r\n")
}

// Blank reports whether a line holds only spaces.
func (d *Document) Blank(line int) bool { return strings.TrimSpace(d.LineText(line)) == "" }

// ReplaceLines puts text, each line of which ends in "\n", in place of the lines
// from first to last.
func (d *Document) ReplaceLines(first, last int, text string) {
	d.splice(d.lineStart(first), d.lineStart(last+1), text)
}

// InsertLines puts text before a line, which may be one past the last.
func (d *Document) InsertLines(before int, text string) { d.ReplaceLines(before, before-1, text) }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func setOf(nodes []*Node) map[*Node]bool {
	set := make(map[*Node]bool, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return set
}
