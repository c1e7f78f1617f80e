package marker

import (
	"cmp"
	"slices"
	"strings"
)

// index finds the tokens that look like a value. Its methods take lower-case text, and return tokens by their text.
type index struct {
	byText map[string][]token
	// byFirstWord and byWord lead to the keys of byText.
	byFirstWord, byWord map[string][]string
}

func newIndex(files []*File) index {
	x := index{map[string][]token{}, map[string][]string{}, map[string][]string{}}
	for _, file := range files {
		for _, t := range file.scanned() {
			x.byText[t.text] = append(x.byText[t.text], t)
		}
	}
	for text := range x.byText {
		for i, w := range word.FindAllString(text, -1) {
			if x.byWord[w] = append(x.byWord[w], text); i == 0 {
				x.byFirstWord[w] = append(x.byFirstWord[w], text)
			}
		}
	}
	return x
}

// values returns the tokens that are text or a part of it, and are not keys.
func (x index) values(text string) map[string][]token { return x.within(text, false) }

// keysAndParts returns the keys that are text or a part of it, and the places where a longer token has text.
func (x index) keysAndParts(text string) map[string][]token {
	found := x.within(text, true)
	found[text] = append(found[text], x.parts(text)...)
	return found
}

// spellings returns the places where text is written, alone or in a longer token such as image.tag.
func (x index) spellings(text string) map[string][]token {
	return map[string][]token{text: slices.Concat(x.byText[text], x.parts(text))}
}

func (x index) within(text string, keys bool) map[string][]token {
	texts := map[string]bool{text: true}
	for _, at := range word.FindAllStringIndex(text, -1) {
		for _, part := range x.byFirstWord[text[at[0]:at[1]]] {
			if start := at[0] - word.FindStringIndex(part)[0]; start >= 0 && strings.HasPrefix(text[start:], part) {
				texts[part] = true
			}
		}
	}
	found := map[string][]token{}
	for part := range texts {
		found[part] = slices.DeleteFunc(slices.Clone(x.byText[part]), func(t token) bool { return t.isKey != keys })
	}
	return found
}

func (x index) parts(text string) (found []token) {
	first := word.FindStringIndex(text)
	if first == nil {
		return nil
	}
	for _, longer := range slices.Compact(slices.Clone(x.byWord[text[first[0]:first[1]]])) {
		words := word.FindAllStringIndex(longer, -1)
		for _, at := range words {
			if start := at[0] - first[0]; longer == text || start < 0 || at[1] != start+first[1] || !strings.HasPrefix(longer[start:], text) {
				continue
			}
			for _, t := range x.byText[longer] {
				shift := at[0] - words[0][0]
				t.text, t.isPart, t.start, t.end = text, true, t.start+shift, t.start+shift+at[1]-at[0]
				// A letter may have another length in lower case.
				if t.end <= len(t.file.Text) && strings.EqualFold(string(t.file.Text[t.start:t.end]), longer[at[0]:at[1]]) {
					found = append(found, t)
				}
			}
		}
	}
	return found
}

// inFileOrder sorts tokens, so that a search is the same each time, and halves tend to fall between files.
func inFileOrder(files []*File, tokens []token) []token {
	order := map[*File]int{}
	for i, file := range files {
		order[file] = i
	}
	slices.SortFunc(tokens, func(a, b token) int {
		return cmp.Or(cmp.Compare(order[a.file], order[b.file]), cmp.Compare(a.start, b.start), cmp.Compare(a.text, b.text))
	})
	return tokens
}
