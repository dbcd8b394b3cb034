package dsh

import (
	"testing"

	"dsh-mcp/internal/wire"
)

func TestResultsForTheHost(t *testing.T) {
	const image = `{"type":"image","mimeType":"image/png","data":"AA=="}`
	text := func(s string) string { return `{"type":"text","text":"` + s + `"}` }
	for given, want := range map[string]string{
		`{}`: `{"content":[` + text("(the tool returned nothing)") + `]}`,
		`{"content":[` + text("a") + `,` + text("b") + `,` + image + `,` + text("") + `],"isError":true}`: `{"content":[` + text(`a\nb`) + `,` + image + `],"isError":true}`,
		`{"content":[` + text("a") + `],"structuredContent":{}}`:                                          `{"content":[` + text("a") + `],"structuredContent":{}}`,
		`{"content":[` + image + `,` + text("") + `],"structuredContent":[1]}`:                            `{"content":[` + image + `,` + text("[1]") + `],"structuredContent":[1]}`,
		`{"content":[{"type":"resource","resource":{"uri":"u","text":"t"}}]}`:                             `{"content":[` + text(`Resource u:\nt`) + `]}`,
		`{"content":[{"type":"resource","resource":{"mimeType":"image/png","blob":"AA=="}}]}`:             `{"content":[` + image + `]}`,
		`{"content":[{"type":"resource_link","name":"n","uri":"u"},{"type":"audio"}]}`: `{"content":[` +
			text(`Resource link: n (u)\n[a block of type \"audio\" was left out: DSH cannot show it]`) + `]}`,
	} {
		if got := string(wire.Marshal(forHost(wire.Result([]byte(given))))); got != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

func TestEverySchemaIsOfAnObject(t *testing.T) {
	tool := toHostTool([]byte(`{"name":"a","inputSchema":{"type":["object","null"],"title":"\ud83d"}}`))
	if want := "{\"type\":\"object\",\"title\":\"\ufffd\"}"; string(tool.Parameters) != want {
		t.Errorf("got %s, want %s", tool.Parameters, want)
	}
}
