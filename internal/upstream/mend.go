package upstream

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"

	"dsh-mcp/internal/wire"
)

// A strict client throws a whole list away over one field of the wrong type, and
// ours holds every server's entries. So such fields are mended here, before
// anything is fingerprinted. An entry that needs no mending keeps its bytes.

// mender returns a value as a strict client accepts it, or nil to leave it out.
type mender func(value []byte) []byte

var menders = sync.OnceValue(func() map[List]mender {
	text, flag, number, object, array := startsWith(`"`), startsWith("tf"), startsWith("-0123456789"), startsWith("{"), startsWith("[")
	schema := fields(map[string]mender{"required": array, "properties": members(func(string) mender { return mendProperty })})
	entry := func(own map[string]mender) mender {
		maps.Copy(own, map[string]mender{"title": text, "description": text, "icons": array, "_meta": object})
		return fields(own)
	}
	tool := entry(map[string]mender{
		"inputSchema": func(value []byte) []byte {
			if value[0] == '{' || value[0] == 'n' {
				return schema(value)
			}
			return value // the tool is left out for it
		},
		"outputSchema": schema,
		"execution":    fields(map[string]mender{"taskSupport": text}),
		"annotations": fields(map[string]mender{
			"title": text, "readOnlyHint": flag, "idempotentHint": flag, "openWorldHint": flag, "destructiveHint": mendDestructive,
		}),
	})
	resource := entry(map[string]mender{
		"name": text, "mimeType": text, "size": number,
		"annotations": fields(map[string]mender{"audience": array, "priority": number, "lastModified": text}),
	})
	return map[List]mender{
		toolList:  func(value []byte) []byte { return withSchemaType(tool(value)) },
		Prompts:   entry(map[string]mender{"arguments": elements(fields(map[string]mender{"description": text, "required": flag}))}),
		Resources: func(value []byte) []byte { return withName(resource(value), Resources.Key) },
		Templates: func(value []byte) []byte { return withName(resource(value), Templates.Key) },
	}
})

func (l List) mend(entry []byte) []byte {
	if entry[0] != '{' {
		return entry
	}
	return menders()[l](entry)
}

func startsWith(firstBytes string) mender {
	return func(value []byte) []byte {
		if strings.IndexByte(firstBytes, value[0]) < 0 {
			return nil
		}
		return value
	}
}

// fields mends the named members of an object, and leaves the others alone.
func fields(named map[string]mender) mender {
	return members(func(name string) mender { return named[name] })
}

func members(menderOf func(name string) mender) mender {
	return func(value []byte) []byte {
		object, err := wire.ParseObject(value)
		if err != nil {
			return nil
		}
		changed := false
		for i, m := range object {
			if mend := menderOf(string(m.Name)); mend != nil {
				object[i].Value = mend(m.Value)
				changed = changed || !bytes.Equal(object[i].Value, m.Value)
			}
		}
		if !changed {
			return value
		}
		return slices.DeleteFunc(object, func(m wire.Member) bool { return m.Value == nil }).JSON()
	}
}

func elements(mend mender) mender {
	return func(value []byte) []byte {
		if value[0] != '[' {
			return nil
		}
		var mended [][]byte
		before := wire.Elements(value)
		for _, element := range before {
			if element = mend(element); element != nil {
				mended = append(mended, element)
			}
		}
		if slices.EqualFunc(before, mended, bytes.Equal) {
			return value
		}
		return wire.Array(mended)
	}
}

// mendProperty spells the schemas true and false as the objects that mean the same.
func mendProperty(schema []byte) []byte {
	switch schema[0] {
	case '{':
		return schema
	case 'f':
		return []byte(`{"not":{}}`)
	}
	return []byte("{}")
}

// mendDestructive takes whatever is not a clear no for a yes.
func mendDestructive(hint []byte) []byte {
	switch string(hint) {
	case "null":
		return nil
	case "false", `"false"`, "0":
		return []byte("false")
	}
	return []byte("true")
}

func withSchemaType(tool []byte) []byte {
	definition, _ := wire.ParseObject(tool)
	schema := definition.Object("inputSchema")
	if schema.Get("type") != nil || schema == nil && definition.Get("inputSchema") != nil {
		return tool
	}
	return definition.With("inputSchema", schema.With("type", wire.Quote("object")).JSON()).JSON()
}

func withName(resource []byte, addressKey string) []byte {
	definition, _ := wire.ParseObject(resource)
	if definition.Get("name") != nil {
		return resource
	}
	return definition.With("name", wire.Quote(definition.Text(addressKey))).JSON()
}
