package validate

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// decodedObject is an object that has a finding.
type decodedObject struct {
	manifest.Object
	fields map[string]any
	// secretPaths are the fields that hold a secret, and secrets are the texts that look like one.
	secretPaths [][]string
	secrets     []string
}

func decodeObject(object manifest.Object) *decodedObject {
	o := &decodedObject{Object: object}
	_ = plainjson.Decode(object.JSON, &o.fields) // An encoder wrote it.
	for _, match := range slices.Concat(secret.ScanDocument(object.Document).Matches, secret.InlineValues(object.Document)) {
		o.secretPaths, o.secrets = append(o.secretPaths, match.Path), append(o.secrets, match.Values...)
	}
	o.secrets = append(o.secrets, secret.InValues(o.fields)...)
	return o
}

// objectField is a field of an object, or the nearest parent of a field that the object lacks.
type objectField struct {
	*decodedObject
	// path has a key of digits for an index in a list. keys is path without those.
	path, keys []string
	value      any
	isParent   bool
}

// field follows a path as the API server writes it. That doesn't quote a key with dots, so the object's own keys decide where each ends.
func (o *decodedObject) field(text string) objectField {
	f := objectField{decodedObject: o, value: o.fields}
	for rest := "." + text; rest != ""; {
		var step string
		switch parent := f.value.(type) {
		case []any:
			index, after, _ := strings.Cut(strings.TrimPrefix(rest, "["), "]")
			if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(parent) {
				step, rest, f.value = index, after, parent[i]
			}
		case map[string]any:
			if step, rest = firstKey(parent, rest); step != "" {
				f.keys, f.value = append(f.keys, step), parent[step]
			}
		}
		if f.isParent = step == ""; f.isParent {
			break
		}
		f.path = append(f.path, step)
	}
	return f
}

// firstKey returns the longest key of parent that path starts with, as ".key" or "[key]".
func firstKey(parent map[string]any, path string) (key, rest string) {
	for end := len(path); end > 1; end = strings.LastIndexAny(path[:end], ".[") {
		key = path[1:end]
		if path[0] == '[' {
			key = strings.TrimSuffix(key, "]")
		}
		if _, exists := parent[key]; exists {
			return key, path[end:]
		}
	}
	return "", path
}

// lastKey is empty for a missing field.
func (f objectField) lastKey() string {
	if f.isParent || len(f.keys) == 0 {
		return ""
	}
	return f.keys[len(f.keys)-1]
}

// shownValue returns the value as a finding shows it. It is empty for a map, a list or a value that may be secret.
func (f objectField) shownValue() string {
	// A longer value isn't cut, because a part of a secret can't be recognised and masked.
	const maxLength = 300
	text, isScalar := scalarText(f.value)
	if _, isString := f.value.(string); f.isParent || !isScalar || len(text) > maxLength || f.mayBeSecret(text) {
		return ""
	} else if isString {
		return strconv.Quote(text)
	}
	return text
}

var (
	// freeFormKey matches the fields under which programs get their input. A password there may have any name, or none.
	freeFormKey = regexp.MustCompile(`(?i)^(binary)?data$|(args|argv|arguments|commands?|cmd|entrypoint|script|flags|opts|options)$`)
	// variablesKey matches the lists and maps of named values.
	variablesKey = regexp.MustCompile(`(?i)(envs?|environment|vars|variables|params|parameters|properties|attributes)$|header`)
	// commandLike matches a flag, an assignment, a URL with a user or a query, and text of several lines.
	commandLike = regexp.MustCompile(`(^|\s)--?[a-zA-Z]|[=\n]|:\S*@\S*[./]|://\S*[@?]`)
)

func (f objectField) mayBeSecret(text string) bool {
	isVariable := slices.ContainsFunc(f.keys, variablesKey.MatchString) && f.lastKey() != "name" && !slices.Contains(f.keys, "valueFrom")
	if isVariable || slices.ContainsFunc(f.keys, freeFormKey.MatchString) || commandLike.MatchString(text) {
		return true
	}
	// A slip can put a Secret's value in any of its fields.
	if strings.EqualFold(f.Kind, "Secret") && !slices.Contains([]string{"metadata.name", "metadata.namespace"}, strings.Join(f.path, ".")) {
		return true
	}
	for i, key := range f.path {
		if parent, isMap := keypath.At(f.fields, f.path[:i]).(map[string]any); isMap && secret.IsKey(parent, key) {
			return true
		}
	}
	return slices.ContainsFunc(f.secretPaths, func(path []string) bool { return len(path) > 0 && hasPrefix(f.path, path) }) || holdsSecret(text, f.secrets)
}

func holdsSecret(text string, secrets []string) bool {
	// A short secret may be part of another value by chance.
	const minLength = 6
	return slices.ContainsFunc(secrets, func(s string) bool { return s == text || len(s) >= minLength && strings.Contains(text, s) })
}

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}

func scalarText(value any) (text string, isScalar bool) {
	switch value.(type) {
	case string, bool, json.Number:
		return fmt.Sprint(value), true
	}
	return "", false
}

// hasValue reports whether a node of a file could have become value. A map may have gained keys, and a list's items aren't compared.
func hasValue(node yamlfile.Node, value any) bool {
	switch value := value.(type) {
	case nil:
		return node.IsEmpty()
	case []any:
		return node.IsList()
	case map[string]any:
		for key, written := range node.Entries() {
			// The keys that are passed over are merge keys, and a patch's directives and deletions.
			if item, exists := value[key]; key != "<<" && !strings.HasPrefix(key, "$") && !written.IsEmpty() && (!exists || !hasValue(written, item)) {
				return false
			}
		}
		return node.Exists() && !node.IsList() && node.Text() == ""
	}
	return node.Exists() && len(node.Keys()) == 0 && !node.IsList() && isWrittenAs(node.Text(), value)
}

// isWrittenAs allows for the spellings of YAML 1.1, such as yes and 0644.
func isWrittenAs(written string, value any) bool {
	text, isScalar := scalarText(value)
	if _, isString := value.(string); isString || !isScalar || written == text {
		return isScalar && written == text
	}
	const longestSpelling = 32
	if len(written) > longestSpelling {
		return false
	}
	asJSON, err := yaml.YAMLToJSON([]byte(written))
	return err == nil && string(asJSON) == text
}
