package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// ParseOutput returns every object that a program printed: a YAML stream, or JSON objects one after another, as jq prints them.
func ParseOutput(output []byte) ([]*Document, error) {
	output = bytes.TrimPrefix(output, []byte("\ufeff"))
	if !bytes.HasPrefix(bytes.TrimSpace(output), []byte("{")) {
		return ParseStream(output)
	}
	var stream bytes.Buffer
	for decoder := json.NewDecoder(bytes.NewReader(output)); ; {
		// YAML has no form for some of JSON's escapes, such as \/ and surrogate pairs.
		var value any
		decoder.UseNumber()
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return ParseStream(stream.Bytes())
		} else if err != nil {
			return ParseStream(output)
		}
		stream.WriteString(marker)
		if err := json.NewEncoder(&stream).Encode(value); err != nil {
			return nil, err
		}
	}
}
