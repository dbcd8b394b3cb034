package registry

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/store"
	"dsh-mcp/internal/store/secrets"
)

// A placeholder is ${sealed:ID}, and ends the value that holds it. The id comes
// from all the literals of the definition, so a definition has the same hash
// before and after they move, and an id never names another value.
const (
	sealedMark        = "sealed:"
	placeholderPrefix = "${" + sealedMark
	idLength          = 32
)

// cutPlaceholder splits a value into the text before its placeholder and the id.
func cutPlaceholder(value string) (before, id string, found bool) {
	start := len(value) - len(placeholderPrefix) - idLength - 1
	if start < 0 || !strings.HasPrefix(value[start:], placeholderPrefix) || !strings.HasSuffix(value, "}") {
		return value, "", false
	}
	return value[:start], value[start+len(placeholderPrefix) : len(value)-1], true
}

// IsSealed reports whether d holds a placeholder, so that Unseal needs the key.
func IsSealed(d *connector.Definition) (sealed bool) {
	d.MapStrings(func(_, _, value string) string {
		_, _, found := cutPlaceholder(value)
		sealed = sealed || found
		return value
	})
	return sealed
}

// mapValues returns a copy of s in which every value that may be a credential
// has passed through f, in a fixed order.
func (s *storedDefinition) mapValues(f func(field, value string) string) storedDefinition {
	out := *s
	out.Args, out.Env, out.Headers = slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	out.URL = f("url", s.URL)
	for i, arg := range s.Args {
		out.Args[i] = text(f("args", string(arg)))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Env)) {
		out.Env[key] = text(f("env."+key, string(s.Env[key])))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Headers)) {
		out.Headers[key] = text(f("headers."+key, string(s.Headers[key])))
	}
	out.AuthToken = f("authToken", s.AuthToken)
	out.OAuth.ClientSecret = f("oauth.clientSecret", s.OAuth.ClientSecret)
	return out
}

// isLiteral reports whether a value has to leave the file. An empty one, a lone
// reference and a bare origin hide nothing.
func (s *storedDefinition) isLiteral(field, value string) bool {
	if before, _, sealed := cutPlaceholder(value); sealed && (before == "" || field == "url" && before == shownOrigin(value)) {
		return false
	}
	if name, ok := strings.CutPrefix(value, "${"); ok && s.References && strings.HasSuffix(name, "}") {
		return !connector.IsVariableName(name[:len(name)-1])
	}
	return value != "" && (field != "url" || value+"/" != shownOrigin(value) && value != shownOrigin(value))
}

// shownOrigin is what stays of an address in front of its placeholder.
func shownOrigin(address string) string {
	if origin := connector.Origin(address); origin != connector.Mask {
		return origin + "/"
	}
	return ""
}

// seal swaps the literals of s for placeholders, and returns them for storing.
func (s *storedDefinition) seal(owner connector.Key) (storedDefinition, []secrets.Value) {
	all := []string{"literals/1", owner.Name}
	same := s.mapValues(func(field, value string) string {
		if s.isLiteral(field, value) {
			all = append(all, field, value)
		}
		return value
	})
	if len(all) == 2 {
		return same, nil
	}
	digest := connector.Digest(all...)
	var literals []secrets.Value
	sealed := s.mapValues(func(field, value string) string {
		if !s.isLiteral(field, value) {
			return value
		}
		id := connector.Digest(digest, strconv.Itoa(len(literals)))
		literals = append(literals, secrets.Value{Item: secrets.Item{ID: literalID(owner, id), Field: field}, Text: value})
		if field == "url" {
			return shownOrigin(value) + placeholderPrefix + id + "}"
		}
		return placeholderPrefix + id + "}"
	})
	return sealed, literals
}

func literalID(owner connector.Key, id string) secrets.ID {
	return secrets.ID{Owner: owner, Kind: secrets.Literal, Name: id}
}

// Unseal returns d as it was written, with its references unexpanded. Only a
// registry connector has anything to unseal.
func Unseal(h store.Home, k connector.Key, d connector.Definition) (connector.Definition, error) {
	return unseal(k, d, func(id secrets.ID) (string, error) {
		value, err := secrets.Open(h).Get(id)
		if errors.Is(err, secrets.ErrNotFound) {
			if value, ok := unmovedLiteral(h, id); ok {
				return value, nil
			}
			return secrets.Open(h).Get(id) // a write may have moved it just now
		}
		return value, err
	})
}

func unseal(k connector.Key, d connector.Definition, get func(secrets.ID) (string, error)) (connector.Definition, error) {
	if k.Scope != connector.ScopeRegistry {
		return d, nil
	}
	var first error
	out := d.MapStrings(func(field, key, value string) string {
		before, id, sealed := cutPlaceholder(value)
		if !sealed || first != nil || field == "command" || field == "cwd" {
			return value
		}
		literal, err := get(literalID(k, id))
		switch {
		case errors.Is(err, secrets.ErrNotFound):
			first = &connector.FieldError{Field: strings.TrimSuffix(field+"."+key, "."), Problem: "its value is no longer in the secret store; add the connector again"}
		case err != nil:
			first = err
		case field != "url":
			return before + literal
		case before != shownOrigin(literal):
			first = &connector.FieldError{Field: field, Problem: "its origin was edited apart from the rest; write the whole address"}
		}
		return literal
	})
	if first != nil {
		return connector.Definition{}, first
	}
	return out, nil
}

// unmoved remembers the literals that a registry still holds in the clear, so
// that unsealing all its connectors reads it once.
var unmoved atomic.Pointer[unmovedLiterals]

type unmovedLiterals struct {
	file   os.FileInfo
	values map[secrets.ID]secrets.Value
}

func unmovedLiteral(h store.Home, id secrets.ID) (string, bool) {
	info, err := os.Stat(Path(h))
	if err != nil {
		return "", false
	}
	if last := unmoved.Load(); last != nil && os.SameFile(last.file, info) && last.file.ModTime().Equal(info.ModTime()) {
		if value, ok := last.values[id]; ok {
			return value.Text, true
		}
	}
	r, err := Load(h)
	if err != nil {
		return "", false
	}
	unmoved.Store(&unmovedLiterals{info, r.literals})
	value, ok := r.literals[id]
	return value.Text, ok
}

// KeptDefinition returns what Tx.KeepDefinition stored under id, unsealed.
func KeptDefinition(h store.Home, k connector.Key, id string) (connector.Definition, error) {
	data, err := secrets.Open(h).Get(secrets.ID{Owner: k, Kind: secrets.Definition, Name: strings.TrimPrefix(id, sealedMark)})
	if err != nil {
		return connector.Definition{}, fmt.Errorf("the definition that was confirmed: %w", err)
	}
	var stored storedDefinition
	if json.Unmarshal([]byte(data), &stored) != nil {
		return connector.Definition{}, errors.New("the definition that was confirmed cannot be read")
	}
	return stored.definition(), nil
}
