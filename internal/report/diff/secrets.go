package diff

import (
	"encoding/json"
	"fmt"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// hidden wraps a secret value. It is compared by its real value, but encoded as "(hidden)".
type hidden struct{ value any }

func (hidden) MarshalJSON() ([]byte, error) { return []byte(`"(hidden)"`), nil }

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// hideSecrets hides the data of each Secret in value, including one nested in another object, such as a policy that creates it.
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

// hideKnown hides each scalar in value that contains one of secrets, in any kind of object.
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

// hiddenLike hides value if other is hidden, because the old or new value of a secret is probably secret too.
func hiddenLike(other, value any) any {
	if _, isHidden := other.(hidden); isHidden && value != (absent{}) {
		return hidden{value}
	}
	return value
}
