package tree

import (
	"slices"
	"strings"
)

// appendTOML adds tables at the end of the file. The collection must be the
// root or one of its members.
func (d *Document) appendTOML(collection *Node, tables []*Node) {
	prefix := ""
	if collection != d.Root {
		prefix = tomlKey(collection.Key) + "."
	}
	var text strings.Builder
	for _, table := range tables {
		writeTable(&text, prefix, table)
	}
	added := text.String()
	if d.Content == "" {
		added = strings.TrimPrefix(added, "\n")
	}
	d.InsertLines(d.LineCount()+1, added)
}

func writeTable(out *strings.Builder, prefix string, table *Node) {
	name := prefix + tomlKey(table.Key)
	if len(table.Items) > 0 && !slices.ContainsFunc(table.Items, func(n *Node) bool { return n.Kind != Map }) {
		for _, inner := range table.Items {
			writeTable(out, name+".", inner)
		}
		return
	}
	out.WriteString("\n[" + name + "]\n")
	for _, member := range table.Items {
		out.WriteString(tomlKey(member.Key) + " = " + tomlValue(member) + "\n")
	}
}

func tomlKey(key string) string {
	if key != "" && strings.Trim(key, letters+"0123456789_-") == "" {
		return key
	}
	return tomlValue(NewString("", key))
}

func tomlValue(n *Node) string {
	parts := make([]string, len(n.Items))
	for i, item := range n.Items {
		if parts[i] = tomlValue(item); n.Kind == Map {
			parts[i] = tomlKey(item.Key) + " = " + parts[i]
		}
	}
	switch n.Kind {
	case Map:
		return "{ " + strings.Join(parts, ", ") + " }"
	case List:
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return strings.ReplaceAll(CompactJSON(n), "\x7f", `\u007f`)
	}
}

// removeTOML drops every statement within the items, wherever in the file it
// stands, and the blank line above each header. Comments between them stay.
func (d *Document) removeTOML(items []*Node) {
	gone := setOf(items)
	for i, s := range d.statements {
		if !slices.ContainsFunc(s.path, func(n *Node) bool { return gone[n] }) {
			continue
		}
		first, last := s.line, d.LineCount()
		if i+1 < len(d.statements) {
			last = d.statements[i+1].line - 1
		}
		for last > first && (d.Blank(last) || strings.HasPrefix(strings.TrimSpace(d.LineText(last)), "#")) {
			last--
		}
		if first > 1 && d.Blank(first-1) {
			first--
		}
		d.ReplaceLines(first, last, "")
	}
}
