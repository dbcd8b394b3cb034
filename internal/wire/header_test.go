package wire

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const mirroredSchema = `{"type":"object","properties":{
	"region":{"type":"string","x-mcp-header":"Region"},
	"count":{"type":"integer","x-mcp-header":"Count"},
	"anything":true,
	"options":{"properties":{"dry":{"type":"boolean","x-mcp-heade\u0072":"Dry"}}}}}`

func mirrorOf(arguments string) Mirror {
	return Mirror{Method: "tools/call", Name: "query", InputSchema: []byte(mirroredSchema), Arguments: []byte(arguments)}
}

func TestMirrorSet(t *testing.T) {
	for arguments, params := range map[string]map[string]string{
		`{"region":"eu","count":4.0,"options":{ "dry" : false }}`: {"Region": "eu", "Count": "4", "Dry": "false"},
		`{"region":"a\r\nX: y"}`:                                  {"Region": "=?base64?YQ0KWDogeQ==?="},
		`{"region":" eu"}`:                                        {"Region": "=?base64?IGV1?="},
		`{"region":"=?base64?x?="}`:                               {"Region": "=?base64?PT9iYXNlNjQ/eD89?="},
		`{"region":""}`:                                           {"Region": ""},
		`{"region":null,"count":9007199254740993,"options":3}`:    {},
		``: {},
	} {
		got, want := http.Header{}, http.Header{HeaderMethod: {"tools/call"}, HeaderName: {"query"}}
		for name, value := range params {
			want.Set(HeaderParam+name, value)
		}
		if mirrorOf(arguments).Set(got); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", arguments, got, want)
		}
	}
}

func TestMirrorCheck(t *testing.T) {
	mirror := mirrorOf(`{"region":"eu","count":4}`)
	for _, c := range []struct {
		header string
		values []string
		fault  string
	}{
		{"Mcp-Param-Count", []string{"4.0"}, ""},
		{"Mcp-Name", []string{"=?base64?cXVlcnk=?="}, ""},
		{"Mcp-Name", []string{"other"}, "does not match"},
		{"Mcp-Method", nil, "missing"},
		{"Mcp-Param-Region", nil, "missing"},
		{"Mcp-Param-Region", []string{"eu", "us"}, "repeated"},
		{"Mcp-Param-Region", []string{"=?base64?!?="}, "does not match"},
		{"Mcp-Param-Dry", []string{""}, "does not match"},
	} {
		h := http.Header{}
		mirror.Set(h)
		h[c.header] = c.values
		if err := mirror.Check(h); (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s %q: got %v, want %q", c.header, c.values, err, c.fault)
		}
	}
}

func TestAnyTextSurvivesAHeader(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mirror, h := Mirror{Method: "resources/read", Name: rapid.String().Draw(t, "uri")}, http.Header{}
		mirror.Set(h)
		sent := h.Get(HeaderName)
		if err := mirror.Check(h); err != nil || strings.ContainsFunc(sent, isUnprintable) || strings.TrimSpace(sent) != sent {
			t.Fatalf("sent %q: %v", sent, err)
		}
	})
}

func TestCheckHeaderSchema(t *testing.T) {
	const annotated = `{"type":"string","x-mcp-header":"A"}`
	for schema, valid := range map[string]bool{
		mirroredSchema: true,
		`{"properties":{"x-mcp-header":{"default":{"x-mcp-header":1}}}}`:                   true,
		`{"properties":{"a":{"type":"string","x-mcp-header":""}}}`:                         false,
		`{"properties":{"a":{"type":"string","x-mcp-header":"A: b"}}}`:                     false,
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`:                        false,
		`{"properties":{"a":` + annotated + `,"b":{"type":"string","x-mcp-header":"a"}}}`:  false,
		`{"properties":{"a":{"items":{"properties":{"b":` + annotated + `}}}}}`:            false,
		`{"anyOf":[{"properties":{"a":` + annotated + `}}]}`:                               false,
		`{"$defs":{"a":` + annotated + `}}`:                                                false,
		strings.Repeat(`{"properties":{"a":`, 100) + annotated + strings.Repeat(`}}`, 100): false,
		annotated: false,
	} {
		if err := CheckHeaderSchema([]byte(schema)); (err == nil) != valid {
			t.Errorf("%.90s: got %v", schema, err)
		}
	}
}
