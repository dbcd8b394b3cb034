package connector_test

import (
	"strings"
	"testing"

	"dsh-mcp/internal/connector"
)

func FuzzExpansionReadsOnlyTheVariablesThatItNames(f *testing.F) {
	f.Add("a${A:-${env:B}}${input:c}${")
	f.Fuzz(func(t *testing.T, text string) {
		d := connector.Definition{Command: text}
		named := " " + strings.Join(d.Variables(), " ") + " "
		got, err := d.Expand(func(variable string) string {
			if !strings.Contains(named, " "+variable+" ") {
				t.Fatalf("%q reads %s, which a person is not shown", text, variable)
			}
			return variable[:len(variable)%2]
		})
		if !strings.Contains(text, "${") && (err != nil || got.Command != text) {
			t.Fatalf("%q became %q, %v", text, got.Command, err)
		}
	})
}

func FuzzAGlobIsAnchored(f *testing.F) {
	f.Add("[!a-c]?**]|", "d.x/]|")
	f.Fuzz(func(t *testing.T, pattern, tool string) {
		globs, _ := connector.CompileGlobs([]string{"<" + pattern + ">"})
		if globs.Match("notes", tool) && (tool[0] != '<' || tool[len(tool)-1] != '>') {
			t.Fatalf("<%s> matched %q", pattern, tool)
		}
	})
}

func FuzzAToolsFingerprintIsThatOfItsCanonicalForm(f *testing.F) {
	f.Add([]byte(`{"name":"\u0061", "annotations":{"destructiveHint":true},"inputSchema":{"b":1.0,"a":[]}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		tool, err := connector.ParseTool(raw)
		if err != nil {
			return
		}
		canonical, _ := connector.Canonical(raw)
		if same, err := connector.ParseTool(canonical); err != nil || same.Fingerprint != tool.Fingerprint || same.Destructive != tool.Destructive {
			t.Fatalf("%q gave %+v, and %q gave %+v, %v", raw, tool, canonical, same, err)
		}
	})
}
