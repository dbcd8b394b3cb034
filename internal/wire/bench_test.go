package wire_test

import (
	"strings"
	"testing"

	"dsh-mcp/internal/wire"
)

func BenchmarkParse(b *testing.B) {
	result := func(unit string, count int) string {
		return `{"jsonrpc":"2.0","id":1,"result":{"content":[` + strings.Repeat(unit, count) + `]}}`
	}
	text := func(unit string) string {
		return result(`{"type":"text","text":"`+strings.Repeat(unit, 1<<20/len(unit))+`"}`, 1)
	}
	for name, line := range map[string]string{
		"small":   result(`{"type":"text","text":"hello"}`, 1),
		"prose":   text("the quick brown fox "),
		"code":    text(`\tif x := f(\"a\"); x != nil {\n`),
		"chinese": text("读取文件的内容"),
		"objects": result(`[`+strings.Repeat(`{"id":12345,"name":"row","ok":true},`, 30000)+`0]`, 1),
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(line)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := wire.Parse(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkParseStrict(b *testing.B) {
	data := []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"notes__echo","arguments":{"text":"hello"}}}`)
	for b.Loop() {
		if _, problem := wire.ParseStrict(data); problem != nil {
			b.Fatal(problem)
		}
	}
}
