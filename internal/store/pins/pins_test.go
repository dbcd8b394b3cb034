package pins_test

import (
	"os"
	"reflect"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/pins"
	"dsh-mcp/internal/testkit"
)

func TestASetComesBackWholeOrNotAtAll(t *testing.T) {
	h := store.Home(t.TempDir())
	tool, err := connector.ParseTool([]byte(`{"name":"a","description":"\u00e9","x":1.0}`))
	testkit.Check(t, err)
	tool.Merge(connector.Tool{Fingerprint: "twin", Destructive: true})
	id, err := pins.Save(h, []connector.Tool{tool})
	testkit.Check(t, err)
	if got, err := pins.Load(h, id); err != nil || !reflect.DeepEqual(got, []connector.Tool{tool}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	testkit.Check(t, os.WriteFile(h.Data("pins", id+".json"), []byte("[]"), 0o600))
	for _, id := range []string{id, "", "../registry"} {
		if _, err := pins.Load(h, id); err == nil {
			t.Errorf("%q was loaded", id)
		}
	}
}
