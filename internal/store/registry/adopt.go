package registry

import (
	"reflect"

	"github.com/go-json-experiment/json/jsontext"
)

// Adopt gives the setting a JSON value from the TypeScript tool's configuration,
// under the same rules as one in registry.json.
func (d Setting) Adopt(s *Settings, value []byte) error {
	read, err := readSettings(map[string]jsontext.Value{d.Name: value})
	if err != nil {
		return err
	}
	reflect.ValueOf(d.field(s)).Elem().Set(reflect.ValueOf(d.Get(read)))
	return nil
}
