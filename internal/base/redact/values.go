package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// Mask is the text that replaces a secret.
const Mask = "***"

// A string shorter than minSecretLength occurs by chance too often to count as a leaked secret.
const minSecretLength = 8

// Values finds a few known secrets in text, both verbatim and in common encodings (URL, JSON and base64).
// It is for deciding what may be stored, and for workers, which don't have the command's Set.
type Values struct{ forms []string }

// NewValues returns a Values that finds the given secrets. Blank secrets are ignored.
func NewValues(secrets ...string) Values {
	var all []string
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		all = slices.Concat(all, commonEncodings(secret), longLines(secret))
	}
	// Sort the longest first. Otherwise a secret that starts with another secret would be only partly masked.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Values{slices.Compact(all)}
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
