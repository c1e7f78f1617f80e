package explain

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

const hidden = "(hidden)"

// Veil hides the values that are, or look like, secrets.
type Veil struct {
	// Known are hidden even if it is Lifted.
	Known  redact.Values
	Lifted bool

	inSecrets map[string]bool
}

var (
	secretName = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|token|secret|credentials?|(api|access|private|secret|license|encryption|signing|tls|ssh)[._-]?key)s?$`)
	// These name a Secret, and aren't one.
	referenceName = regexp.MustCompile(`(?i)^existing|pullsecrets?$`)
)

func namesSecret(key string) bool {
	return secretName.MatchString(key) && !referenceName.MatchString(key)
}

// Learn notes what the Secrets among objects hold.
func (v *Veil) Learn(objects []manifest.Object) {
	v.inSecrets = map[string]bool{}
	for _, object := range objects {
		var secret struct{ Data, StringData map[string]string }
		if object.Kind != "Secret" {
			continue
		}
		_ = json.Unmarshal(object.JSON, &secret) // The entries that are strings are read all the same.
		for _, encoded := range secret.Data {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			v.inSecrets[encoded], v.inSecrets[string(decoded)] = true, true
		}
		for _, text := range secret.StringData {
			v.inSecrets[text] = true
		}
	}
}

// isInSecret also finds a long text as a part of an entry, such as a password in a connection string.
func (v Veil) isInSecret(text string) bool {
	const telling = 8
	if len(text) >= telling {
		for entry := range v.inSecrets {
			if strings.Contains(entry, text) {
				return true
			}
		}
	}
	return text != "" && v.inSecrets[text]
}

// cover returns a copy of a value that stands at path in values, or once did.
func (v Veil) cover(values any, path []string, value any) any {
	final, _ := descend(values, path)
	text, _ := final.(string)
	// What a secret overrode is likely to be one too.
	isSecret := v.isInSecret(text)
	for depth, key := range path {
		parent, _ := descend(values, path[:depth])
		isSecret = isSecret || isSecretIn(parent, key)
	}
	return v.copy(value, isSecret)
}

// isSecretIn also knows a Secret's data, and an environment variable's value.
func isSecretIn(parent any, key string) bool {
	entries, _ := parent.(map[string]any)
	name, _ := entries["name"].(string)
	_, isMap := entries[key].(map[string]any)
	return !isMap && namesSecret(key) || key == "stringData" || key == "data" && entries["kind"] == "Secret" || key == "value" && namesSecret(name)
}

func (v Veil) copy(value any, isSecret bool) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, entry := range value {
			copied[key] = v.copy(entry, isSecret || isSecretIn(value, key))
		}
		return copied
	case []any:
		copied := []any{}
		for _, item := range value {
			copied = append(copied, v.copy(item, isSecret))
		}
		return copied
	case string:
		if v.Lifted {
			return v.Known.Hide(value)
		}
		if value != "" && (isSecret || v.isInSecret(value)) {
			return hidden
		}
		return redact.URLs(v.Known.Hide(value))
	case float64, int64:
		if isSecret && !v.Lifted {
			return hidden
		}
	}
	return value
}
