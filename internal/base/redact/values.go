package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/plainjson"
)

// Mask is the text that replaces a secret.
const Mask = "***"

// A string shorter than minSecretLength occurs by chance too often to count as a leaked secret.
const minSecretLength = 8

// Values finds known secrets in text, both verbatim and in common encodings (URL, JSON and base64).
type Values struct{ forms []string }

// NewValues returns a Values that finds the given secrets. Blank secrets are ignored.
func NewValues(secrets ...string) Values {
	var all []string
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		all = append(all, secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret), jsonEscaped(secret, json.Marshal), jsonEscaped(secret, plainjson.Compact))
		for _, part := range slices.Concat(strings.Split(secret, "\n"), base64Forms(secret)) {
			if part = strings.TrimSpace(part); len(part) >= minSecretLength {
				all = append(all, part)
			}
		}
	}
	// Sort the longest first. Otherwise a secret that starts with another secret would be only partly masked.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Values{slices.Compact(all)}
}

func jsonEscaped(text string, encode func(any) ([]byte, error)) string {
	quoted, _ := encode(text) // Any string can be encoded.
	return string(quoted[1 : len(quoted)-1])
}

// base64Forms returns the base64 encoding of text. It also returns the fragment that appears when text is encoded as part of a longer
// string, for each of the three possible byte alignments.
func base64Forms(text string) []string {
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
	for _, form := range v.forms {
		text = strings.ReplaceAll(text, form, Mask)
	}
	return text
}

// In reports whether text contains a secret of eight bytes or more.
func (v Values) In(text []byte) bool {
	return slices.ContainsFunc(v.forms, func(s string) bool { return len(s) >= minSecretLength && bytes.Contains(text, []byte(s)) })
}
