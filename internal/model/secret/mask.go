package secret

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// NewSet returns an empty set that also masks private keys and tokens by their shape.
func NewSet() *redact.Set {
	return &redact.Set{Shapes: func(text string) (spans []redact.Span) {
		for _, span := range Spans(text) {
			spans = append(spans, redact.Span{Start: span.Start, End: span.End})
		}
		return spans
	}}
}

// AddTo makes set mask the secrets of d, which is the object that was scanned.
func (s Scan) AddTo(set *redact.Set, d *manifest.Document) {
	for _, match := range s.Matches {
		key := "token"
		if match.Class != PrivateKey && match.Class != Token {
			key = match.key()
		}
		for _, value := range match.Values {
			set.AddEntry(d.Label(), key, value)
		}
	}
	for _, match := range InlineValues(d) {
		for _, value := range match.Values {
			// A key such as tlsSecret often has the name of a Secret, which messages must still be able to show.
			if !plainName.MatchString(value) || match.What != "" && !isVagueName(match.What) {
				set.AddEntry(d.Label(), match.What, value)
			}
		}
	}
}

// key returns the last key of the path that is not an index.
func (m Match) key() string {
	for _, key := range slices.Backward(m.Path) {
		if strings.Trim(key, "0123456789") != "" {
			return key
		}
	}
	return ""
}
