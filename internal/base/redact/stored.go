package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

var (
	beforeValue = regexp.MustCompile(`([:=,\[]|^\s*-?)\s*["']?$`)
	afterValue  = regexp.MustCompile(`^(["',\]}]|\s*(#|$))`)
)

// IsIn reports whether a file's text has one of the secrets. Unlike Find, it also counts a short or ordinary value where that is a whole
// value in the file, unless it is a name, a common word or under a key like "host".
func (s *Set) IsIn(text string) bool {
	if s == nil {
		return false
	}
	if len(s.Find(text)) > 0 {
		return true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for e := range s.added {
		value := strings.TrimSpace(e.value)
		isTrivial := len(value) < minOwnLength || value == "true" || value == "false" || commonWord.MatchString(value)
		if !e.isDeclared && (isTrivial || !IsSecretKey(e.key) && (s.names[value] || IsPublicKey(e.key))) {
			continue
		}
		for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(e.value))} {
			if slices.ContainsFunc(occurrences(text, form), func(at Span) bool { return isWholeValue(text, at) }) {
				return true
			}
		}
	}
	return false
}

func isWholeValue(text string, at Span) bool {
	after, _, _ := strings.Cut(text[at.End:], "\n")
	return beforeValue.MatchString(text[strings.LastIndexByte(text[:at.Start], '\n')+1:at.Start]) && afterValue.MatchString(after)
}

func occurrences(text, part string) (spans []Span) {
	for from := 0; part != ""; {
		offset := strings.Index(text[from:], part)
		if offset < 0 {
			break
		}
		from += offset + len(part)
		spans = append(spans, Span{from - len(part), from})
	}
	return spans
}
