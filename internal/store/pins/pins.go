// Package pins keeps the tool definitions that a person accepted, in files named
// after their contents, so that a record need only hold the name.
package pins

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/safefile"
	"dsh-mcp/internal/store"
)

const (
	maxFileSize = 128 << 20
	extension   = ".json"

	// A set is saved before the record that refers to it, outside the registry's lock.
	unreferencedGrace = time.Hour
)

// pinned keeps what ParseTool worked out, which Raw alone would not give back
// for a tool that was listed twice.
type pinned struct {
	Name        string         `json:"name"`
	Raw         jsontext.Value `json:"definition"`
	Fingerprint string         `json:"fingerprint"`
	ReadOnly    bool           `json:"readOnly,omitzero"`
	Destructive bool           `json:"destructive,omitzero"`
	Size        int            `json:"size"`
}

func path(h store.Home, id string) string { return h.Data("pins", id+extension) }

func idOf(data []byte) string { return connector.Digest("pins/1", string(data)) }

// Save stores tools and returns the id for Record.PinSet.
func Save(h store.Home, tools []connector.Tool) (id string, err error) {
	set := make([]pinned, len(tools))
	for i, tool := range tools {
		set[i] = pinned(tool)
	}
	data, err := json.Marshal(set, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("the tool definitions are over %d MiB, too large to pin; confirm with --unpinned", maxFileSize>>20)
	}
	id = idOf(data)
	return id, safefile.WritePrivate(path(h, id), data)
}

// Load returns the tools saved under id, in their order, or an error if the file
// is not exactly what was saved.
func Load(h store.Home, id string) ([]connector.Tool, error) {
	if id == "" || strings.Trim(id, "0123456789abcdef") != "" {
		return nil, errors.New("the record names no pinned definitions; confirm the connector again")
	}
	data, err := safefile.Read(path(h, id), maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("the pinned definitions cannot be read (%w); confirm the connector again", err)
	}
	var set []pinned
	if idOf(data) != id || json.Unmarshal(data, &set, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, fmt.Errorf("%s was altered; confirm the connector again", path(h, id))
	}
	tools := make([]connector.Tool, len(set))
	for i, tool := range set {
		tools[i] = connector.Tool(tool)
	}
	return tools, nil
}

// Idle lists the sets that are not in use and are old enough to remove.
func Idle(h store.Home, inUse func(id string) bool) []string {
	entries, _ := os.ReadDir(h.Data("pins"))
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok && !inUse(id) {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unreferencedGrace {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Remove deletes one set.
func Remove(h store.Home, id string) error { return os.Remove(path(h, id)) }
