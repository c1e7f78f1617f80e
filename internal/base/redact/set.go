package redact

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Set is the secrets that one command has seen so far. Every output is masked with it.
// It is safe for concurrent use. A nil Set stays empty, and still removes the credentials of URLs.
type Set struct {
	// Shapes returns the parts of text that are private keys or tokens, whoever owns them. It may be nil. Set it before any use.
	Shapes func(text string) []Span

	mu sync.RWMutex
	// pending are the entries that aren't indexed yet. Rendering only adds, so it doesn't pay for the encodings.
	pending []entry
	added   map[entry]bool
	index   index
	// byObject has the values that are too ordinary to mask except in text about their own object.
	byObject map[string]*index
	names    map[string]bool
}

type entry struct {
	object, key, value       string
	isDeclared, isCredential bool
}

// Declare adds values that the user marked as secret, such as sensitive variables. They are masked however ordinary they look.
func (s *Set) Declare(values ...string) {
	for _, value := range values {
		s.add(entry{value: value, isDeclared: true})
	}
}

// AddCredential adds a password, token or key that the command logs in with.
func (s *Set) AddCredential(value string) {
	s.add(entry{key: "password", value: value, isCredential: true})
}

// Configured returns a new Set with only the declared values and the credentials. Unlike the rest, those don't depend on what the
// command rendered and what it took from the cache.
func (s *Set) Configured() *Set {
	if s == nil {
		return &Set{}
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	configured := &Set{Shapes: s.Shapes, names: maps.Clone(s.names)}
	for e := range s.added {
		if e.isDeclared || e.isCredential {
			configured.add(e)
		}
	}
	return configured
}

// Add adds values that came from a Secret or an encrypted file. Those that look ordinary, such as "true" or a host name, are not masked.
// Prefer AddEntry, since a value's key tells a password from a user name.
func (s *Set) Add(values ...string) {
	for _, value := range values {
		s.add(entry{value: value})
	}
}

// AddEntry adds the value of one key of an object, such as "Secret/db". Either may be empty.
// A value that looks ordinary is masked only by HideAbout that object.
func (s *Set) AddEntry(object, key, value string) {
	s.add(entry{object: object, key: key, value: value})
}

func (s *Set) add(e entry) {
	if s == nil || strings.TrimSpace(e.value) == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.added == nil {
		s.added, s.byObject = map[entry]bool{}, map[string]*index{}
	}
	if !s.added[e] {
		s.added[e], s.pending = true, append(s.pending, e)
	}
}

// AddNames records names that every report shows, such as those of Applications. Masking a Secret's value that equals one would hide nothing.
func (s *Set) AddNames(names ...string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, name := range names {
		s.names[name] = true
	}
}

// Hide masks the secrets in text, and removes the credentials of its URLs.
func (s *Set) Hide(text string) string { return s.HideAbout(text) }

// HideAbout is Hide for text about the given objects. It also masks their short and ordinary values, where those are whole words.
func (s *Set) HideAbout(text string, objects ...string) string {
	return URLs(masked(text, s.Find(text, objects...)))
}

// HideKeepingURLs is Hide for users' own text, whose links must still work. Of a URL it masks only the password.
func (s *Set) HideKeepingURLs(text string) string { return masked(text, s.Find(text)) }

// HideName is Hide for the name of an object or a file. People and programs rely on those, so it masks only what is surely secret.
func (s *Set) HideName(name string) string { return URLs(masked(name, s.find(name, certain, nil))) }

// HideDeclared masks only what was passed to Declare.
func (s *Set) HideDeclared(text string) string { return masked(text, s.find(text, declared, nil)) }

func masked(text string, spans []Span) string {
	return Replace(text, spans, func(string) string { return Mask })
}

// Span is the part of a text from the byte Start up to End.
type Span struct{ Start, End int }

// Find returns the parts of text that are secret, for a caller that marks them in its own way. They may overlap.
func (s *Set) Find(text string, objects ...string) []Span { return s.find(text, probable, objects) }

func (s *Set) find(text string, least level, objects []string) (spans []Span) {
	if s == nil || text == "" {
		return nil
	}
	if least < declared {
		spans = InURLs(text)
		if s.Shapes != nil {
			spans = append(spans, s.Shapes(text)...)
		}
	}
	s.indexPending()
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.index.scan(text, func(at Span, m match) {
		if m.level >= least && (!m.wholeWord || isWord(text, at)) && (m.level == declared || !s.names[text[at.Start:at.End]]) {
			spans = append(spans, at)
		}
	})
	for _, object := range objects {
		s.byObject[object].scan(text, func(at Span, _ match) {
			if isWord(text, at) {
				spans = append(spans, at)
			}
		})
	}
	return spans
}

func (s *Set) indexPending() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.pending {
		if e.isDeclared {
			// A template may change the case, which hides little of a value.
			for _, value := range slices.Compact([]string{strings.ToUpper(e.value), e.value, strings.ToLower(e.value)}) {
				for _, form := range slices.Concat(encodings(value), longLines(value)) {
					s.index.add(form, match{declared, len(form) < minDeclaredLength})
				}
			}
			continue
		}
		for _, p := range parts(e.key, e.value) {
			if strings.EqualFold(p.text, e.key) {
				// Masking it would hide the key wherever a message names that, and so give the value away.
				continue
			}
			s.indexPart(e.object, p)
		}
	}
	s.pending = nil
}

// Masking shorter values would garble all text: a declared one inside other words, and an object's own one even as a word.
const (
	minDeclaredLength = 4
	minOwnLength      = 3
)

func (s *Set) indexPart(object string, p part) {
	for _, form := range encodings(p.text) {
		isVerbatim := form == p.text
		if p.level > ordinary && (isVerbatim || len(form) >= minSecretLength) {
			s.index.add(form, match{p.level, isVerbatim && p.level < certain})
		}
		// The index skips a value that is also a name, so its own object needs every verbatim one.
		if object != "" && (isVerbatim || p.level == ordinary) && len(form) >= minOwnLength {
			s.byObject[object] = cmp.Or(s.byObject[object], &index{})
			s.byObject[object].add(form, match{})
		}
	}
}

// isWord reports whether at is not part of a longer word or name. The letter of an escape such as \n is not part of one.
func isWord(text string, at Span) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || text[i] == '-' || text[i] == '_')
	}
	return (!inWord(at.Start-1) || at.Start > 1 && text[at.Start-2] == '\\') && !inWord(at.End)
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return b >= '0' && b <= '9' }

// Merge sorts spans, and joins those that touch.
func Merge(spans []Span) (merged []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// Replace replaces the spans that Find returned for text. Those that touch are replaced as one.
func Replace(text string, spans []Span, with func(secret string) string) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	end := 0
	for _, span := range Merge(spans) {
		out.WriteString(text[end:span.Start])
		out.WriteString(with(text[span.Start:span.End]))
		end = span.End
	}
	return out.String() + text[end:]
}
