package config

import (
	"errors"
	"slices"
	"strings"

	"dsh-mcp/internal/config/tree"
)

// appendRows puts new rows after the last one, or in a managed block of their own.
func (d *Document) appendRows(rows []*tree.Node) error {
	doc, root := d.document, d.document.Root
	if entries := d.File.Entries; len(entries) > 0 && !entries[len(entries)-1].collection.Inline() {
		last := entries[len(entries)-1]
		return doc.InsertAfter(last.collection, last.node, rows...)
	}
	insert := tree.NewMap("", tree.NewList("insert", rows...))
	indent := ""
	if len(itemsOf(root)) > 0 {
		first := doc.LineText(root.Line)
		indent = first[:len(first)-len(strings.TrimLeft(first, " "))]
	}
	text := tree.FormatYAML(tree.NewList("", insert), indent)
	emptyList := root != nil && strings.TrimSpace(doc.LineText(root.Line)) == "[]"
	if !d.block.present() {
		text = beginMarker + "\n" + text + endMarker + "\n"
	}
	switch {
	case emptyList && d.block.holds(root.Line):
		doc.ReplaceLines(root.Line, root.Line, text)
	case root != nil && root.Inline(), len(d.File.Entries) > 0 && !d.block.present():
		return doc.Append(root, insert) // markers would hide the rows that are there
	case d.block.present():
		doc.InsertLines(d.block.end, text)
	case doc.Content == "":
		doc.InsertLines(1, text)
	default:
		doc.InsertLines(doc.LineCount()+1, "\n"+text)
	}
	return nil
}

// removeRows takes rows out of their lists, and with them each insert and
// marker pair that is left empty: the TypeScript tool rejects an empty pair.
func (d *Document) removeRows(gone map[*tree.Node][]*tree.Node) error {
	doc, root := d.document, d.document.Root
	errs := []error{doc.Remove(root, gone[root]...)}
	left, leftInBlock := 0, 0
	for _, item := range root.Items {
		insert := item.Get("insert")
		rows := gone[insert]
		emptied := len(rows) > 0 && len(rows) == len(insert.Items) && len(item.Items) == 1
		switch {
		case slices.Contains(gone[root], item):
			continue
		case emptied && insert.Inline():
			errs = append(errs, doc.Remove(root, item))
			continue
		case emptied: // only its own line, so that comments above the rows stay
			doc.ReplaceLines(item.Line, item.Line, "")
		case d.block.holds(item.Line):
			leftInBlock++
			fallthrough
		default:
			left++
		}
		if len(rows) > 0 {
			errs = append(errs, doc.Remove(insert, rows...))
		}
	}
	if d.block.present() && leftInBlock == 0 {
		d.removeMarkers(left == 0)
	}
	return errors.Join(errs...)
}

func (d *Document) removeMarkers(nothingLeft bool) {
	doc, begin := d.document, d.block.begin
	if d.outside > 0 { // without the markers those rows would start to count
		doc.InsertLines(d.block.end, "- insert: []\n")
		return
	}
	doc.ReplaceLines(d.block.end, d.block.end, "")
	switch appended := begin > 2 && doc.Blank(begin-1) && d.block.end == doc.LineCount(); {
	case appended:
		doc.ReplaceLines(begin-1, begin, "")
	case nothingLeft && begin == 1:
		doc.ReplaceLines(begin, begin, "\n[]\n")
	case nothingLeft:
		doc.ReplaceLines(begin, begin, "[]\n")
	default:
		doc.ReplaceLines(begin, begin, "")
	}
}
