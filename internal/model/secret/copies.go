package secret

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Originals are the credentials of one Application that must not reach the branch in clear.
type Originals struct {
	finder  redact.Finder
	byValue map[string]Credential
}

// NewOriginals prepares a search among objects. A plain name that they or a Secret's keys also have is no copy wherever it appears.
func NewOriginals(credentials []Credential, objects []manifest.Object) *Originals {
	o := &Originals{byValue: map[string]Credential{}}
	if len(credentials) == 0 {
		return o
	}
	var names strings.Builder
	for _, object := range objects {
		names.WriteString(object.Name + " " + object.Namespace + " ")
	}
	for _, c := range credentials {
		names.WriteString(c.Key + " ")
	}
	for _, c := range credentials {
		c.isDistinctive = c.isDistinctive && (!isPlainName(c.value) || !strings.Contains(names.String(), c.value))
		if earlier, isKnown := o.byValue[c.value]; !isKnown || c.isDistinctive && !earlier.isDistinctive {
			o.byValue[c.value] = c
			o.finder.Add(c.value)
		}
	}
	return o
}

// Copies returns the fields of d, which s is the Scan of, that repeat one of the originals in any common encoding.
func (s Scan) Copies(d *manifest.Document, originals *Originals) []Match {
	mayHaveCopy := func(text string) bool { return len(originals.finder.Find(text)) > 0 }
	// A definition describes an API, and is too large to search again for each Application.
	if len(originals.byValue) == 0 || d.Kind == definitionKind || !mayHaveCopy(string(d.JSON)) && !slices.ContainsFunc(s.decoded, mayHaveCopy) {
		return nil
	}
	search := &copySearch{Originals: originals}
	search.walk(decodeJSON(d.JSON), nil, "")
	return search.Matches
}

type copySearch struct {
	scanner
	*Originals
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

// found adds a match for each original that a string repeats. name is what the object calls that string.
func (s *copySearch) found(text, name string, at *place) bool {
	before, texts := len(s.Matches), []string{text}
	for _, e := range encodings(text) {
		texts = append(texts, e.text)
	}
	for _, text := range texts {
		var passwords map[string]bool
		for _, value := range s.finder.Find(text) {
			c := s.byValue[value]
			if !c.isDistinctive && passwords == nil {
				passwords = usedAsPasswords(text, name)
			}
			// A reference to a key such as admin-password has that name, whatever the password is.
			isReference := text == value && isPlainName(value) && (name == "key" || name == "name")
			if c.isDistinctive && !isReference || passwords[value] {
				s.add(Copy, at, c.Key, value)
			}
		}
	}
	return len(s.Matches) > before
}

func usedAsPasswords(text, name string) map[string]bool {
	passwords := map[string]bool{}
	if text = strings.TrimSpace(text); redact.IsCredentialKey(name) && !redact.IsVagueKey(name) {
		passwords[text], passwords[fromBase64(text)] = true, true
	}
	for _, c := range credentialsIn(text) {
		passwords[c.value] = true
	}
	return passwords
}
