package fake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Message is one JSON-RPC message, with the line that carried it. It shares no
// code with the product, so that a fault there cannot hide itself.
type Message struct {
	Line    string         `json:"-"`
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Result  jsontext.Value `json:"result"`
	Error   *struct {
		Code    int            `json:"code"`
		Message string         `json:"message"`
		Data    jsontext.Value `json:"data"`
	} `json:"error"`
}

func (m Message) String() string { return m.Line }

// Parse reads one line.
func Parse(line []byte) (Message, error) {
	m := Message{Line: string(bytes.TrimSpace(line))}
	if err := json.Unmarshal(line, &m, jsontext.AllowInvalidUTF8(true)); err != nil {
		return m, err
	}
	if m.Version != "2.0" {
		return m, errors.New(`"jsonrpc" is not "2.0"`)
	}
	return m, nil
}

// Request returns the line of a request. id and params are JSON text, and empty
// params mean {}.
func Request(id, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, cmp.Or(params, "{}"))
}

// Notification returns the line of a notification.
func Notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, cmp.Or(params, "{}"))
}
