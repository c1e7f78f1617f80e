package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Credential is a part of a Secret that no other object should repeat. Most Secrets also have parts that rightly appear
// elsewhere, such as host names, user names and certificates.
type Credential struct {
	// Key is the Secret's key that has it.
	Key   string
	value string
	// isDistinctive is false for a value such as "postgres", which is a copy only where it is used as a password.
	isDistinctive bool
	forms         redact.Values
}

func newCredential(key, value string) Credential {
	const shortestPassphrase = 12
	c := Credential{Key: key, value: value, isDistinctive: isUnguessable(value) || len(value) >= shortestPassphrase}
	if c.isDistinctive {
		quoted := strconv.Quote(value)
		c.forms = redact.NewValues(value, quoted[1:len(quoted)-1], html.EscapeString(value), strings.ReplaceAll(value, "'", "''"),
			strings.ReplaceAll(value, "$", "$$"), hex.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)))
	}
	return c
}

// notOpaque matches the values that are something other than a password, whatever they look like: text, JSON, addresses and UUIDs.
var notOpaque = regexp.MustCompile(`\s|^[{\[/]|://|^arn:|^[\w.+-]+(?:@[\w-]+)?(?:\.[a-z0-9-]+)+(?::\d+)?(?:,|$)|^[0-9a-f]{8}-[0-9a-f]{4}-|^\w+=\w.*[,;]\w+=`)

// credentials returns what is secret in an entry, going by its key and its shape.
func (e entry) credentials() (found []Credential) {
	const shortest, shortestUnnamed, shortestInText = 4, 12, 20
	text, isNamed := strings.TrimSpace(e.text), redact.IsCredentialKey(e.key)
	var values []string
	for _, c := range credentialsIn(text) {
		values = append(values, c.value)
	}
	switch {
	case isPublicKey(text) || isReference(text):
	case isNamed && (strings.Contains(text, "\n") || strings.Contains(text, "://")):
		// A file of credentials, or a webhook's URL.
		values = append(values, slices.DeleteFunc(word.FindAllString(publicBlock.ReplaceAllString(text, ""), -1), func(w string) bool {
			return len(w) < shortestInText || !seemsRandom(w) || strings.Contains(text, "-----BEGIN")
		})...)
	case isNamed && !notCredential.MatchString(text),
		!redact.IsPublicKey(e.key) && len(text) >= shortestUnnamed && isUnguessable(text) && !notOpaque.MatchString(text):
		values = append(values, text)
	}
	slices.Sort(values)
	for _, value := range slices.Compact(values) {
		// A value such as "admin-password" is also the name of a key in each reference to it.
		if isName := plainName.MatchString(value) && (value == e.key || redact.IsCredentialKey(value) && len(value) < shortestInText); len(value) >= shortest && !isName {
			found = append(found, newCredential(e.key, value))
		}
	}
	return found
}

// Beside returns c for a search among objects. If their names have its value, it is no copy wherever it appears.
func (c Credential) Beside(objects []manifest.Object) Credential {
	c.isDistinctive = c.isDistinctive && (isUnguessable(c.value) || !slices.ContainsFunc(objects, func(o manifest.Object) bool {
		return strings.Contains(o.Name, c.value) || strings.Contains(o.Namespace, c.value)
	}))
	return c
}

// mayBeIn is the cheap test before a parse.
func (c Credential) mayBeIn(text []byte) bool {
	if c.isDistinctive {
		return c.forms.In(text)
	}
	quoted, _ := json.Marshal(c.value) // Any string can be encoded.
	return bytes.Contains(text, quoted[1:len(quoted)-1]) || bytes.Contains(text, base64.StdEncoding.AppendEncode(nil, []byte(c.value)))
}

// isIn reports whether a string repeats c. name is what the object calls that string.
func (c Credential) isIn(text, name string) bool {
	if c.isDistinctive || !c.mayBeIn([]byte(text)) {
		return c.isDistinctive && c.forms.In([]byte(text))
	}
	if text = strings.TrimSpace(text); text == c.value || fromBase64(text) == c.value {
		return redact.IsCredentialKey(name) && !redact.IsVagueKey(name)
	}
	return slices.ContainsFunc(credentialsIn(text), func(other credential) bool { return other.value == c.value })
}

// Copies returns the fields of d, which s is the Scan of, that repeat one of the credentials in any common encoding.
func (s Scan) Copies(d *manifest.Document, credentials []Credential) []Match {
	// A definition describes an API, and is too large to search again for each Application.
	if d.Kind == definitionKind {
		return nil
	}
	credentials = slices.DeleteFunc(slices.Clone(credentials), func(c Credential) bool {
		return !c.mayBeIn(d.JSON) && !slices.ContainsFunc(s.decoded, c.mayBeIn)
	})
	if len(credentials) == 0 {
		return nil
	}
	search := &copySearch{credentials: credentials}
	search.walk(decodeJSON(d.JSON), nil, "")
	return search.Matches
}

type copySearch struct {
	scanner
	credentials []Credential
}

func (s *copySearch) walk(value any, at *place, name string) {
	switch value.(type) {
	case string, json.Number:
		s.found(fmt.Sprint(value), name, at)
	}
	eachChild(value, at, func(child any, childAt *place) {
		if childAt.isItem || !s.found(childAt.key, "", at) {
			s.walk(child, childAt, nameOf(childAt, value))
		}
	})
}

// nameOf returns what a value is called: its key, the name of its environment variable, or the flag before it.
func nameOf(at *place, parent any) string {
	switch parent := parent.(type) {
	case map[string]any:
		if name, isText := parent["name"].(string); isText && at.key == "value" {
			return name
		}
	case []any:
		if index, _ := strconv.Atoi(at.key); index > 0 {
			if flag, _ := parent[index-1].(string); strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") {
				return flag
			}
		}
	}
	return at.name()
}

func (s *copySearch) found(text, name string, at *place) bool {
	texts := []string{text}
	for _, e := range encodings(text, maxDepth) {
		texts = append(texts, e.text)
	}
	for _, c := range s.credentials {
		if slices.ContainsFunc(texts, func(text string) bool { return c.isIn(text, name) }) {
			s.add(Copy, at, c.Key, c.value)
			return true
		}
	}
	return false
}
