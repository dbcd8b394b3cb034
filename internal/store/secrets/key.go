package secrets

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/safefile"
)

// ErrNoKey is in every error that means the key cannot be had.
var ErrNoKey = errors.New("the key to the secret store cannot be had")

// Place is where the key is kept.
type Place string

// The places.
const (
	Nowhere   Place = "none" // nothing has been stored yet
	InKeyring Place = "keyring"
	InFile    Place = "file"
)

// keyFile says where the key is. Once written it never changes, so a process
// that cannot see the keyring fails instead of starting over with a new key.
type keyFile struct {
	Format  int    `json:"format"`
	Place   Place  `json:"place"`
	Check   string `json:"check"`             // tells the right key from any other
	Key     []byte `json:"key,omitempty"`     // InFile
	Account string `json:"account,omitempty"` // InKeyring
	Bus     string `json:"bus,omitempty"`     // where the Secret Service was found
}

// failureMemory lets callers that queued behind a hanging keyring share its
// failure, rather than each wait in turn.
const failureMemory = 2 * time.Second

type keyCache struct {
	sync.Mutex
	file     []byte // the key file that aead came from
	aead     cipher.AEAD
	failure  error
	failedAt time.Time
}

// KeyPath names the file that holds the key, or says that the keyring does.
func (s *Store) KeyPath() string { return s.home.Data("secrets.key") }

// KeyPlace says where the key is, without asking the keyring.
func (s *Store) KeyPlace() (Place, error) {
	data, err := s.readKeyFile()
	if data == nil {
		return Nowhere, err
	}
	file, err := s.parseKeyFile(data)
	return file.Place, err
}

// CheckKey fetches the key, if one was ever made, to see that it can be had.
func (s *Store) CheckKey() error {
	if place, err := s.KeyPlace(); err != nil || place == Nowhere {
		return err
	}
	_, err := s.cipher()
	return err
}

func (s *Store) encrypt(text, binding []byte) ([]byte, error) {
	aead, err := s.cipher()
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, text, binding), nil
}

func (s *Store) decrypt(sealed, binding []byte) ([]byte, error) {
	aead, err := s.cipher()
	if err != nil {
		return nil, err
	}
	text, err := aead.Open(nil, nil, sealed, binding)
	if err != nil {
		return nil, errors.New("a stored secret is damaged or was altered; remove it with `dsh-mcp secret remove` and set it again")
	}
	return text, nil
}

func (s *Store) cipher() (cipher.AEAD, error) {
	c := &s.key
	c.Lock()
	defer c.Unlock()
	data, err := s.readKeyFile()
	switch {
	case err != nil:
		return nil, err
	case c.aead != nil && bytes.Equal(data, c.file):
		return c.aead, nil
	case time.Since(c.failedAt) < failureMemory:
		return nil, c.failure
	}
	if data == nil {
		data, err = s.createKey()
	}
	if err == nil {
		c.file = data
		c.aead, err = s.fetchKey(data)
	}
	if errors.Is(err, errKeyringSilent) {
		c.failure, c.failedAt = err, time.Now()
	}
	return c.aead, err
}

// readKeyFile returns nil if no key is needed yet.
func (s *Store) readKeyFile() ([]byte, error) {
	data, err := safefile.Read(s.KeyPath(), 1<<16)
	if errors.Is(err, fs.ErrNotExist) {
		if !s.holdsAnything() {
			return nil, nil
		}
		data, err = safefile.Read(s.KeyPath(), 1<<16) // another process may have made both just now
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w; restore that file, or %s", ErrNoKey, err, s.startOver())
	}
	return data, nil
}

func (s *Store) holdsAnything() bool {
	if c, err := s.read(); err != nil || len(c.items) > 0 {
		return true
	}
	entries, _ := os.ReadDir(s.home.Data())
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		digest, isToken := strings.CutPrefix(entry.Name(), tokenPrefix)
		return isToken && !strings.Contains(digest, ".") // not its lock
	})
}

func (s *Store) startOver() string {
	return "give up the stored secrets by deleting " + s.home.Data("secrets*")
}

func (s *Store) parseKeyFile(data []byte) (keyFile, error) {
	var file keyFile
	if err := json.Unmarshal(data, &file); err != nil || file.Format != format || file.Place != InKeyring && file.Place != InFile {
		return keyFile{Place: Nowhere}, fmt.Errorf("%w: %s is damaged or from a newer version; restore it, or %s", ErrNoKey, s.KeyPath(), s.startOver())
	}
	return file, nil
}

func (s *Store) fetchKey(data []byte) (cipher.AEAD, error) {
	file, err := s.parseKeyFile(data)
	if err != nil {
		return nil, err
	}
	if file.Place == InKeyring {
		if file.Key, err = keyringGet(file.Account, file.Bus); err != nil {
			return nil, fmt.Errorf("%w: %w; unlock the keyring and try again from your desktop session, or %s", ErrNoKey, err, s.startOver())
		}
	}
	block, err := aes.NewCipher(file.Key)
	if err != nil || keyCheck(file.Key) != file.Check {
		return nil, fmt.Errorf("%w: the %s holds another key; restore the right one, or %s", ErrNoKey, file.Place, s.startOver())
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func keyCheck(key []byte) string { return connector.Digest("key-check/1", string(key)) }

func (s *Store) createKey() ([]byte, error) {
	unlock, err := safefile.Lock(s.KeyPath())
	if err != nil {
		return nil, err
	}
	defer unlock()
	if data, err := s.readKeyFile(); data != nil || err != nil {
		return data, err
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	file := keyFile{Format: format, Place: InKeyring, Check: keyCheck(key), Account: "secrets-" + rand.Text()}
	file.Bus, err = keyringSet(file.Account, key)
	if errors.Is(err, errNoKeyring) {
		file = keyFile{Format: format, Place: InFile, Check: file.Check, Key: key}
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w; unlock the keyring and try again, or set %s=off to keep the key in a file", ErrNoKey, err, keyringVariable)
	}
	data, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	return data, safefile.WritePrivate(s.KeyPath(), data)
}
