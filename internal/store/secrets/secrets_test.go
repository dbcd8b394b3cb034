package secrets_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/secrets"
	"dsh-mcp/internal/testkit"
)

var (
	mine   = connector.Key{Scope: connector.ScopeUser, Name: "mine"}
	theirs = connector.Key{Scope: connector.ScopeUser, Name: "theirs"}
)

func storeToken(vault *secrets.Store, text string) error {
	_, err := vault.Put([]secrets.Value{{Item: secrets.Item{ID: secrets.ID{Owner: mine, Kind: secrets.Variable, Name: "TOKEN"}}, Text: text}})
	return err
}

func filled(t *testing.T) (store.Home, *secrets.Store) {
	t.Helper()
	t.Setenv("DSH_MCP_KEYRING", "off")
	h := store.Home(t.TempDir())
	testkit.Check(t, storeToken(secrets.Open(h), "hunter2\xff"))
	return h, secrets.Open(h)
}

func TestAValueOpensOnlyForItsOwner(t *testing.T) {
	h, vault := filled(t)
	if got, err := vault.Variables(mine); err != nil || got["TOKEN"] != "hunter2\xff" {
		t.Fatalf("got %q, %v", got, err)
	}
	data, err := os.ReadFile(h.Data("secrets.json"))
	testkit.Check(t, err)
	testkit.Lacks(t, string(data), "hunter2")
	testkit.Check(t, os.WriteFile(h.Data("secrets.json"), []byte(strings.Replace(string(data), `"mine"`, `"theirs"`, 1)), 0o600))
	if got, err := vault.Variables(theirs); err == nil {
		t.Fatalf("a value moved to another owner opened as %q", got)
	}
}

func TestALostKeyIsAnErrorAndNeverAFreshStart(t *testing.T) {
	h, vault := filled(t)
	testkit.Check(t, os.Remove(vault.KeyPath()))
	_, err := vault.Variables(mine)
	if !errors.Is(err, secrets.ErrNoKey) || !errors.Is(storeToken(vault, "new"), secrets.ErrNoKey) || testkit.Exists(vault.KeyPath()) {
		t.Fatalf("got %v", err)
	}
	if got, err := vault.Variables(theirs); err != nil || len(got) > 0 {
		t.Errorf("a connector without secrets needed the key: %v", err)
	}
	testkit.Check(t, os.WriteFile(h.Data("secrets.json"), nil, 0o600))
	if _, err := vault.Variables(theirs); err == nil {
		t.Error("a blank store read as an empty one")
	}
}

func TestTokenUpdatesSeeEachOther(t *testing.T) {
	_, vault := filled(t)
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() {
			if err := vault.UpdateToken(mine, func(old []byte) ([]byte, error) { return append(old, 'x'), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got, err := vault.Token(mine); err != nil || len(got) != 10 {
		t.Fatalf("got %q, %v", got, err)
	}
	testkit.Check(t, vault.UpdateToken(mine, func([]byte) ([]byte, error) { return nil, nil }))
	if vault.HasToken(mine) {
		t.Error("nil did not delete the token")
	}
}
