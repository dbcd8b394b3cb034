package tree

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/jsonc"
)

const whitespace = " \t\r\n"

func (d *Document) parseJSON() (err error) {
	bare, strict, unclosed := jsonc.Blank(d.Content)
	if unclosed >= 0 {
		return &Error{lineAt(d.Content, unclosed), "invalid JSON: a comment is never closed; end it with */"}
	} else if len(bytes.Trim(strict, whitespace)) == 0 {
		return nil
	}
	d.bare = bare
	p := jsonParser{
		bare:    d.bare,
		lines:   lineCounter{content: d.Content},
		decoder: jsontext.NewDecoder(bytes.NewBuffer(strict), jsontext.AllowDuplicateNames(true)),
	}
	if d.Root, err = p.value(1); err != nil {
		return p.explain(err)
	}
	if rest := strings.TrimLeft(d.bare[d.Root.end:], whitespace); rest != "" {
		return &Error{p.lines.at(len(d.bare) - len(rest)), "invalid JSON: text follows the closing bracket; remove it, or check that the brackets pair up"}
	}
	return nil
}

type jsonParser struct {
	bare    string
	decoder *jsontext.Decoder
	lines   lineCounter
	values  int
}

// next is the offset of the token that the decoder will read next.
func (p *jsonParser) next() int {
	at := int(p.decoder.InputOffset())
	for at < len(p.bare) && (p.bare[at] <= ' ' || p.bare[at] == ',' || p.bare[at] == ':') {
		at++
	}
	return at
}

func (p *jsonParser) value(depth int) (*Node, error) {
	start := p.next()
	n := &Node{head: start, start: start, Line: p.lines.at(start)}
	if p.values++; p.values > MaxValues {
		return nil, errTooMany(n.Line)
	}
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		n.Kind, err = Map, p.items(n, '}', depth)
	case '[':
		n.Kind, err = List, p.items(n, ']', depth)
	case '"':
		n.Kind, n.Text = String, token.String()
	case '0':
		n.Kind, n.Text = Number, token.String()
	case 't', 'f':
		n.Kind, n.Text = Bool, token.String()
	default:
	}
	n.end = int(p.decoder.InputOffset())
	return n, err
}

func (p *jsonParser) items(n *Node, closer jsontext.Kind, depth int) error {
	if depth > MaxDepth {
		return errTooDeep(n.Line)
	}
	for p.decoder.PeekKind() != closer {
		head, key := p.next(), ""
		line := p.lines.at(head)
		if closer == '}' {
			token, err := p.decoder.ReadToken()
			if err != nil {
				return err
			}
			key = token.String()
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		item.Key, item.head, item.Line = key, head, line
		n.Items = append(n.Items, item)
	}
	_, err := p.decoder.ReadToken()
	return err
}

// explain rewords the decoder's errors, which quote the text they stopped at.
func (p *jsonParser) explain(err error) error {
	var syntax *jsontext.SyntacticError
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		end := len(strings.TrimRight(p.bare, whitespace))
		return &Error{lineAt(p.lines.content, end), "invalid JSON: the text ends too early; close each quote and bracket"}
	} else if !errors.As(err, &syntax) {
		return err
	}
	at := min(int(syntax.ByteOffset), len(p.bare))
	problem := "check the commas, quotes and brackets here"
	switch r, _ := utf8.DecodeRuneInString(p.bare[at:]); {
	case r == '\\':
		problem = `a backslash starts no valid escape; write \\ for each one in a path`
	case strings.ContainsRune("'‘’“”", r):
		problem = `use straight double quotes (")`
	case r == '#':
		problem = "a comment starts with //, not #"
	case r == '\r' || r == '\n' || r == '\t':
		problem = `a string holds a raw line break or tab; close its quote, or write \n or \t`
	case r >= utf8.RuneSelf:
		problem = lookalikeProblem
	case strings.ContainsRune(letters+".", r):
		problem = "a word stands outside quotes; only true, false, null and plain numbers may"
	case r == '"' && strings.Contains(syntax.Err.Error(), "expecting ','"):
		problem = "a comma is missing before this"
	}
	return &Error{lineAt(p.lines.content, at), "invalid JSON: " + problem}
}
