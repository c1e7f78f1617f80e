package secret

import (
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
		key := match.Key
		if match.Class == PrivateKey || match.Class == Token || match.Class == Copy {
			// These are known to be secret, whatever their keys are called.
			key = "token"
		}
		for _, value := range match.Values {
			set.AddEntry(d.Label(), key, value)
		}
	}
	for _, match := range InlineValues(d) {
		for _, value := range match.Values {
			// A key such as tlsSecret often has the name of a Secret, which messages must still be able to show.
			if !plainName.MatchString(value) || match.What != "" && !redact.IsVagueKey(match.What) {
				set.AddEntry(d.Label(), match.What, value)
			}
		}
	}
}

// EncodedSpans returns the parts of text that are base64 or gzip of something for which isSecret is true.
func EncodedSpans(text string, isSecret func(decoded string) bool) (spans []redact.Span) {
	for _, e := range encodings(text) {
		if isSecret(e.text) {
			spans = append(spans, redact.Span{Start: e.start, End: e.end})
		}
	}
	return spans
}
