package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Part is one document of a stream. Line is the line on which its Text starts.
type Part struct {
	Text   []byte
	Line   int
	IsJSON bool
}

// Parse reads the part with the parser that Argo CD and kubectl use for it.
func (p Part) Parse() (Parsed, error) {
	if p.IsJSON {
		return parseJSON(p.Text)
	}
	return parseYAML(p.Text)
}

// Parts splits a stream as Argo CD and kubectl do. One that starts with a brace is read as JSON values, and may turn into YAML only before the
// second value. YAML is split at its --- lines. With an error, Parts returns the parts that precede it.
func Parts(stream []byte) (parts []Part, err error) {
	line := 1
	if kubeyaml.IsJSONBuffer(stream) {
		decoder, end := json.NewDecoder(bytes.NewReader(stream)), 0
		for {
			var value json.RawMessage
			if err = decoder.Decode(&value); err != nil {
				break
			}
			start := int(decoder.InputOffset()) - len(value)
			line += countLines(stream[end:start])
			parts = append(parts, Part{value, line, true})
			end, line = start+len(value), line+countLines(value)
		}
		if errors.Is(err, io.EOF) {
			return parts, nil
		}
		if len(parts) > 1 {
			// The decoder's message quotes the text, which may contain secrets.
			return parts, fmt.Errorf("what follows the JSON object on line %d is not JSON", parts[len(parts)-1].Line)
		}
		stream = bytes.TrimLeft(stream[end:], " \t")
	}
	for reader := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream))); ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return parts, nil
		}
		if err != nil {
			return parts, err
		}
		parts = append(parts, Part{Text: text, Line: line})
		line += countLines(text) + 1
	}
}

// Split returns the text of each of the Parts.
func Split(stream []byte) (texts [][]byte, err error) {
	parts, err := Parts(stream)
	for _, part := range parts {
		texts = append(texts, part.Text)
	}
	return texts, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

const maxAliasGrowth = 64 << 20

// ParseStream returns every object in a YAML stream, or in a sequence of JSON objects such as jq prints.
func ParseStream(stream []byte) ([]*Document, error) { return parseStream(stream, Part.Parse) }

// ParsePrintedStream is like ParsePrinted, for several documents.
func ParsePrintedStream(stream []byte) ([]*Document, error) {
	// Helm prints a comment before each file, so none is taken for a stream of JSON.
	if kubeyaml.IsJSONBuffer(stream) {
		stream = append([]byte(separator), stream...)
	}
	return parseStream(stream, func(part Part) (Parsed, error) { return ParsePrinted(part.Text) })
}

func parseStream(stream []byte, parse func(Part) (Parsed, error)) ([]*Document, error) {
	parts, err := Parts(bytes.TrimPrefix(stream, []byte("\ufeff")))
	if err != nil {
		return nil, err
	}
	var documents []*Document
	// Alias expansion is limited in each document. This limits it across the whole stream.
	bytesLeft := 2*len(stream) + maxAliasGrowth
	for _, part := range parts {
		parsed, err := parse(part)
		if err != nil {
			return nil, err
		}
		for _, document := range parsed.Documents {
			if bytesLeft -= len(document.JSON); bytesLeft < 0 {
				return nil, fmt.Errorf("the aliases of all its documents expand to more than the limit of %d MiB", maxAliasGrowth>>20)
			}
		}
		documents = append(documents, parsed.Documents...)
	}
	return documents, nil
}
