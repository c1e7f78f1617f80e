// Package secret recognises secrets: Kubernetes Secrets, private keys and tokens. It also tells them from references and ciphertext.
package secret

import (
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// HasData reports whether d is a Secret that holds a value, and not only placeholders of argocd-vault-plugin.
func HasData(d *manifest.Document) bool {
	if d.Kind != "Secret" || d.Group() != "" || isFilledAtSync(d) {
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

// Class says what a Match is.
type Class int

// These are the classes of Match.
const (
	// Data is a value of the object itself, which is a Secret.
	Data Class = iota
	// Malformed is a value of what was meant to be a Secret, but has its kind or its data miswritten.
	Malformed
	// Embedded is a value of a Secret inside the object.
	Embedded
	// PrivateKey and Token are recognised by their shape.
	PrivateKey
	Token
	// Copy is a Credential of another object.
	Copy
)

// Match is a field of an object that holds a secret.
type Match struct {
	Class Class
	// Path has the keys that lead to the field. An index in a list is a key of digits.
	Path []string
	// Field is Path as a message shows it. It stops before a key that is itself secret.
	Field string
	// What names the type of a key or a token, as in "a GitHub token". For a Copy, it is the key of the original.
	What string
	// Key is the Secret's key, if the match is a Secret's value that has one.
	Key string
	// Values are the texts to mask: as the object has them, and decoded.
	Values []string
}

// Scan is what one object holds.
type Scan struct {
	// Matches are in the order of their paths.
	Matches []Match
	// Credentials are those in the object's own data, if it is a Secret.
	Credentials []Credential
	// decoded has the text of each encoding.
	decoded []string
}

// ScanDocument finds the secrets in an object. It parses only the few objects whose bytes suggest one.
func ScanDocument(d *manifest.Document) Scan {
	if !isSecretKind(d.APIVersion, d.Kind) && d.Kind != "" && !mayHoldSecret(string(d.JSON), d.Kind != definitionKind) {
		return Scan{}
	}
	scan := scanValue(decodeJSON(d.JSON))
	if isFilledAtSync(d) {
		scan.Matches = slices.DeleteFunc(scan.Matches, func(m Match) bool { return m.Class == Data })
	}
	return scan
}

// decodeJSON keeps numbers as they are written, since a password may be all digits.
func decodeJSON(text []byte) (value any) {
	_ = plainjson.Decode(text, &value) // What isn't JSON stays nil.
	return value
}

// Values returns the texts that no output may show.
func (s Scan) Values() (values []string) {
	for _, match := range s.Matches {
		values = append(values, match.Values...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// Values returns the texts in an object that no output may show: the values of any Secret that it is, holds or was
// meant to be, and its private keys and tokens.
func Values(d *manifest.Document) []string { return ScanDocument(d).Values() }

// Find returns the secrets in any value that was decoded from YAML or JSON, with maps of type map[string]any.
func Find(value any) []Match { return scanValue(value).Matches }
