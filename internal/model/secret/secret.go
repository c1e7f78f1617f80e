// Package secret recognises secrets: Kubernetes Secrets, private keys and tokens. It also tells them from references and ciphertext.
package secret

import (
	"encoding/base64"
	"encoding/json"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// HasData reports whether d is a Secret that holds a value.
func HasData(d *manifest.Document) bool {
	if d.Kind != "Secret" || d.Group() != "" {
		return false
	}
	var secret struct{ Data, StringData map[string]json.RawMessage }
	if json.Unmarshal(d.JSON, &secret) != nil {
		// Data of the wrong type may still be secret.
		return true
	}
	for _, entries := range []map[string]json.RawMessage{secret.Data, secret.StringData} {
		for _, value := range entries {
			if text := string(value); text != `""` && text != "null" {
				return true
			}
		}
	}
	return false
}

// Values returns the text in an object that no output may show.
func Values(d *manifest.Document) (values []string) {
	var secret struct{ Data, StringData map[string]string }
	if !HasData(d) || json.Unmarshal(d.JSON, &secret) != nil {
		return nil
	}
	for _, value := range secret.StringData {
		values = append(values, value)
	}
	for _, value := range secret.Data {
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			value = string(decoded)
		}
		values = append(values, value)
	}
	return values
}
