package diff

import (
	"encoding/json"
	"fmt"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// hidden is a Secret's value. It compares as itself, and encodes as a word.
type hidden struct{ value any }

func (hidden) MarshalJSON() ([]byte, error) { return []byte(`"(hidden)"`), nil }

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// hideSecrets covers the data of each Secret in value. One may lie within another object, such as a policy that creates it.
func hideSecrets(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			hideSecrets(item)
		}
	case map[string]any:
		if value["kind"] == "Secret" {
			hideSecret(value)
		}
		for _, item := range value {
			hideSecrets(item)
		}
	}
}

func hideSecret(secret map[string]any) {
	for _, name := range []string{"data", "stringData"} {
		if entries, isMap := secret[name].(map[string]any); isMap {
			for key, value := range entries {
				entries[key] = hidden{value}
			}
		} else if secret[name] != nil {
			secret[name] = hidden{secret[name]}
		}
	}
	metadata, _ := secret["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[lastApplied] != nil {
		annotations[lastApplied] = hidden{annotations[lastApplied]}
	}
}

// hideKnown covers each scalar in value that holds one of secrets, whatever object it is in.
func hideKnown(value any, secrets redact.Values) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = hideKnown(item, secrets)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = hideKnown(item, secrets)
		}
	case string, json.Number:
		if text := fmt.Sprint(value); secrets.Hide(text) != text {
			return hidden{value}
		}
	}
	return value
}

// hiddenLike covers value if other is covered: what a secret replaces, or gives way to, is likely to be one too.
func hiddenLike(other, value any) any {
	if _, isHidden := other.(hidden); isHidden && value != (absent{}) {
		return hidden{value}
	}
	return value
}
