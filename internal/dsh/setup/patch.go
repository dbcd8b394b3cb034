package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"dsh-mcp/internal/config/tree"
	"dsh-mcp/internal/safefile"
)

const maxPatchBytes = 8 << 20

var errByHand = errors.New("its layout cannot be edited safely; write it as a list with one - item under the other, and try again")

// patch is one of DSH's patch files, with edits that are not yet saved. DSH does
// not boot unless the file is a list, so an edit never leaves anything else.
type patch struct {
	path string
	read []byte // nil if there was no file
	doc  *tree.Document
	was  string
}

func readPatch(path string) (*patch, error) {
	data, err := safefile.Read(path, maxPatchBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parsePatch(path, data)
}

func parsePatch(path string, data []byte) (*patch, error) {
	p := &patch{path: path, read: data}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, p.fault(errors.New("DSH cannot read UTF-16; save the file as UTF-8"))
	}
	text, err := tree.Decode(data)
	if err == nil {
		p.doc, err = parseList(text)
	}
	if err != nil {
		return nil, p.fault(err)
	}
	p.was = text.Content
	return p, nil
}

func parseList(text tree.Text) (*tree.Document, error) {
	doc, err := tree.Parse(text, tree.YAML, maxPatchBytes)
	if err == nil && doc.Root != nil && !doc.Root.Is(tree.List) {
		err = errors.New("DSH needs a list here; start each entry with a dash")
	}
	return doc, err
}

func (p *patch) fault(err error) error { return fmt.Errorf("%s: %w", p.path, err) }

func (p *patch) changed() bool { return p.doc.Content != p.was }

func (p *patch) items() []*tree.Node { return elements(p.doc.Root) }

func elements(list *tree.Node) []*tree.Node {
	if !list.Is(tree.List) {
		return nil
	}
	return list.Items
}

// apply keeps the pending edits if they leave exactly the items wanted.
func (p *patch) apply(want []*tree.Node) error {
	doc, err := parseList(p.doc.Edited())
	if err != nil || !slices.EqualFunc(elements(doc.Root), want, same) {
		return p.fault(errByHand)
	}
	p.doc = doc
	return nil
}

func same(a, b *tree.Node) bool {
	return a.Kind == b.Kind && a.Key == b.Key && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, same)
}

// append adds an item after all the others, which is where it overrides them.
func (p *patch) append(item *tree.Node) error {
	doc, root := p.doc, p.doc.Root
	want := append(slices.Clone(p.items()), item)
	block := tree.FormatYAML(tree.NewList("", item), "")
	switch {
	case root == nil:
		doc.InsertLines(doc.LineCount()+1, block)
	case len(root.Items) == 0 && strings.Contains(doc.LineText(root.Line), "[]"):
		if rest := strings.TrimSpace(strings.Replace(doc.LineText(root.Line), "[]", "", 1)); rest != "" {
			block = rest + "\n" + block
		}
		doc.ReplaceLines(root.Line, root.Line, block)
	case root.Inline():
		return p.appendInBrackets(item, want)
	default:
		if err := doc.Append(root, item); err != nil {
			return p.fault(err)
		}
	}
	return p.apply(want)
}

// appendInBrackets gives the item a line of its own before the closing bracket.
// Only parsing tells whether a comma is there already.
func (p *patch) appendInBrackets(item *tree.Node, want []*tree.Node) error {
	for line := p.doc.LineCount(); line > 0; line-- {
		text := p.doc.LineText(line)
		code, _, _ := strings.Cut(" "+text, " #")
		closing := strings.LastIndexByte(code, ']') - 1
		if closing < 0 {
			continue
		}
		before := text[:closing]
		if before != "" {
			before += "\n"
		}
		for _, format := range []string{"%s  %s,\n%s\n", "%s  , %s\n%s\n"} {
			p.doc.ReplaceLines(line, line, fmt.Sprintf(format, before, tree.CompactJSON(item), text[closing:]))
			if p.apply(want) == nil {
				return nil
			}
		}
		break
	}
	return p.fault(errByHand)
}

// remove takes one item out.
func (p *patch) remove(item *tree.Node) error {
	want := slices.DeleteFunc(slices.Clone(p.items()), func(n *tree.Node) bool { return n == item })
	if p.doc.Root.Inline() {
		p.doc.ReplaceLines(item.Line, item.Line, "")
		return p.apply(want)
	}
	if len(want) == 0 {
		p.doc.InsertLines(p.doc.Root.Line, "[]\n")
	}
	if err := p.doc.Remove(p.doc.Root, item); err != nil {
		return p.fault(err)
	}
	return p.apply(want)
}

// replace puts item in the place of old, so that later overrides of it still hold.
func (p *patch) replace(old, item *tree.Node) error {
	want := slices.Clone(p.items())
	want[slices.Index(want, old)] = item
	if p.doc.Root.Inline() {
		p.doc.ReplaceLines(old.Line, old.Line, strings.Replace(p.doc.LineText(old.Line), tree.CompactJSON(old), tree.CompactJSON(item), 1)+"\n")
	} else if err := p.doc.Replace(p.doc.Root, old, item); err != nil {
		return p.fault(err)
	}
	return p.apply(want)
}

// editRow puts rows, which may be nil, in the place of one row of an item's insert list.
func (p *patch) editRow(item, old, rows *tree.Node) error {
	list := item.Get("insert")
	var err error
	if rows == nil {
		err = p.doc.Remove(list, old)
	} else {
		err = p.doc.Replace(list, old, rows.Items[0])
	}
	if err != nil {
		return p.fault(err)
	}
	at := slices.Index(list.Items, old)
	list.Items = slices.Replace(list.Items, at, at+1, elements(rows)...)
	return p.apply(p.items())
}

// save writes the edits, unless someone else has changed the file meanwhile.
func (p *patch) save() error {
	unlock, err := safefile.Lock(p.path)
	if err != nil {
		return err
	}
	defer unlock()
	data, err := p.doc.Bytes()
	if err != nil {
		return p.fault(err)
	}
	now, err := readPatch(p.path)
	if err != nil {
		return err
	} else if !bytes.Equal(now.read, p.read) && !bytes.Equal(now.read, data) {
		return p.fault(errors.New("another program changed it meanwhile; run the command again"))
	}
	return safefile.Replace(p.path, data)
}
