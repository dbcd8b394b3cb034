package connector_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"dsh-mcp/internal/connector"
)

func TestExpand(t *testing.T) {
	env := map[string]string{"V": "v", "NESTED": "${V}"}
	for text, want := range map[string]string{
		"${V}/${env:V}":   "v/v",
		"${NONE:-d}":      "d",
		"${NONE:-}":       "",
		"${NONE:-${V}/x}": "v/x",
		"${V:-${NONE}}":   "v",
		"$V $${V}":        "$V $v",
		"${NESTED}":       "${V}",
		"${1} ${x%.y} ${": "${1} ${x%.y} ${",
	} {
		d := connector.Definition{Args: []string{text}}
		got, err := d.Expand(func(name string) string { return env[name] })
		if err != nil || got.Args[0] != want {
			t.Errorf("%s: got %q, %v; want %q", text, got.Args[0], err, want)
		}
		if d.Args[0] != text {
			t.Errorf("%s: the definition was changed", text)
		}
	}
}

func TestExpandNamesWhatIsMissing(t *testing.T) {
	none := func(string) string { return "" }
	d := connector.Definition{Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}}
	if _, err := d.Expand(none); err == nil || err.Error() != "${TOKEN} is not set" {
		t.Errorf("got %v", err)
	}
	d = connector.Definition{Env: map[string]string{"KEY": "${input:CANARY}"}}
	_, err := d.Expand(none)
	if fault, ok := errors.AsType[*connector.FieldError](err); !ok || fault.Field != "env" || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("got %v", err)
	}
	d = connector.Definition{Command: "${B}", Args: []string{"${A:-${C}}", "${workspaceFolder}"}}
	if got := d.Variables(); !slices.Equal(got, []string{"A", "B", "C", "workspaceFolder"}) {
		t.Errorf("got %v", got)
	}
}

func TestHashCoversAllButTheOptions(t *testing.T) {
	base := func() connector.Definition {
		return connector.Definition{Transport: connector.Stdio, Command: "node", Args: []string{"a", "b"}, Env: map[string]string{"K": "v"}}
	}
	// Stored confirmations depend on this value.
	if d := base(); d.Hash() != "987e269aa9055e932b22fb635b4f83e5" {
		t.Errorf("the hash changed to %s", d.Hash())
	}
	seen := map[string]string{}
	for name, change := range map[string]func(*connector.Definition){
		"nothing":     func(*connector.Definition) {},
		"command":     func(d *connector.Definition) { d.Command = "deno" },
		"joined args": func(d *connector.Definition) { d.Args = []string{"ab"} },
		"arg order":   func(d *connector.Definition) { d.Args = []string{"b", "a"} },
		"env":         func(d *connector.Definition) { d.Env["K"] = "w" },
		"cwd":         func(d *connector.Definition) { d.Cwd = "sub" },
		"url":         func(d *connector.Definition) { d.URL = "https://a.test" },
		"headers":     func(d *connector.Definition) { d.Headers, d.Env = d.Env, nil },
		"empty allow": func(d *connector.Definition) { d.Tools.Allow = []string{} },
		"deny":        func(d *connector.Definition) { d.Tools.Deny = []string{"rm"} },
		"share":       func(d *connector.Definition) { d.Share = connector.ShareSession },
		"roots":       func(d *connector.Definition) { d.Roots = true },
		"scopes":      func(d *connector.Definition) { d.OAuth.Scopes = []string{"admin"} },
	} {
		d := base()
		change(&d)
		if twin, taken := seen[d.Hash()]; taken {
			t.Errorf("%s and %s hash alike", name, twin)
		}
		seen[d.Hash()] = name
	}
	d := base()
	d.Cwd, d.Options = ".", connector.Options{Expose: connector.ExposeLazy, CallTimeout: time.Second, Reconnect: connector.Reconnect{Disabled: true}}
	if seen[d.Hash()] != "nothing" {
		t.Error("options, or the default cwd spelled out, changed the hash")
	}
}

func TestTargetShowsNoSecret(t *testing.T) {
	for _, c := range []struct{ command, url, want string }{
		{url: "https://u:CANARY@H.test:8443/CANARY?k=CANARY", want: "https://h.test:8443"},
		{url: "https://h.test:443#CANARY", want: "https://h.test"},
		{url: "https://u:CAN/ARY@h.test/", want: connector.Mask},
		{url: "${BASE}/CANARY", want: connector.Mask},
		{command: `C:\Program Files\bin\srv.exe`, want: "srv.exe"},
		{command: "/my apps/srv", want: "srv"},
		{command: "npx pkg --key CANARY/CANARY", want: "npx"},
		{command: "/bin/srv https://u:CANARY@h.test/CANARY", want: "srv"},
		{command: "KEY=CANARY srv", want: connector.Mask},
	} {
		if d := (connector.Definition{Command: c.command, URL: c.url}); d.Target() != c.want {
			t.Errorf("%s%s: got %q, want %q", c.command, c.url, d.Target(), c.want)
		}
	}
}

func TestScrubberMasksPiecesOfValues(t *testing.T) {
	launch := connector.Launch{Definition: connector.Definition{
		Args:    []string{"--verbose", "--key=CANARY1", "postgres://me:CANARY%212@db/x", `{"k":"CANARY3"}`},
		Env:     map[string]string{"HARMLESS": "CANARY4", "DEBUG": "1"},
		Headers: map[string]string{"Authorization": "Bearer CANARY5"},
		URL:     "https://server.test/CANARY6?k=CANARY7",
	}}
	got := launch.Scrubber().Replace("CANARY1 CANARY!2 CANARY3 CANARY4 CANARY5 CANARY6 CANARY7; exit 1 of --verbose at https://server.test")
	if want := strings.Repeat(" "+connector.Mask, 7)[1:] + "; exit 1 of --verbose at https://server.test"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		pattern, tool string
		want          bool
	}{
		{"r*", "read", true}, {"r*", "Read", false}, {"r*", "r/x", false}, {"r**", "r/x", true}, {"r*", "r\nx", true},
		{"?m", "rm", true}, {"[a-r]m", "rm", true}, {"[!r]m", "rm", false}, {"[^a]m", "rm", true},
		{"a.b*", "axb", false}, {"读*", "读取", true}, {"a[", "a[", true},
		{"mcp__notes__r*", "read", true}, {"mcp__other__*", "read", false},
	} {
		globs, err := connector.CompileGlobs([]string{c.pattern})
		if got := globs.Match("notes", c.tool); err != nil || got != c.want {
			t.Errorf("%q on %q: got %v, %v", c.pattern, c.tool, got, err)
		}
	}
	d := connector.Definition{Transport: connector.Stdio, Command: "x", Tools: connector.Filter{Deny: []string{"[z-a]"}}}
	if d.Validate() == nil {
		t.Error("a deny pattern that can match nothing was accepted")
	}
	if _, err := connector.CompileGlobs([]string{strings.Repeat("[", 1<<20)}); err == nil {
		t.Error("a huge pattern was accepted")
	}
}

func TestFingerprint(t *testing.T) {
	parse := func(raw string) connector.Tool {
		t.Helper()
		tool, err := connector.ParseTool([]byte(raw))
		if err != nil {
			t.Fatal(err)
		}
		return tool
	}
	base := parse(`{"name":"t","inputSchema":{"maximum":9007199254740993},"_meta":{"a":1}}`)
	// Stored pins depend on this value.
	if base.Fingerprint != "8f60ea01ee25be7261de7fdc49cb464d" {
		t.Errorf("the fingerprint changed to %s", base.Fingerprint)
	}
	if same := parse(`{ "_meta":{"a":1}, "inputSchema":{"maximum":9007199254740993}, "name":"\u0074" }`); same.Fingerprint != base.Fingerprint {
		t.Error("key order or spelling changed the fingerprint")
	}
	for _, raw := range []string{
		`{"name":"t","inputSchema":{"maximum":9007199254740992},"_meta":{"a":1}}`,
		`{"name":"t","inputSchema":{"maximum":9007199254740993},"_meta":{"a":2}}`,
	} {
		if parse(raw).Fingerprint == base.Fingerprint {
			t.Errorf("%s has the same fingerprint", raw)
		}
	}

	twin := parse(`{"name":"t","annotations":{"readOnlyHint":true}}`)
	if twin.Merge(parse(`{"name":"t","annotations":{"destructiveHint":true}}`)); !twin.Destructive || twin.ReadOnly {
		t.Errorf("the milder twin won: %+v", twin)
	}
	if _, err := connector.ParseTool([]byte(`{"name":"t","annotations":{"destructiveHint":true,"destructiveHint":false}}`)); err == nil {
		t.Error("a hint given twice was accepted")
	}
}

func TestFiveHashesStayValid(t *testing.T) {
	var r connector.Record
	for _, hash := range []string{"a", "b", "c", "a", "d", "e", "f"} {
		r.Confirm(hash)
	}
	if want := []string{"f", "e", "d", "a", "c"}; !slices.Equal(r.Hashes, want) {
		t.Errorf("got %v", r.Hashes)
	}
}

func TestScrubberMasksAnAddressButForItsOrigin(t *testing.T) {
	launch := connector.Launch{Definition: connector.Definition{URL: "https://someone:hunter22@wiki.example/private-path"}}
	got := launch.Scrubber().Replace("https://wiki.example refused Basic c29tZW9uZTpodW50ZXIyMg== (hunter22) at private-path")
	if want := "https://wiki.example refused Basic ******** (********) at ********"; got != want {
		t.Errorf("got %q", got)
	}
}
