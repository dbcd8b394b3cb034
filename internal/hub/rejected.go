package hub

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"dsh-mcp/internal/connector"
	"dsh-mcp/internal/wire"
)

// mostValidated bounds the work done on the goroutine that reads a server.
const mostValidated = 256 << 10

// withSchemaIfRejected shows the schema to an agent whose bridged call failed
// over its arguments, as it may never have seen it. Other failures are untouched.
func withSchemaIfRejected(reply wire.Reply, tool *connector.Tool, arguments []byte) wire.Reply {
	if tool == nil {
		return reply
	}
	schema := tool.Text().InputSchema
	failure := reply.Failure()
	if schema == nil || (failure == nil || failure.Code != wire.InvalidParams) && conforms(arguments, schema) {
		return reply
	}
	if failure != nil {
		reply = wire.ToolText(failure.Message, true)
	}
	content := append(wire.Elements(reply.Fields.Get("content")), wire.TextBlock("The tool's inputSchema is: "+string(schema)))
	return reply.Fields.With("content", wire.Array(content)).Reply()
}

// conforms gives the arguments the benefit of any doubt.
func conforms(arguments, rawSchema []byte) bool {
	var schema jsonschema.Schema
	var value any
	if len(arguments)+len(rawSchema) > mostValidated || schema.UnmarshalJSON(rawSchema) != nil || json.Unmarshal(arguments, &value) != nil {
		return true
	}
	// References are not followed: a server's schema could make them loop.
	if fields, _ := wire.ParseObject(rawSchema); hasReference(rawSchema) {
		schema = jsonschema.Schema{}
		_ = json.Unmarshal(fields.Get("required"), &schema.Required)
	}
	schema.Schema = "" // the drafts agree on all that tools use
	resolved, err := schema.Resolve(nil)
	return err != nil || resolved.Validate(value) == nil
}

func hasReference(rawSchema []byte) bool {
	canonical, _ := connector.Canonical(rawSchema)
	return bytes.Contains(canonical, []byte(`"$ref"`)) || bytes.Contains(canonical, []byte(`"$dynamicRef"`))
}
