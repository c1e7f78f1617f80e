package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// ParseOutput parses the output of an external program: either a YAML stream, or a sequence of JSON objects such as jq prints.
func ParseOutput(output []byte) ([]*Document, error) {
	output = bytes.TrimPrefix(output, []byte("\ufeff"))
	if !bytes.HasPrefix(bytes.TrimSpace(output), []byte("{")) {
		return ParseStream(output)
	}
	var stream bytes.Buffer
	for decoder := json.NewDecoder(bytes.NewReader(output)); ; {
		// Each value is encoded again, because the YAML parser rejects some JSON escapes, such as \/ and surrogate pairs.
		var value any
		decoder.UseNumber()
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return ParseStream(stream.Bytes())
		} else if err != nil {
			return ParseStream(output)
		}
		stream.WriteString(separator)
		if err := json.NewEncoder(&stream).Encode(value); err != nil {
			return nil, err
		}
	}
}
