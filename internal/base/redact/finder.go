package redact

import (
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/base/plainjson"
)

// Finder says which of many secrets a text has, in any encoding that a Set masks. The zero value has no secrets.
type Finder struct {
	index index
	// owners has the secrets that each form stands for.
	owners map[string][]string
}

// Add makes f find secret, however short it is. It also finds it in the JSON of an object whose strings have it.
func (f *Finder) Add(secret string) {
	if f.owners == nil {
		f.owners = map[string][]string{}
	}
	for _, form := range append(encodings(secret), base64.StdEncoding.EncodeToString([]byte(secret))) {
		for _, text := range []string{form, jsonEscaped(form, plainjson.Compact), jsonEscaped(form, json.Marshal)} {
			if !slices.Contains(f.owners[text], secret) {
				f.owners[text] = append(f.owners[text], secret)
				f.index.add(text, match{})
			}
		}
	}
}

// Find returns the secrets that text has, sorted.
func (f *Finder) Find(text string) (secrets []string) {
	f.index.scan(text, func(at Span, _ match) { secrets = append(secrets, f.owners[text[at.Start:at.End]]...) })
	slices.Sort(secrets)
	return slices.Compact(secrets)
}
