package secrets

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/safefile"
)

// Each record's sign-in has its own file and lock, because a refresh holds the
// lock across the network and must not hold up anything else.
const tokenPrefix = "secrets.token."

func (s *Store) tokenPath(k connector.Key) string { return s.home.Data(tokenPrefix + k.Digest()) }

func tokenBinding(k connector.Key) []byte { return ID{Owner: k, Kind: "token"}.binding() }

// HasToken reports whether k is signed in. It needs no key.
func (s *Store) HasToken(k connector.Key) bool {
	_, err := os.Lstat(s.tokenPath(k))
	return err == nil
}

// Token returns k's OAuth state, or nil if it has none.
func (s *Store) Token(k connector.Key) ([]byte, error) {
	sealed, err := safefile.Read(s.tokenPath(k), 2*MaxValueSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.decrypt(sealed, tokenBinding(k))
}

// UpdateToken replaces k's OAuth state under a lock that other processes
// respect. Change gets the state as it is now, and returns nil to delete it.
func (s *Store) UpdateToken(k connector.Key, change func(old []byte) (fresh []byte, err error)) error {
	unlock, err := safefile.Lock(s.tokenPath(k))
	if err != nil {
		return err
	}
	defer unlock()
	old, err := s.Token(k)
	if err != nil {
		return err
	}
	fresh, err := change(old)
	switch {
	case err != nil, bytes.Equal(fresh, old):
		return err
	case len(fresh) == 0:
		return os.Remove(s.tokenPath(k))
	case len(fresh) > MaxValueSize:
		return errors.New("the server's sign-in state is over 1 MiB, so it was not stored")
	}
	sealed, err := s.encrypt(fresh, tokenBinding(k))
	if err != nil {
		return err
	}
	return safefile.WritePrivate(s.tokenPath(k), sealed)
}

// RemoveToken deletes k's OAuth state. It needs no key.
func (s *Store) RemoveToken(k connector.Key) error {
	if !s.HasToken(k) {
		return nil
	}
	unlock, err := safefile.Lock(s.tokenPath(k))
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.Remove(s.tokenPath(k)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
