package tree

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const whitespace = " \t\r\n"

func (d *Document) parseJSON() error {
	strict, trailingCommas, err := blankComments(d.Content)
	if err != nil || len(bytes.Trim(strict, whitespace)) == 0 {
		return err
	}
	d.bare = string(strict)
	for _, at := range trailingCommas {
		strict[at] = ' '
	}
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

// blankComments overwrites comments with spaces, so that a strict decoder can
// read the rest at its true offsets, and finds the commas that end a collection.
func blankComments(content string) (blanked []byte, trailingCommas []int, err error) {
	blanked = []byte(content)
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
				return nil, nil, &Error{lineAt(content, i), "invalid JSON: a comment is never closed; end it with */"}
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
	return blanked, trailingCommas, nil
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
