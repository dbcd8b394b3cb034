package search

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// appendSchemaText appends what a JSON Schema says in words: the names of its
// parameters, their descriptions and their enum values. It only hops from one
// string to the next, so it can be given a schema that was cut short.
func appendSchemaText(text, schema []byte) []byte {
	var key []byte
	for {
		literal, rest := nextString(schema)
		if literal == nil {
			return text
		}
		schema = skipSpace(rest)
		var wanted bool
		if value, isKey := bytes.CutPrefix(schema, []byte(":")); isKey {
			key = literal
			wanted = bytes.HasPrefix(skipSpace(value), []byte("{")) && !holdsSchemas(key)
		} else {
			wanted = string(key) == `"description"` || string(key) == `"enum"`
		}
		if !wanted {
			continue
		}
		if bytes.IndexByte(literal, '\\') < 0 {
			text = append(text, literal[1:]...)
		} else {
			text, _ = jsontext.AppendUnquote(text, literal) // a bad escape only loses words
			text = append(text, '"')
		}
	}
}

// nextString returns the first JSON string in data, with its quotes, and what follows it.
func nextString(data []byte) (literal, rest []byte) {
	start := 0
	for start < len(data) && data[start] != '"' {
		start++
	}
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return data[start : i+1], data[i+1:]
		}
	}
	return nil, nil
}

func skipSpace(data []byte) []byte {
	for len(data) > 0 && data[0] <= ' ' {
		data = data[1:]
	}
	return data
}

// holdsSchemas tells the keywords whose value is an object from parameter names.
func holdsSchemas(key []byte) bool {
	switch string(key) {
	case `"properties"`, `"items"`, `"additionalProperties"`, `"patternProperties"`, `"$defs"`, `"definitions"`, `"default"`:
		return true
	}
	return false
}
