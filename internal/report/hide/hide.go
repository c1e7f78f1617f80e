// Package hide replaces the secrets in objects, for the diff and for manifests that are printed to a terminal.
//
// A secret is first replaced by a mark that differs for each value, so that two objects can still be compared.
// Unmark must be applied to whatever is shown.
package hide

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// These are shown in place of a secret, and of ciphertext.
const (
	Hidden    = "(hidden)"
	Encrypted = "(encrypted)"
)

var marks = regexp.MustCompile(`\((hidden|encrypted)-[0-9a-f]{24}\)`)

func mark(shown string, value any) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%#v", value))
	return fmt.Sprintf("%s-%x)", strings.TrimSuffix(shown, ")"), digest[:12])
}

// Mark returns the mark that stands for a secret value.
func Mark(value any) string { return mark(Hidden, value) }

// CutMark returns the text before the first mark.
func CutMark(text string) (before string, found bool) {
	if at := marks.FindStringIndex(text); at != nil {
		return text[:at[0]], true
	}
	return text, false
}

// Unmark replaces each mark in text with Hidden or Encrypted.
func Unmark(text string) string { return marks.ReplaceAllString(text, "($1)") }

// Object decodes d, with marks for its own secrets, for those in secrets and for ciphertext. isMarked is false if it has none.
func Object(d *manifest.Document, secrets *redact.Set) (value any, isMarked bool) {
	_ = plainjson.Decode(d.JSON, &value) // A Document's JSON is valid.
	h := &hider{secrets: secrets, label: d.Label(), matches: map[string][]secret.Match{}}
	for _, match := range slices.Concat(secret.ScanDocument(d).Matches, secret.InlineValues(d)) {
		h.matches[pathKey(match.Path)] = append(h.matches[pathKey(match.Path)], match)
	}
	if h.isSecret = d.Kind == "Secret"; h.isSecret {
		h.keys = secret.KeysIn(value)
	}
	value = h.value(value, nil)
	return value, h.isMarked
}

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// hider marks one object.
type hider struct {
	secrets *redact.Set
	label   string
	// matches are keyed by pathKey.
	matches map[string][]secret.Match
	// keys are those that have swallowed a value, if the object is a Secret.
	keys               secret.Keys
	isSecret, isMarked bool
}

func (h *hider) mark(shown string, value any) string {
	h.isMarked = true
	return mark(shown, value)
}

func (h *hider) value(value any, path []string) any {
	var matches []secret.Match
	if len(h.matches) > 0 {
		matches = h.matches[pathKey(path)]
	}
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for i, item := range value {
			value[i] = h.value(item, append(path, strconv.Itoa(i)))
		}
		return value
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			shown := h.key(key, matches)
			if h.isSecret && isStrayValue(path, key, item) {
				shown = h.mark(Hidden, key)
			}
			fields[shown] = h.value(item, append(path, key))
		}
		return fields
	}
	text := fmt.Sprint(value)
	if isCiphertext(path) && text != "" {
		return h.mark(Encrypted, value)
	}
	about := h.label
	if _, isBool := value.(bool); isBool || isIdentity(path) {
		about = ""
	}
	spans := slices.Concat(h.secrets.Find(text, about), secret.EncodedSpans(text, func(decoded string) bool { return len(h.secrets.Find(decoded, about)) > 0 }))
	switch {
	case len(spans)+len(matches) == 0 && !isChecksum(path):
		if marked := h.ciphertext(text); marked != text {
			return marked
		}
		return value
	case !strings.Contains(strings.TrimSpace(text), "\n"):
		return h.mark(Hidden, value)
	}
	// The rest of a file is worth reading.
	var own redact.Set
	for _, match := range matches {
		if len(match.Values) == 0 || !strings.Contains(text, match.Values[0]) || strings.TrimSpace(match.Values[0]) == strings.TrimSpace(text) {
			// The value is the whole text, or is escaped or indented in it.
			return h.mark(Hidden, value)
		}
		own.Declare(match.Values...)
	}
	return h.ciphertext(redact.Replace(text, append(spans, own.Find(text)...), func(found string) string { return h.mark(Hidden, found) }))
}

// key marks a key that is a secret, or that has swallowed one as in {password:hunter2}. matches are those of its map.
func (h *hider) key(key string, matches []secret.Match) string {
	isSecret := h.secrets.HideName(key) != redact.URLs(key) || h.keys[key] != ""
	for _, match := range matches {
		isSecret = isSecret || slices.ContainsFunc(match.Values, func(value string) bool { return strings.Contains(key, value) })
	}
	if isSecret {
		return h.mark(Hidden, key)
	}
	return key
}

var usualKey = regexp.MustCompile(`^(\D*|[^A-Z]*[a-z][^A-Z]*|[^a-z]*[A-Z][^a-z]*)$`)

// isStrayValue reports whether a key in a Secret's data is rather a value, or a piece of one, that had braces or a comma and no quotes.
func isStrayValue(path []string, key string, value any) bool {
	if len(path) == 0 || path[0] != "data" && path[0] != "stringData" || value != nil && value != "" {
		return false
	}
	return len(path) > 1 || !usualKey.MatchString(key) && !redact.IsSecretKey(key) && !redact.IsPublicKey(key)
}

// isIdentity reports whether path leads to a field that says which object this is. An ordinary value of a Secret may equal one by chance.
func isIdentity(path []string) bool {
	return len(path) == 1 && slices.Contains([]string{"apiVersion", "kind", "type"}, path[0]) ||
		len(path) == 2 && path[0] == "metadata" && (path[1] == "name" || path[1] == "namespace")
}

// isCiphertext reports whether path leads to an entry of a SealedSecret, or to the data key of SOPS.
func isCiphertext(path []string) bool {
	n := len(path)
	return n >= 3 && (path[n-3] == "spec" && path[n-2] == "encryptedData" || path[n-1] == "enc" && slices.Contains(path, "sops"))
}

// isChecksum reports whether path leads to a chart's digest of a Secret, against which anyone could test a guess.
func isChecksum(path []string) bool {
	n := len(path)
	return n >= 2 && path[n-2] == "annotations" && strings.Contains(path[n-1], "checksum") && strings.Contains(strings.ToLower(path[n-1]), "secret")
}

var (
	sopsCiphertext = regexp.MustCompile(`(?s)ENC\[AES256_GCM,data:[^\]]*\]|-----BEGIN (AGE ENCRYPTED FILE|PGP MESSAGE)-----.*?-----END [A-Z ]+-----`)
	// A sealed value starts with the length of an RSA key.
	sealedCiphertext = regexp.MustCompile(`\bA[QYg][AB][A-Za-z0-9+/]{300,}=*`)
)

// ciphertext marks what SOPS or kubeseal encrypted in text.
func (h *hider) ciphertext(text string) string {
	replace := func(found string) string { return h.mark(Encrypted, found) }
	if strings.Contains(text, "ENC[AES256_GCM,") {
		text = sopsCiphertext.ReplaceAllStringFunc(text, replace)
	}
	if strings.Contains(text, "encryptedData") {
		text = sealedCiphertext.ReplaceAllStringFunc(text, replace)
	}
	return text
}
