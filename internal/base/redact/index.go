package redact

import "slices"

// index finds many strings in one pass over a text. The time depends on the text's length, and hardly on the number of strings.
type index struct {
	matches map[string]match
	// lengths has, for the first prefixLength bytes of the strings, the lengths of those that start so. shortLengths is for the rest.
	lengths      map[string][]int
	shortLengths []int
}

const prefixLength = 8

// match says how a string in an index is to be masked.
type match struct {
	level     level
	wholeWord bool
}

func (x *index) add(text string, m match) {
	if x.matches == nil {
		x.matches, x.lengths = map[string]match{}, map[string][]int{}
	}
	if old, isKnown := x.matches[text]; isKnown {
		x.matches[text] = match{max(old.level, m.level), old.wholeWord && m.wholeWord}
		return
	}
	x.matches[text] = m
	including := func(lengths []int) []int {
		if slices.Contains(lengths, len(text)) {
			return lengths
		}
		return append(lengths, len(text))
	}
	if len(text) < prefixLength {
		x.shortLengths = including(x.shortLengths)
	} else {
		x.lengths[text[:prefixLength]] = including(x.lengths[text[:prefixLength]])
	}
}

// scan calls found for every occurrence, including those that overlap.
func (x *index) scan(text string, found func(Span, match)) {
	if x == nil || len(x.matches) == 0 {
		return
	}
	try := func(start int, lengths []int) {
		for _, length := range lengths {
			if end := start + length; end <= len(text) {
				if m, isKnown := x.matches[text[start:end]]; isKnown {
					found(Span{start, end}, m)
				}
			}
		}
	}
	for start := range len(text) {
		if try(start, x.shortLengths); start+prefixLength <= len(text) {
			try(start, x.lengths[text[start:start+prefixLength]])
		}
	}
}
