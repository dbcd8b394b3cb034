package tree

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// statement is a table header or a key and value, with the nodes it lies within.
type statement struct {
	line int
	path []*Node
}

type memberOf struct {
	table *Node
	key   string
}

type tomlBuilder struct {
	parser  unstable.Parser
	lines   lineCounter
	members map[memberOf]*Node
	headed  map[*Node]bool
	values  int
}

func (d *Document) parseTOML() error {
	b := tomlBuilder{lines: lineCounter{content: d.Content}, members: map[memberOf]*Node{}, headed: map[*Node]bool{}}
	b.parser.Reset([]byte(strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(d.Content))) // TOML has no lone CR
	d.Root = &Node{Kind: Map, Line: 1}
	table := []*Node{d.Root}
	for b.parser.NextExpression() {
		var path []*Node
		var err error
		if expression := b.parser.Expression(); expression.Kind == unstable.KeyValue {
			path, err = b.assign(table, expression)
		} else {
			path, err = b.header(d.Root, expression)
			table = path
		}
		if err != nil {
			return err
		}
		d.statements = append(d.statements, statement{path[len(path)-1].head, path})
	}
	var fault *unstable.ParserError
	if !errors.As(b.parser.Error(), &fault) {
		return b.parser.Error()
	}
	// The parser's own message may quote the text.
	line := lineAt(d.Content, cap(b.parser.Data())-cap(fault.Highlight))
	switch {
	case strings.Contains(fault.Message, "nest"):
		return errTooDeep(line)
	case strings.Contains(fault.Message, "escape"), strings.Contains(fault.Message, "unicode"):
		return &Error{line, "invalid TOML: a backslash starts no valid escape; put a path in 'single quotes'"}
	}
	return d.blame(line, "check the quotes, commas and brackets here")
}

// walk follows a dotted key, making tables on the way, and returns the path to
// its last part and whether that part is new.
func (b *tomlBuilder) walk(from []*Node, expression *unstable.Node) (path []*Node, fresh bool, err error) {
	path = slices.Clone(from)
	for key := expression.Key(); key.Next(); {
		line, name := b.lines.at(int(key.Node().Raw.Offset)), string(key.Node().Data)
		table := path[len(path)-1]
		if table.inline && len(path) > len(from) {
			return nil, false, errRepeated(line, table.Key)
		} else if table.Kind == List {
			table = table.Items[len(table.Items)-1]
			path = append(path, table)
		}
		if len(path) > MaxDepth {
			return nil, false, errTooDeep(line)
		}
		member := b.members[memberOf{table, name}]
		if fresh = member == nil; fresh {
			member = &Node{Kind: Map, Key: name, Line: line}
			b.members[memberOf{table, name}] = member
			table.Items = append(table.Items, member)
		}
		if b.values++; b.values > MaxValues {
			return nil, false, errTooMany(line)
		}
		member.head = line
		path = append(path, member)
	}
	return path, fresh, nil
}

func (b *tomlBuilder) header(root *Node, expression *unstable.Node) ([]*Node, error) {
	path, fresh, err := b.walk([]*Node{root}, expression)
	if err != nil {
		return nil, err
	}
	table := path[len(path)-1]
	switch array := expression.Kind == unstable.ArrayTable; {
	case array && (fresh || table.Kind == List && !table.inline):
		element := &Node{Kind: Map, Line: table.head, head: table.head}
		table.Kind, table.Items = List, append(table.Items, element)
		return append(path, element), nil
	case array || table.Kind != Map || table.inline || b.headed[table]:
		return nil, errRepeated(table.head, table.Key)
	}
	b.headed[table] = true
	return path, nil
}

func (b *tomlBuilder) assign(table []*Node, expression *unstable.Node) ([]*Node, error) {
	path, fresh, err := b.walk(table, expression)
	if err != nil {
		return nil, err
	} else if n := path[len(path)-1]; !fresh {
		return nil, errRepeated(n.head, n.Key)
	}
	return path, b.fill(path, expression.Value())
}

// fill gives the last node of path its value.
func (b *tomlBuilder) fill(path []*Node, value *unstable.Node) error {
	n := path[len(path)-1]
	n.inline = true
	if b.values++; b.values > MaxValues {
		return errTooMany(n.Line)
	}
	switch value.Kind {
	case unstable.Array, unstable.InlineTable:
		if n.Kind = Map; value.Kind == unstable.Array {
			n.Kind = List
		}
		if len(path) > MaxDepth {
			return errTooDeep(n.Line)
		}
		for children := value.Children(); children.Next(); {
			var err error
			if n.Kind == Map {
				_, err = b.assign(path, children.Node())
			} else {
				item := &Node{Line: b.lines.at(int(children.Node().Raw.Offset))}
				n.Items = append(n.Items, item)
				err = b.fill(append(path, item), children.Node())
			}
			if err != nil {
				return err
			}
		}
	case unstable.Integer, unstable.Float:
		n.Kind, n.Text = Number, strings.ReplaceAll(string(value.Data), "_", "")
	case unstable.Bool:
		n.Kind, n.Text = Bool, string(value.Data)
	default:
		n.Kind, n.Text = String, string(value.Data)
	}
	return nil
}
