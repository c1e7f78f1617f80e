// Package plainjson encodes JSON that keeps <, > and & as they are. json.Marshal escapes them, for use inside HTML.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Compact returns value on one line, with no line break at the end.
func Compact(value any) ([]byte, error) {
	text, err := encode(value, "")
	return bytes.TrimSuffix(text, []byte("\n")), err
}

// Indented returns value as the content of a file: indented by two spaces, with a line break at the end.
func Indented(value any) ([]byte, error) { return encode(value, "  ") }

func encode(value any, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
