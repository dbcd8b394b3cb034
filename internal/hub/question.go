package hub

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// mostShown is the most that a person can be expected to read on a card.
const mostShown = 16 << 10

// mostIndented is the most arrays and objects that are laid out over lines.
const mostIndented = 40

// Question asks a person whether one call may run.
type Question struct {
	Connector string
	Tool      string
	Arguments []byte
	Reason    string
}

// Text is the question for a person to read. It is not ok if the arguments are
// too long to show whole: nobody should approve what they cannot see, and
// `review` shows any length.
func (q Question) Text() (text string, ok bool) {
	if len(q.Arguments)+len(q.Tool) > mostShown {
		return "", false
	}
	options := []jsontext.Options{jsontext.AllowInvalidUTF8(true)}
	// Indented, deep nesting would push what matters out of sight.
	if bytes.Count(q.Arguments, []byte("["))+bytes.Count(q.Arguments, []byte("{")) <= mostIndented {
		options = append(options, jsontext.WithIndent("  "))
	}
	arguments, err := jsontext.AppendFormat(nil, q.Arguments, options...)
	if err != nil {
		return "", false
	}
	var out strings.Builder
	fmt.Fprintf(&out, "dsh-mcp: allow one call of %q on %s?\n%s\nArguments: ", q.Tool, q.Connector, q.Reason)
	for _, r := range string(arguments) {
		if unicode.IsGraphic(r) || r == '\n' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String(), true
}
