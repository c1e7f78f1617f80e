package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Parsed is the result of parsing one YAML document, which may hold one object, a list of objects or nothing.
type Parsed struct {
	Documents []*Document
	// HelmHook is the top-level helm.sh/hook annotation, or nil. Helm ignores hook annotations on the items of a list.
	HelmHook *string
}

// Split splits a YAML stream at its --- lines, as kubectl does.
func Split(stream []byte) ([][]byte, error) {
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	var documents [][]byte
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

const maxAliasGrowth = 64 << 20

// ParseStream returns every object in a YAML stream or a JSON file.
func ParseStream(stream []byte) ([]*Document, error) {
	texts, err := Split(stream)
	if err != nil {
		return nil, err
	}
	var documents []*Document
	// Parse limits alias expansion in each document. This limits it across the whole stream.
	bytesLeft := 2*len(stream) + maxAliasGrowth
	for _, text := range texts {
		parsed, err := Parse(text)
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

// Parse reads one YAML document with the parser that Kubernetes uses.
func Parse(text []byte) (Parsed, error) {
	if err := yamlfile.CheckLimits("", text); err != nil {
		return Parsed{}, err
	}
	var decoded any
	var duplicates []yamlfile.DuplicateKey
	// A strict parse fails on duplicate keys. Trying it first means that most documents are parsed only once.
	if decodeOne(text, &decoded, true) != nil {
		decoded = nil
		if err := decodeOne(text, &decoded, false); err != nil {
			return Parsed{}, err
		}
		duplicates = yamlfile.RootNode(text).DuplicateKeys()
	}
	value, err := withStringKeys(decoded)
	if err != nil || value == nil {
		return Parsed{}, err
	}
	if err := yamlfile.CheckDepth("", value); err != nil {
		return Parsed{}, err
	}
	documents, err := flatten(nil, value)
	if err != nil || len(documents) == 0 {
		return Parsed{}, err
	}
	documents[0].DuplicateKeys = duplicates
	parsed := Parsed{Documents: documents}
	annotations, _ := field(value, "metadata", "annotations").(map[string]any)
	if hook, ok := annotations[helmHook]; ok {
		name, _ := hook.(string)
		parsed.HelmHook = &name
	}
	return parsed, nil
}

// decodeOne decodes one document. It fails if a second document follows, because that one would be silently dropped.
func decodeOne(text []byte, into *any, strict bool) error {
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	decoder.SetStrict(strict)
	err := decoder.Decode(into)
	for err == nil {
		var rest any
		if err = decoder.Decode(&rest); rest != nil {
			return errors.New("a second object follows with no --- line before it")
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// flatten appends the objects in value to documents. As in Argo CD, any object with an items array is a list, whatever its kind.
func flatten(documents []*Document, value any) ([]*Document, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s stands where an object should", yamlfile.Describe(value))
	}
	items, hasItems := fields["items"]
	if list, ok := items.([]any); ok {
		for _, item := range list {
			var err error
			if documents, err = flatten(documents, item); err != nil {
				return nil, err
			}
		}
		return documents, nil
	}
	emptyList := hasItems && items == nil && fields["spec"] == nil && fields["status"] == nil
	if emptyList || len(fields) == 0 {
		return documents, nil
	}
	document, err := New(fields)
	return append(documents, document), err
}

// New returns the Document for fields, which may contain only map[string]any, []any and scalars.
func New(fields map[string]any) (*Document, error) {
	asJSON, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	asYAML := encode(fields)
	digest := sha256.Sum256(asYAML)
	text := func(path ...string) string {
		s, _ := field(fields, path...).(string)
		return s
	}
	return &Document{
		APIVersion: text("apiVersion"),
		Kind:       text("kind"),
		Namespace:  text("metadata", "namespace"),
		Name:       text("metadata", "name"),
		Hook:       cmp.Or(text("metadata", "annotations", helmHook), text("metadata", "annotations", argoHook)),
		Digest:     hex.EncodeToString(digest[:]),
		YAML:       asYAML,
		JSON:       asJSON,
	}, nil
}

// Fields returns a copy of the object that the caller may modify. Numbers keep their precision.
func (d *Document) Fields() (map[string]any, error) {
	var decoded any
	if err := yamlv2.Unmarshal(d.YAML, &decoded); err != nil {
		return nil, err
	}
	value, err := withStringKeys(decoded)
	fields, _ := value.(map[string]any)
	return fields, err
}

func field(value any, path ...string) any {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// withStringKeys converts YAML values to JSON values as Kubernetes does, except that integers and floats keep their types.
func withStringKeys(value any) (any, error) {
	switch value := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			name, err := keyText(key)
			if err != nil {
				return nil, err
			}
			if _, taken := fields[name]; taken {
				return nil, fmt.Errorf("two keys of one map both read as %q", name)
			}
			if fields[name], err = withStringKeys(item); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case []any:
		for i, item := range value {
			var err error
			if value[i], err = withStringKeys(item); err != nil {
				return nil, err
			}
		}
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return nil, errors.New(".inf and .nan have no form in JSON")
		}
	case string:
		if !utf8.ValidString(value) {
			return nil, errors.New("a !!binary value is not text, and has no form in JSON")
		}
	}
	return value, nil
}

func keyText(key any) (string, error) {
	switch key := key.(type) {
	case string:
		return key, nil
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), nil
	case int, int64, bool:
		return fmt.Sprint(key), nil
	}
	return "", errors.New("a map key is null or too large a number")
}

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
