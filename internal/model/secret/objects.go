package secret

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/sluice-run/sluice/internal/base/redact"
)

func resembles(word, meant string, slips int) bool {
	return len(word) <= len(meant)+slips && len(word) >= len(meant)-slips && levenshtein.Distance(strings.ToLower(word), meant, nil) <= slips
}

// isSecretKind reports whether an object is a Secret, or was meant to be. A custom resource's group has a dot, and is not Kubernetes' own.
func isSecretKind(apiVersion, kind string) bool {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	return (!hasGroup || !strings.Contains(group, ".") || strings.HasSuffix("."+group, ".k8s.io")) && resembles(kind, "secret", 2)
}

func isDataKey(key string) bool {
	key = strings.Join(strings.FieldsFunc(key, func(r rune) bool { return r == '-' || r == '_' || r == ' ' }), "")
	return resembles(key, "stringdata", 2) || resembles(key, "data", 1) || slices.Contains([]string{"binarydata", "secretdata", "dtaa", "daat", "adta"}, strings.ToLower(key))
}

var (
	secretFields = []string{"apiVersion", "kind", "metadata", "type", "immutable", "sops"}
	// metadataFields hold no data even if they are misplaced.
	metadataFields = []string{
		"name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "managedFields", "uid", "selfLink",
		"resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "clusterName",
	}
)

func isKnownField(key string) bool {
	known := slices.Concat(secretFields, metadataFields)
	return slices.Contains(known, key) || slices.ContainsFunc(known, func(field string) bool { return resembles(key, strings.ToLower(field), 1) })
}

// entry is one value of a Secret.
type entry struct {
	at *place
	// key is empty if the value has none, or has run into it.
	key string
	// written is the value as the object has it, and text is what it stands for.
	written, text string
	// isWellFormed is false if the API server would reject or drop the value.
	isWellFormed bool
}

// entriesOf returns the values of a Secret, wherever they were put. With strays, a field that no Secret has counts as a value.
func entriesOf(secret map[string]any, at *place, strays bool) (entries []entry) {
	var search func(value any, valueAt *place)
	search = func(value any, valueAt *place) {
		key, parent := valueAt.key, valueAt.parent
		fields, isMap := value.(map[string]any)
		isField := parent == at || parent.parent == at && (parent.key == "metadata" || parent.key == "spec")
		switch {
		case !strays && isWholeSecret(fields):
			// The scanner comes to this one by itself.
		case isDataKey(key) && (isMap || isField):
			entries = append(entries, dataEntries(value, valueAt, parent == at && (key == "data" || key == "stringData"))...)
		case key == "sops" || key == "managedFields":
		case isMap && (!strays || !isField || key == "spec" || isKnownField(key)):
			eachChild(value, valueAt, search)
		case strays && isField && !isKnownField(key):
			entries = append(entries, leafEntries(value, valueAt, false)...)
		}
	}
	eachChild(secret, at, search)
	return entries
}

func isWholeSecret(fields map[string]any) bool {
	_, hasData := fields["data"].(map[string]any)
	_, hasStringData := fields["stringData"].(map[string]any)
	return fields["kind"] == "Secret" && (hasData || hasStringData)
}

func dataEntries(data any, at *place, isInPlace bool) (entries []entry) {
	isEncoded := !strings.HasPrefix(strings.ToLower(at.key), "s")
	if _, isMap := data.(map[string]any); !isMap {
		entries = leafEntries(data, at, isEncoded)
	} else {
		eachChild(data, at, func(value any, valueAt *place) {
			_, isText := value.(string)
			for _, e := range leafEntries(value, valueAt, isEncoded) {
				e.isWellFormed = isInPlace && isText
				entries = append(entries, e)
			}
		})
	}
	return entries
}

// runTogether matches a key that has swallowed its value, as in {password:hunter2}.
var runTogether = regexp.MustCompile(`(?s)^[\w.-]*\s*[:=\s]\s*["']?(.+?)["']?$`)

// leafEntries returns an entry for each scalar in value.
func leafEntries(value any, at *place, isEncoded bool) (entries []entry) {
	switch value := value.(type) {
	case map[string]any, []any:
		eachChild(value, at, func(child any, childAt *place) { entries = append(entries, leafEntries(child, childAt, isEncoded)...) })
		return entries
	case nil:
		if match := runTogether.FindStringSubmatch(at.key); match != nil && !isReference(at.key) {
			entries = []entry{{at: at.parent, written: match[1], text: match[1]}}
		}
	default:
		if text := fmt.Sprint(value); text != "" {
			entries = []entry{{at: at, key: at.name(), written: text, text: text}}
		}
	}
	for i, e := range entries {
		// A password that was never encoded may happen to be valid base64.
		if decoded := fromBase64(e.written); isEncoded && isReadable([]byte(decoded)) {
			entries[i].text = decoded
		}
	}
	return entries
}

// values returns what to mask: the entry, and each password inside it.
func (e entry) values() []string {
	values := []string{e.written, e.text, withoutEncodingActions(e.text)}
	if match := runTogether.FindStringSubmatch(e.text); match != nil && !e.isWellFormed && !strings.Contains(e.text, "\n") {
		values = append(values, match[1], readableOrEmpty(fromBase64(match[1])))
	}
	if rest := strings.Trim(withoutReferences(e.text), filled); !strings.Contains(rest, filled) {
		values = append(values, rest)
	}
	return append(values, e.passwordsInside()...)
}

func readableOrEmpty(text string) string {
	if !isReadable([]byte(text)) {
		return ""
	}
	return text
}

// object adds the values of fields, if that is a Secret. It also adds those of any Secret without a kind that fields lists.
func (s *scanner) object(fields map[string]any, at *place, in scope) {
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	_, hasMetadata := fields["metadata"].(map[string]any)
	_, hasStringData := fields["stringData"].(map[string]any)
	data, _ := fields["data"].(map[string]any)
	isTop, isSecret := at == nil && s.depth == 0, isSecretKind(apiVersion, kind)
	switch {
	case isTop && isSecret:
		s.topLevel(entriesOf(fields, at, true), kind == "Secret" && !strings.Contains(apiVersion, "/"))
	case isTop && kind == "" && hasMetadata && (hasStringData || isAllBase64(data)):
		// The items of a SecretList need no kind.
		s.topLevel(entriesOf(fields, at, false), false)
	case isSecret && !hasMetadata && isSecretBody(data):
		// A Kyverno rule has the kind and the name beside the rest of the object.
		s.embedded(entriesOf(data, at.at("data"), false), in)
	case isSecret && (hasMetadata || data != nil || hasStringData), kind == "" && hasStringData && at.name() != "properties" && at.name() != "metadata":
		s.embedded(entriesOf(fields, at, false), in)
	case kind == "SecretList":
		s.kindless(fields["items"], at.at("items"), in)
	case kind == "SopsSecret":
		spec, _ := fields["spec"].(map[string]any)
		s.kindless(spec["secretTemplates"], at.at("spec").at("secretTemplates"), in)
	case kind == "SealedSecret":
		s.templateData(fields, at, "spec", "template", "data")
	case kind == "ExternalSecret":
		s.templateData(fields, at, "spec", "target", "template", "data")
	}
}

// templateData adds the passwords that are spelt out in the template of a Secret, which is meant for references and settings.
func (s *scanner) templateData(fields map[string]any, at *place, path ...string) {
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
		at = at.at(key)
	}
	for _, e := range leafEntries(fields, at, false) {
		if redact.IsCredentialKey(e.key) && isUnguessable(e.text) && isOpaque(e.text) && withoutReferences(e.text) == e.text {
			s.addEntry(Embedded, e.at, e.key, e.text)
		}
	}
}

func (s *scanner) kindless(list any, at *place, in scope) {
	eachChild(list, at, func(item any, itemAt *place) {
		if fields, _ := item.(map[string]any); fields["kind"] == nil && fields["stringData"] == nil {
			s.embedded(entriesOf(fields, itemAt, false), in)
		}
	})
}

func isAllBase64(data map[string]any) bool {
	for _, value := range data {
		if text, _ := value.(string); fromBase64(text) == text {
			return false
		}
	}
	return len(data) > 0
}

func isSecretBody(fields map[string]any) bool {
	for key, value := range fields {
		if _, isMap := value.(map[string]any); isMap && (key == "data" || key == "stringData" || key == "metadata") {
			return true
		}
	}
	return len(fields) == 1 && fields["type"] != nil
}

// topLevel adds the values of an object that is itself a Secret. HasData decides what becomes of the well-formed ones.
func (s *scanner) topLevel(entries []entry, isWellFormed bool) {
	for _, e := range entries {
		switch {
		case pathPlaceholder.MatchString(e.text) && isReference(e.text):
		case isWellFormed && e.isWellFormed:
			s.addEntry(Data, e.at, e.key, e.values()...)
			s.Credentials = append(s.Credentials, e.credentials(len(entries) == 1)...)
		case !isReference(e.text):
			s.addEntry(Malformed, e.at, e.key, e.values()...)
		}
	}
}

// embedded adds the values of a Secret inside another object.
func (s *scanner) embedded(entries []entry, in scope) {
	s.secrets++
	// Whoever fetches the password from elsewhere knows that the user name and the host beside it are no secret.
	hasReference := slices.ContainsFunc(entries, func(e entry) bool { return isReference(e.text) })
	for _, e := range entries {
		isSetting := hasReference && redact.IsPublicKey(e.key) && len(credentialsIn(e.text)) == 0
		if !isSetting && !isReference(e.text) && !isPublicKey(e.text) && strings.TrimSpace(e.text) != "" {
			s.addEntry(Embedded, e.at, e.key, e.values()...)
		}
		s.parameters(e, in.template)
	}
}

// parameter is one of an OpenShift Template that has a value.
type parameter struct {
	at    *place
	value string
}

func parametersOf(template map[string]any, at *place) map[string]parameter {
	parameters := map[string]parameter{}
	eachChild(template["parameters"], at.at("parameters"), func(item any, itemAt *place) {
		if fields, _ := item.(map[string]any); fields["value"] != nil && fields["value"] != "" {
			parameters[fmt.Sprint(fields["name"])] = parameter{itemAt.at("value"), fmt.Sprint(fields["value"])}
		}
	})
	return parameters
}

var parameterUse = regexp.MustCompile(`\$\{\{?(\w+)\}?\}`)

// parameters adds the values that a Template's parameters give to an entry of a Secret.
func (s *scanner) parameters(e entry, template map[string]parameter) {
	for _, use := range parameterUse.FindAllStringSubmatch(e.text, -1) {
		p, hasValue := template[use[1]]
		isWhole := use[0] == e.text
		isSecret := redact.IsCredentialKey(use[1]) || isWhole && redact.IsCredentialKey(e.key) || len(credentialsIn(p.value)) > 0 ||
			!redact.IsPublicKey(use[1]) && (!isWhole || !redact.IsPublicKey(e.key))
		if hasValue && isSecret && !isReference(p.value) && !isPublicKey(p.value) {
			s.addEntry(Embedded, p.at, use[1], p.value, readableOrEmpty(fromBase64(p.value)))
		}
	}
}
