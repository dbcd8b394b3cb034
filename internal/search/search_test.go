package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var tools = []Document{
	{Connector: "files", Name: "create_directory", Description: "Create a directory."},
	{Connector: "files", Name: "deleteFile", Description: "Delete a file."},
	{Connector: "files", Name: "remove-directory", Description: "Remove an empty directory."},
	{Connector: "files", Name: "listDirectory", Description: "List a directory."},
	{Connector: "files", Name: "pack", Description: "Compress data."},
	{Connector: "logs", Name: "delete_stream", Description: "Delete a stream."},
	{Connector: "web", Name: "parseHTTPHeaders"},
	{Connector: "web", Name: "grab", Description: "Takes a screenshot."},
	{Connector: "web", Name: "load", Description: "Loads a URL."},
	{Connector: "forge", Name: "open_pull_request"},
	{Connector: "forge", Name: "t0", Title: "Kubernetes rollout"},
	{Connector: "forge", Name: "t5", Description: "Talks to PostgreSQL and ClickHouse."},
	{Connector: "forge", Name: "t6", Description: "Talks to duckdb."},
	{Connector: "cn", Name: "t1", Description: "查询城市的天气"},
	{Connector: "cn", Name: "t2", Description: "生成紫微斗数命盘"},
	{Connector: "cn", Name: "t3", InputSchema: []byte(`{"type":"object","properties":{"isbn":{"description":"\u51fa\u7248\u793e \"imprint\"","enum":["folio"]}}}`)},
	{Connector: "intl", Name: "t4", Description: "Größe ändern. ファイルを検索"},
}

func found(docs []Document, query string, limit int) (names []string) {
	for _, hit := range NewIndex(docs).Search(query, limit, nil) {
		names = append(names, docs[hit.Doc].Connector+"/"+docs[hit.Doc].Name)
	}
	return names
}

func TestBestHit(t *testing.T) {
	for query, want := range map[string]string{
		"throw away a folder":        "files/remove-directory",
		"throw the old folders away": "files/remove-directory",
		"deleting files":             "files/deleteFile",
		"erase notes.txt":            "files/deleteFile",
		"directory":                  "files/listDirectory", // no change was asked for
		"compression":                "files/pack",
		"http header":                "web/parseHTTPHeaders",
		"screen shot":                "web/grab",
		"screnshot":                  "web/grab",
		"screenhsot":                 "web/grab",
		"https://example.com/a":      "web/load",
		"postgresql":                 "forge/t5",
		"clickhouse":                 "forge/t5",
		"DuckDB":                     "forge/t6",
		"PR":                         "forge/open_pull_request",
		"kubern":                     "forge/t0",
		"ＫＵＢＥＲＮＥＴＥＳ":                 "forge/t0",
		"删除文件夹":                      "files/remove-directory",
		"帮我把directory删掉":             "files/remove-directory",
		"will it rain":               "cn/t1",
		"斗数":                         "cn/t2",
		"isbn":                       "cn/t3",
		"出版社":                        "cn/t3",
		"imprint":                    "cn/t3",
		"folio":                      "cn/t3",
		"ÄNDERN":                     "intl/t4",
		"検索":                         "intl/t4",
	} {
		if got := found(tools, query, 1); !slices.Equal(got, []string{want}) {
			t.Errorf("%q found %v, want %s", query, got, want)
		}
	}
}

func TestNothingFound(t *testing.T) {
	for _, query := range []string{"", " \n", "?!", "qwertyuiop", "enum", "\xff\xfe"} {
		if got := found(tools, query, 5); got != nil {
			t.Errorf("%q found %v", query, got)
		}
	}
	if got := found(nil, "file", 5); got != nil {
		t.Errorf("an empty index found %v", got)
	}
}

func TestExactNameComesFirst(t *testing.T) {
	docs := []Document{
		{Connector: "a", Name: "read_file_again", Description: "Read file. Read a file, any file."},
		{Connector: "a", Name: "readFile", Description: "Read a file."},
		{Connector: "a", Name: "read_file"},
		{Connector: "b-2", Name: "read_file"},
		{Connector: "a", Name: "the"},
	}
	for query, want := range map[string]string{
		"read_file":           "a/read_file",
		" `readFile`\n":       "a/readFile",
		"Read File":           "a/readFile",
		"b-2__read_file":      "b-2/read_file",
		"mcp__b_2__read_file": "b-2/read_file",
		"b-2/read_file":       "b-2/read_file",
		"the":                 "a/the",
	} {
		if got := found(docs, query, 1); !slices.Equal(got, []string{want}) {
			t.Errorf("%q found %v, want %s", query, got, want)
		}
	}
}

func TestCopiesLeaveRoomForOtherTools(t *testing.T) {
	docs := []Document{{Connector: "git", Name: "git_branch", Description: "Lists the branches of a repository."}}
	for _, account := range []string{"home", "school", "club", "acme", "lab"} {
		docs = append(docs, Document{Connector: account, Name: "list_branches", Description: "List the branches of a project."})
	}
	if got := found(docs, "show branches", 2); !slices.Contains(got, "git/git_branch") {
		t.Errorf("found %v", got)
	}
	if got := found(docs, "show acme branches", 1); got[0] != "acme/list_branches" {
		t.Errorf("naming a connector found %v", got)
	}
}

func TestLongTextIsReadUpToALimit(t *testing.T) {
	padding := strings.Repeat("lorem ipsum ", 1<<16)
	docs := []Document{{
		Name:        "long",
		Description: "walrus " + padding + "zebra",
		InputSchema: []byte(`{"properties":{"otter":{"description":"` + padding + `"},"yak":{}}}`),
	}}
	for query, want := range map[string]int{"walrus": 1, "otter": 1, "zebra": 0, "yak": 0, strings.Repeat("x ", 1<<20) + "walrus": 0} {
		if got := found(docs, query, 5); len(got) != want {
			t.Errorf("%.20q found %v", query, got)
		}
	}
}

func TestHitsAreVisibleDistinctAndOrdered(t *testing.T) {
	word := rapid.OneOf(rapid.SampledFrom([]string{"file", "delete", "throw", "away", "文件夹", "a.b", "URLs", `"`, `\`, ":{"}), rapid.String())
	text := rapid.Map(rapid.SliceOfN(word, 0, 20), func(words []string) string { return strings.Join(words, " ") })
	document := rapid.Custom(func(t *rapid.T) Document {
		return Document{word.Draw(t, "connector"), text.Draw(t, "name"), "", text.Draw(t, "description"), []byte(text.Draw(t, "schema"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		docs := rapid.SliceOfN(document, 0, 8).Draw(t, "docs")
		x := NewIndex(slices.Concat(docs, docs, docs))
		query, limit := text.Draw(t, "query"), rapid.IntRange(-1, 30).Draw(t, "limit")
		visible := func(doc int) bool { return doc%3 != 0 }
		hits, all := x.Search(query, limit, visible), x.Search(query, 100, visible)
		if !slices.Equal(hits, all[:min(max(limit, 0), len(all))]) {
			t.Fatalf("%v does not start %v", hits, all)
		}
		if !slices.IsSortedFunc(all, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) }) {
			t.Fatalf("out of order: %v", all)
		}
		seen := map[int]bool{}
		for _, hit := range all {
			if seen[hit.Doc] || !visible(hit.Doc) || !(hit.Score > 0) {
				t.Fatalf("%v is repeated, hidden or unscored in %v", hit, all)
			}
			seen[hit.Doc] = true
		}
	})
}

func TestConcurrentSearchesAgree(t *testing.T) {
	x := NewIndex(tools)
	want := x.Search("delete a folder", 5, nil)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			x.Search(fmt.Sprint("weather ", i), 5, nil)
			if got := x.Search("delete a folder", 5, nil); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	group.Wait()
}

func TestStemJoinsFormsAndKeepsWordsApart(t *testing.T) {
	owners := map[string]string{}
	for _, forms := range []string{
		"create creates created creating", "query queries queried querying", "run runs running", "add adds added adding",
		"branch branches", "process processes", "status statuses", "cancel cancelled", "use uses used using", "box boxes",
		"new", "news", "not", "note notes", "set sets", "setting settings", "plan planned", "plane", "string strings",
		"general", "generate", "scrap scrapped", "scrape scraped", "id ids", "fix fixes fixed", "see sees", "ping pinged", "pin pinned", "state states", "stat stats",
	} {
		root := string(stem([]byte(strings.Fields(forms)[0])))
		if other, taken := owners[root]; taken {
			t.Errorf("%q and %q share a stem", other, forms)
		}
		owners[root] = forms
		for form := range strings.FieldsSeq(forms) {
			if got := string(stem([]byte(form))); got != root {
				t.Errorf("%s gives %s, want %s", form, got, root)
			}
		}
	}
}

func TestSummary(t *testing.T) {
	for _, c := range []struct {
		text  string
		limit int
		want  string
	}{
		{"  Reads\r\n\ta\x1b file. ", 13, "Reads a file."},
		{"Reads a file.", 12, "Reads a fil…"},
		{"查询城市的天气", 4, "查询城…"},
		{"ab", 1, "…"},
		{"ab", 0, ""},
		{"a\xffb", 5, "a" + string(utf8.RuneError) + "b"},
	} {
		if got := Summary(c.text, c.limit); got != c.want {
			t.Errorf("Summary(%q, %d) = %q, want %q", c.text, c.limit, got, c.want)
		}
	}
}

func BenchmarkParseVocabulary(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		parseVocabulary()
	}
}
