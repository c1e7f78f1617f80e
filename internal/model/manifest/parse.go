package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// ErrNoKind is the error for a document that Argo CD refuses because it has no kind. That includes {} and a list.
var ErrNoKind = errors.New("it has no kind")

// Parsed is the result of parsing one document, which may hold one object, a list of objects or nothing.
type Parsed struct {
	Documents []*Document
	// Kind is the top-level kind, which a list has too. IsNull is true for a document that is null or has only comments.
	Kind   string
	IsNull bool
	// HelmHook is the top-level helm.sh/hook annotation, or nil. Helm ignores hook annotations on the items of a list.
	HelmHook *string
}

// Parse reads one document with a JSON parser if it is a JSON object, and otherwise with the YAML parser that Kubernetes uses.
// The YAML parser refuses some strings of JSON, and changes others.
func Parse(text []byte) (Parsed, error) {
	if !kubeyaml.IsJSONBuffer(text) || !json.Valid(text) {
		return parseYAML(text)
	}
	parsed, err := parseJSON(text)
	if len(parsed.Documents) > 0 {
		parsed.Documents[0].DuplicateKeys = yamlfile.RootNode(text).DuplicateKeys()
	}
	return parsed, err
}

// ParsePrinted reads one document that Helm or Kustomize printed, as Argo CD does. It converts the YAML to JSON, and reads that as YAML again.
// If only Argo CD refuses the document, the result is returned with the error, because Helm may not print a hook at all.
func ParsePrinted(text []byte) (Parsed, error) {
	parsed, err := parseYAML(text)
	if err != nil {
		return Parsed{}, err
	}
	// An object with no kind is reported later, by a rule of its own.
	if !parsed.IsNull && parsed.Kind == "" && !slices.ContainsFunc(parsed.Documents, func(d *Document) bool { return d.Kind == "" }) {
		return parsed, ErrNoKind
	}
	for i, document := range parsed.Documents {
		if !bytes.ContainsFunc(document.JSON, isControlInYAMLOnly) {
			continue
		}
		again, err := parseYAML(document.JSON)
		if err != nil {
			return parsed, errors.New("a string has a control character that Argo CD refuses in a tool's output; put the text in base64")
		}
		parsed.Documents[i] = again.Documents[0]
		parsed.Documents[i].DuplicateKeys = document.DuplicateKeys
	}
	return parsed, nil
}

// isControlInYAMLOnly matches the characters that JSON leaves unescaped, and that YAML refuses or takes for a line break.
func isControlInYAMLOnly(r rune) bool { return r >= 0x7f && (r <= 0x9f || r == 0xfffe || r == 0xffff) }

func parseJSON(text []byte) (Parsed, error) {
	if err := yamlfile.CheckSize("", text); err != nil {
		return Parsed{}, err
	}
	var value any
	if kubejson.Unmarshal(text, &value) != nil {
		// The parser's message quotes the text, which may contain secrets.
		return Parsed{}, errors.New("it has a number that is too large, or is not JSON")
	}
	return fromValue(value)
}

func parseYAML(text []byte) (Parsed, error) {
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
	if err != nil {
		return Parsed{}, err
	}
	parsed, err := fromValue(value)
	if len(parsed.Documents) > 0 {
		parsed.Documents[0].DuplicateKeys = duplicates
	}
	return parsed, err
}

func fromValue(value any) (parsed Parsed, err error) {
	if value == nil {
		return Parsed{IsNull: true}, nil
	}
	if err := yamlfile.CheckDepth("", value); err != nil {
		return Parsed{}, err
	}
	if parsed.Documents, err = flatten(nil, value); err != nil {
		return Parsed{}, err
	}
	if parsed.Kind, _ = field(value, "kind").(string); len(parsed.Documents) == 0 {
		return parsed, nil
	}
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
