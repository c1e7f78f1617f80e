package declared

import (
	"encoding/json"
	"testing"
)

func TestRejectsUnknownKeys(t *testing.T) {
	for schema, want := range map[string]bool{
		`{}`:                               false,
		`{"additionalProperties": false}`:  true,
		`{"unevaluatedProperties": false}`: true,
		`{"additionalProperties": {"type": "string"}}`:                           false,
		`{"properties": {"a": {"additionalProperties": false}}}`:                 false,
		`{"allOf": [{}, {"additionalProperties": false}]}`:                       true,
		`{"$ref": "#/$defs/a", "$defs": {"a": {"additionalProperties": false}}}`: true,
		`{"$ref": "#/$defs/missing"}`:                                            false,
		`{"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}}`:           false,
	} {
		var root map[string]any
		if err := json.Unmarshal([]byte(schema), &root); err != nil {
			t.Fatal(err)
		}
		if got := rejectsUnknownKeys(root, root, 0); got != want {
			t.Errorf("%s: got %t, want %t", schema, got, want)
		}
	}
}
