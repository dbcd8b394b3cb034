package config

import (
	"slices"
	"strings"

	"dsh-mcp/internal/config/tree"
	"dsh-mcp/internal/connector"
)

// A yml layer is a DSH patch list. These spellings are the TypeScript tool's,
// which may share the file.
const (
	beginMarker  = "# >>> dsh-project-mcp-manager:mcp:begin"
	endMarker    = "# <<< dsh-project-mcp-manager:mcp:end"
	rowIDPrefix  = "panel-mcp-"
	clientPlugin = "@deepseek-ai/dsh-mcp-client"
)

// block is the lines of the two markers. Without them the whole file counts.
type block struct{ begin, end int }

func (b block) present() bool { return b.begin > 0 }

func (b block) holds(line int) bool { return !b.present() || b.begin < line && line < b.end }

func findBlock(d *tree.Document) (block, error) {
	var b block
	for line := 1; line <= d.LineCount(); line++ {
		text := strings.TrimSpace(d.LineText(line))
		begins, ends := strings.HasPrefix(text, beginMarker), strings.HasPrefix(text, endMarker)
		switch {
		case begins && b.begin == 0:
			b.begin = line
		case ends && b.begin > 0 && b.end == 0:
			b.end = line
		case begins || ends:
			return b, &tree.Error{Line: line, Problem: "this marker is out of place; keep one begin marker and, below it, one end marker"}
		}
	}
	if b.present() && b.end == 0 {
		return b, &tree.Error{Line: b.begin, Problem: `the managed block has no end marker; close it with the line "` + endMarker + `"`}
	}
	if at := slices.IndexFunc(d.TaggedLines, b.holds); at >= 0 {
		return b, &tree.Error{Line: d.TaggedLines[at], Problem: taggedProblem}
	}
	return b, nil
}

const taggedProblem = "a YAML tag such as !!js is never evaluated; write the value, or ${VAR}"

// findRows reads a top-level list: patch rows, alone or under insert, or plain entries.
func (r *reader) findRows(root *tree.Node) error {
	for _, item := range root.Items {
		insert, err := only(item, "insert")
		switch {
		case err != nil:
			return err
		case insert.Is(tree.List):
			for _, row := range insert.Items {
				r.addRow(row, insert)
			}
		case insert.Is(tree.Map):
			return &tree.Error{Line: insert.Line, Problem: `"insert" must hold a list; start each row with a dash`}
		case !insert.Is(tree.Null):
			r.addRow(item, root)
		}
	}
	return nil
}

func (r *reader) addRow(row, list *tree.Node) {
	name, patchRow := rowName(row)
	switch {
	case !row.Is(tree.Map):
		if r.block.holds(row.Line) {
			r.note(row.Line, "this item is not a row, and is ignored")
		}
	case name == "" && patchRow && pluginOf(row) != clientPlugin: // another plugin's
	case !r.block.holds(row.Line):
		r.outside++
		r.note(row.Line, tree.Label(name)+" is outside the managed block, and is ignored; move it between the markers")
	default:
		r.add(name, row, list, patchRow)
	}
}

func rowName(row *tree.Node) (name string, patchRow bool) {
	if row.Get("config") == nil && namesServer(row) {
		return ownName(row), false
	}
	id := row.Get("id").String()
	fromID, ours := strings.CutPrefix(id, rowIDPrefix)
	serverName := row.Get("config", "serverName").String()
	switch {
	case ours && (serverName == "" || connector.CheckName(fromID, connector.ScopeProject) == nil):
		return fromID, true
	case serverName == "" && pluginOf(row) == clientPlugin:
		return id, true
	}
	return serverName, true
}

func pluginOf(row *tree.Node) string {
	if plugin := row.Get("plugin"); plugin != nil {
		return plugin.Text
	}
	return row.Get("name").String()
}

// rowFields joins a row's config with what stands beside it, so that a switch
// or a filter counts on either level.
func (e *entryReader) rowFields(row *tree.Node) []*tree.Node {
	own := e.index(row.Items)
	if plugin := pluginOf(row); plugin != "" && plugin != clientPlugin {
		e.fault(row.Get("name"), "name", "must be "+clientPlugin+" in a row that defines a server")
	}
	config := own.take("config")
	if config.Get("serverName").String() == "" && !strings.HasPrefix(row.Get("id").String(), rowIDPrefix) {
		e.fault(config, "serverName", "is missing; name the server in its config")
	}
	if config != nil && !config.Is(tree.Map) {
		e.mistyped(config, "config", "must hold the server's fields")
	}
	for _, key := range []string{"id", "name", "plugin", "insert"} {
		own.take(key)
	}
	return append(own.rest(), config.Members()...)
}
