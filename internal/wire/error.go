package wire

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON-RPC and MCP error codes.
const (
	ParseError         = -32700
	InvalidRequest     = -32600
	MethodNotFound     = -32601
	InvalidParams      = -32602
	InternalError      = -32603
	ResourceNotFound   = -32002 // the modern era uses InvalidParams
	HeaderMismatch     = -32020
	MissingCapability  = -32021
	UnsupportedVersion = -32022

	// Refused is our own, for a request other than a tool call that policy stops.
	Refused = 4030
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

// Errorf makes an error with no data.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// Reply makes a reply that carries e.
func (e *Error) Reply() Reply { return Reply{Error: Marshal(e)} }

// Failure decodes the reply's error. It is nil for a result.
func (r Reply) Failure() *Error {
	if r.Error == nil {
		return nil
	}
	fields, _ := ParseObject(r.Error)
	code, _ := strconv.Atoi(string(fields.Get("code")))
	return &Error{Code: code, Message: fields.Text("message"), Data: fields.Get("data")}
}

// TextBlock is one block of a tool result's content.
func TextBlock(text string) []byte {
	return Object{}.With("type", Quote("text")).With("text", Quote(text)).JSON()
}

// ToolText makes a tool result of one text block.
func ToolText(text string, isError bool) Reply {
	result := Object{}.With("content", Array([][]byte{TextBlock(text)}))
	if isError {
		result = result.With("isError", []byte("true"))
	}
	return result.Reply()
}
