// Package plainjson keeps JSON as it is written. json.Marshal escapes <, > and & for use inside HTML, and json.Unmarshal rounds numbers.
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

// Decode decodes the first value of text, with json.Number for each number whose type into doesn't give.
func Decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}
