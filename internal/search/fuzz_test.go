package search_test

import (
	"testing"

	"dsh-mcp/internal/search"
)

func FuzzAToolIsFoundByItsOwnName(f *testing.F) {
	f.Add("readFile_2", "读取 a file's text.", []byte(`{"properties":{"path":{"description":"Where\u00e9"}}}`), "throw away 文件")
	f.Fuzz(func(t *testing.T, name, description string, schema []byte, query string) {
		index := search.NewIndex([]search.Document{
			{Connector: "other", Name: name, Description: description, InputSchema: schema},
			{Connector: "notes", Name: "append_note", Description: query},
		})
		if hits := index.Search(query, 5, nil); len(hits) > 2 {
			t.Fatalf("two tools gave %v", hits)
		}
		if hits := index.Search("notes__append_note", 5, nil); len(hits) == 0 || hits[0].Doc != 1 {
			t.Fatalf("got %v", hits)
		}
	})
}
