package marker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A marker is a short word, or a small number where a word would change the type. A template may loop that many times.
const (
	wordPrefix  = "zq"
	wordLength  = 5
	firstNumber = 3001
	// maxMarks leaves numbers to spare for those that the values already have.
	maxMarks     = 3000
	numberLength = 4
)

// Marking is a set of files in which some words are replaced by markers. A nil Marking changes nothing.
type Marking struct {
	// Texts has the new text of each file that changes.
	Texts map[*File][]byte

	marks    map[string]*mark
	variants map[string][]string
}

// mark is one marker, with the tokens that start at the word that it replaces.
type mark struct {
	original string
	tokens   []token
}

// newMarking marks each of the tokens. It uses no marker that is taken.
func newMarking(tokens []token, taken map[string]bool) *Marking {
	m := &Marking{Texts: map[*File][]byte{}, marks: map[string]*mark{}, variants: map[string][]string{}}
	byFile := map[*File][]token{}
	var files []*File
	for _, t := range tokens {
		if byFile[t.file] = append(byFile[t.file], t); len(byFile[t.file]) == 1 {
			files = append(files, t.file)
		}
	}
	supply := markers{taken: taken}
	for _, file := range files {
		var text []byte
		var last *mark
		copied := 0
		for _, t := range slices.SortedFunc(slices.Values(byFile[file]), func(a, b token) int { return cmp.Compare(a.start, b.start) }) {
			if last != nil && last.tokens[0].start == t.start {
				last.tokens = append(last.tokens, t)
				continue
			}
			if t.start < copied {
				continue
			}
			last = &mark{original: string(file.Text[t.start:t.end]), tokens: []token{t}}
			if t.text == null {
				last.original = null
			}
			name := supply.next(last.original)
			m.marks[name], m.variants[t.text] = last, append(m.variants[t.text], name)
			text = append(append(text, file.Text[copied:t.start]...), strings.ReplaceAll(cmp.Or(t.format, "@"), "@", name)...)
			copied = t.end
		}
		m.Texts[file] = append(text, file.Text[copied:]...)
	}
	return m
}

// markers hands out markers that differ from each other.
type markers struct {
	taken          map[string]bool
	words, numbers int
}

// next returns a marker to stand for original. A number stands for a boolean too, since every syntax takes one without quotes.
func (s *markers) next(original string) (name string) {
	isNumber := original == null || literal.MatchString(strings.ToLower(original))
	for name == "" || s.taken[name] {
		if n := s.words; isNumber {
			name = strconv.Itoa(firstNumber + s.numbers)
			s.numbers++
		} else {
			name = wordPrefix + string([]byte{'a' + byte(n/26/26%26), 'a' + byte(n/26%26), 'a' + byte(n%26)})
			s.words++
		}
	}
	return name
}

// markerAt returns the start of text if that has the form of a marker.
func markerAt(text string) string {
	switch {
	case len(text) >= numberLength && strings.Trim(text[:numberLength], "0123456789") == "":
		return text[:numberLength]
	case len(text) >= wordLength && strings.EqualFold(text[:len(wordPrefix)], wordPrefix):
		return strings.ToLower(text[:wordLength])
	}
	return ""
}

// Restore puts the original words back in text that was made from the marked files.
func (m *Marking) Restore(text string) string {
	restored, _ := m.read(text)
	return restored
}

// read restores text, and returns the tokens whose markers it has.
func (m *Marking) read(text string) (_ string, shown []token) {
	if m == nil {
		return text, nil
	}
	var restored strings.Builder
	for text != "" {
		name := markerAt(text)
		if found := m.marks[name]; found != nil {
			restored.WriteString(found.original)
			text, shown = text[len(name):], append(shown, found.tokens...)
		} else {
			restored.WriteByte(text[0])
			text = text[1:]
		}
	}
	return restored.String(), shown
}

// Variants returns what a value has become in each place where it is marked.
func (m *Marking) Variants(value string) (variants []string) {
	if first := word.FindStringIndex(value); m != nil && first != nil {
		for _, name := range m.variants[strings.ToLower(value)] {
			variants = append(variants, value[:first[0]]+name+value[first[1]:])
		}
	}
	return variants
}
