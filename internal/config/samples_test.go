package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"dsh-mcp/internal/connector"
)

// Each sample is an invented file in some client's dialect, in which every
// secret holds CANARY. NAME.expect.json gives its servers as they are written,
// or text that its refusal must hold.
type sampleServer struct {
	Name       string   `json:"name"`
	Transport  string   `json:"transport"`
	Command    string   `json:"command"`
	Args       []string `json:"args"`
	URL        string   `json:"url"`
	EnvKeys    []string `json:"envKeys"`
	HeaderKeys []string `json:"headerKeys"`
}

func samples(t testing.TB) []string {
	paths, _ := filepath.Glob("testdata/samples/*")
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".expect.json") })
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	return paths
}

func mustRead(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// importAll reads an import the way the command does: any fault refuses it all.
func importAll(name string, data []byte) (*File, error) {
	file, err := ReadImport(name, data, ImportOptions{Scope: connector.ScopeUser, Root: filepath.Clean("/srv/app")})
	if err != nil {
		return nil, err
	}
	for _, e := range file.Entries {
		err = errors.Join(err, e.Invalid)
	}
	return file, err
}

func TestSamples(t *testing.T) {
	for _, path := range samples(t) {
		var want struct {
			Reject  string         `json:"reject"`
			Servers []sampleServer `json:"servers"`
		}
		if err := json.Unmarshal(mustRead(t, strings.TrimSuffix(path, filepath.Ext(path))+".expect.json"), &want); err != nil {
			t.Fatal(err)
		}
		for i := range want.Servers {
			want.Servers[i].Command = strings.ReplaceAll(want.Servers[i].Command, "${/}", string(filepath.Separator))
		}
		// Piped in, a file has no name to go by.
		for _, name := range []string{path, "stdin"} {
			file, err := importAll(name, mustRead(t, path))
			if want.Reject != "" {
				if err == nil || !strings.Contains(err.Error(), want.Reject) || strings.Contains(err.Error(), "CANARY") {
					t.Errorf("%s: got %v, want a refusal that names %q and no secret", path, err, want.Reject)
				}
				continue
			} else if err != nil {
				t.Errorf("%s: %v", path, err)
				continue
			}
			got := []sampleServer{}
			for _, e := range file.Entries {
				d := e.Definition
				got = append(got, sampleServer{
					e.OriginalName, strings.TrimPrefix(string(d.Transport), "streamable-"), d.Command, append([]string{}, d.Args...), d.URL,
					append([]string{}, slices.Sorted(maps.Keys(d.Env))...), append([]string{}, slices.Sorted(maps.Keys(d.Headers))...),
				})
				if notes := strings.Join(e.Notes, "\n"); strings.Contains(notes, "CANARY") || connector.CheckName(e.Name, connector.ScopeUser) != nil {
					t.Errorf("%s: name %q, notes %q", path, e.Name, notes)
				}
			}
			if !reflect.DeepEqual(got, want.Servers) {
				t.Errorf("%s as %s:\n got %+v\nwant %+v", path, name, got, want.Servers)
			}
		}
	}
}

func TestSamplesSurviveExportAndEachLayerFormat(t *testing.T) {
	for _, path := range samples(t) {
		file, err := importAll(path, mustRead(t, path))
		if err != nil || len(file.Entries) == 0 {
			continue
		}
		back, err := importAll("export", Export(file.Entries))
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		sameEntries(t, path+" exported", back.Entries, file.Entries)
		for _, layer := range []string{"mcp.yml", "mcp.json"} {
			doc := document(t, layer, "")
			if err := doc.Put(file.Entries...); err != nil {
				t.Fatalf("%s into %s: %v", path, layer, err)
			}
			sameEntries(t, path+" in "+layer, doc.Entries(), file.Entries)
		}
	}
}

func sameEntries(t *testing.T, what string, got, want []Entry) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b Entry) bool {
		return a.Name == b.Name && a.Disabled == b.Disabled && a.Definition.Hash() == b.Definition.Hash() &&
			a.Definition.WithDefaults() == b.Definition.WithDefaults()
	}) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func document(t fataler, path, text string) *Document {
	t.Helper()
	r, err := read(path, []byte(text), nil)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return &Document{r}
}
