package explain

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
)

const hidden = "(hidden)"

// SecretMasker masks values that are secrets or look like secrets.
type SecretMasker struct {
	// Sensitive values are masked even if ShowSecrets is true. ShowSecrets turns off all other masking, for --show-secrets.
	Sensitive   redact.Values
	ShowSecrets bool

	inSecrets map[string]bool
}

var (
	secretName = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|token|secret|credentials?|(api|access|private|secret|license|encryption|signing|tls|ssh)[._-]?key)s?$`)
	// These keys hold the name of a Secret, not its data.
	referenceName = regexp.MustCompile(`(?i)^existing|pullsecrets?$`)
)

func isSecretName(key string) bool {
	return secretName.MatchString(key) && !referenceName.MatchString(key)
}

// AddSecrets records the data of the Secrets among objects, so that values which end up in them are masked.
func (m *SecretMasker) AddSecrets(objects []manifest.Object) {
	m.inSecrets = map[string]bool{}
	for _, object := range objects {
		var secret struct{ Data, StringData map[string]string }
		if object.Kind != "Secret" {
			continue
		}
		_ = json.Unmarshal(object.JSON, &secret) // String entries are decoded even after an error.
		for _, encoded := range secret.Data {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			m.inSecrets[encoded], m.inSecrets[string(decoded)] = true, true
		}
		for _, text := range secret.StringData {
			m.inSecrets[text] = true
		}
	}
}

// isInSecret reports whether a Secret contains text. Long text also matches part of an entry, like a password in a connection string.
func (m SecretMasker) isInSecret(text string) bool {
	const minSubstringLength = 8
	if len(text) >= minSubstringLength {
		for entry := range m.inSecrets {
			if strings.Contains(entry, text) {
				return true
			}
		}
	}
	return text != "" && m.inSecrets[text]
}

// mask returns a masked copy of value, which is the final or an overridden value at path in values.
func (m SecretMasker) mask(values any, path []string, value any) any {
	final, _ := helm.Descend(values, path)
	text, _ := final.(string)
	// A value that a secret overrode is probably secret too.
	isSecret := m.isInSecret(text)
	for depth, key := range path {
		parent, _ := helm.Descend(values, path[:depth])
		isSecret = isSecret || isSecretKey(parent, key)
	}
	return m.maskedCopy(value, isSecret)
}

// isSecretKey reports whether key in parent has a secret-like name, is a Secret's data, or is the value of a secret environment variable.
func isSecretKey(parent any, key string) bool {
	entries, _ := parent.(map[string]any)
	name, _ := entries["name"].(string)
	_, isMap := entries[key].(map[string]any)
	return !isMap && isSecretName(key) || key == "stringData" || key == "data" && entries["kind"] == "Secret" || key == "value" && isSecretName(name)
}

func (m SecretMasker) maskedCopy(value any, isSecret bool) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, entry := range value {
			copied[key] = m.maskedCopy(entry, isSecret || isSecretKey(value, key))
		}
		return copied
	case []any:
		copied := []any{}
		for _, item := range value {
			copied = append(copied, m.maskedCopy(item, isSecret))
		}
		return copied
	case string:
		if m.ShowSecrets {
			return m.Sensitive.Hide(value)
		}
		if value != "" && (isSecret || m.isInSecret(value)) {
			return hidden
		}
		return redact.URLs(m.Sensitive.Hide(value))
	case float64, int64:
		if isSecret && !m.ShowSecrets {
			return hidden
		}
	}
	return value
}
