package search

import "testing"

func TestParaphraseFindsItsTool(t *testing.T) {
	x := NewIndex([]Document{{Name: "create_directory"}, {Name: "deleteFile"}, {Name: "remove-directory"}})
	for _, query := range []string{"throw the folders away", "删除文件夹"} {
		if hits := x.Search(query, 1, nil); len(hits) != 1 || hits[0].Doc != 2 {
			t.Errorf("%q found %v", query, hits)
		}
	}
}
