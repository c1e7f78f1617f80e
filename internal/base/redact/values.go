package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// Mask stands where a secret did.
const Mask = "***"

// A shorter text turns up by chance too often to be taken for a secret.
const telling = 8

// Values finds secrets that are known by value, as they are and as programs commonly encode them.
type Values struct{ spellings []string }

// NewValues returns the Values for some secrets.
func NewValues(secrets ...string) Values {
	var all []string
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		all = append(all, secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret), inJSON(secret, true), inJSON(secret, false))
		for _, part := range slices.Concat(strings.Split(secret, "\n"), inBase64(secret)) {
			if part = strings.TrimSpace(part); len(part) >= telling {
				all = append(all, part)
			}
		}
	}
	// The longest goes first, or a secret that starts with another would be left half shown.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Values{slices.Compact(all)}
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // Any string can be encoded.
	return quoted.String()[len(`"`) : quoted.Len()-len("\"\n")]
}

// inBase64 returns the encoding of text, and what any longer text that holds it has of that, at each of the three offsets.
func inBase64(text string) []string {
	found := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		if start, end := (offset*8+5)/6, (offset+len(text))*8/6; start < end {
			found = append(found, encoded[start:end])
		}
	}
	return found
}

// Hide returns text with each secret masked.
func (v Values) Hide(text string) string {
	for _, spelling := range v.spellings {
		text = strings.ReplaceAll(text, spelling, Mask)
	}
	return text
}

// In reports whether text holds a secret of eight bytes or more.
func (v Values) In(text []byte) bool {
	return slices.ContainsFunc(v.spellings, func(s string) bool { return len(s) >= telling && bytes.Contains(text, []byte(s)) })
}
