package volatile

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Mark says what a published field was made from, apart from chance. It is a stored format.
type Mark struct {
	Object string `json:"object"`
	Path   []Step `json:"path"`
	// Outline is the Field's.
	Outline string `json:"outline"`
}

// Marks returns what to keep beside objects that are published with these fields.
func Marks(fields []Field) (marks []Mark) {
	for _, f := range distinct(fields) {
		marks = append(marks, Mark{f.object(), f.Path, f.Outline})
	}
	return marks
}

func (f Field) object() string { return f.Namespace + "/" + f.Label() }

// distinct drops the repeats of a field that several calls reach.
func distinct(fields []Field) (kept []Field) {
	for _, f := range fields {
		if len(f.Path) > 0 && !slices.ContainsFunc(kept, func(k Field) bool { return k.object() == f.object() && slices.Equal(k.Path, f.Path) }) {
			kept = append(kept, f)
		}
	}
	return kept
}

// fits reports whether a mark may be of f, though a list has gained or lost items since.
func (m Mark) fits(f Field) bool {
	return m.Object == f.object() && slices.EqualFunc(m.Path, f.Path, func(a, b Step) bool { return a.Key == b.Key && (a.Length == 0) == (b.Length == 0) })
}

// OutlineIn returns f with its Outline, given a render in which each unstable call had a stand-in.
func (f Field) OutlineIn(standIns []manifest.Object) Field {
	for _, object := range standIns {
		if object.File != f.Template || !f.In(object.Document) {
			continue
		}
		if value, set := locate(contentOf(object.Document), f.Path); set != nil {
			var digests []string
			for _, line := range f.textOf(value).lines {
				digests = append(digests, digestOf(line))
			}
			f.Outline = strings.Join(digests, " ")
			break
		}
	}
	return f
}

// A short digest tells an edit, and is of little use for guessing what was hashed.
func digestOf(line string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimSuffix(line, "\n"))))
}

// text is a value as lines. One that isn't editable has a single line that only stands for it.
type text struct {
	lines               []string
	editable, isEncoded bool
}

// linePattern takes a PEM block for one line, since its length varies.
var linePattern = regexp.MustCompile(`(?:[^\n]*-----BEGIN [^-\n]+-----(?s:.*?)-----END)?[^\n]*\n?`)

func (f Field) textOf(value any) text {
	plain, isString := value.(string)
	if !isString {
		encoded, _ := json.Marshal(value) // It was decoded from a Document.
		return text{lines: []string{string(encoded)}}
	}
	if f.Kind != "Secret" || f.Path[0].Key != "data" {
		return text{lines: linePattern.FindAllString(plain, -1), editable: true}
	}
	decoded, err := base64.StdEncoding.DecodeString(plain)
	if err != nil || bytes.ContainsFunc(decoded, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return text{lines: []string{plain}}
	}
	return text{lines: linePattern.FindAllString(string(decoded), -1), editable: true, isEncoded: true}
}

func (t text) value() string {
	joined := strings.Join(t.lines, "")
	if t.isEncoded {
		return base64.StdEncoding.EncodeToString([]byte(joined))
	}
	return joined
}

// guessMarks stands in for marks that were lost. Edits to fixed lines show in the text, and the random lines are taken to be unedited.
func guessMarks(fields []Field, content, published map[string]any) []Mark {
	marks := Marks(fields)
	for i, f := range fields {
		value, _ := locate(content, f.Path)
		was, _ := locate(published, f.Path)
		lines, old, outline := f.textOf(value).lines, f.textOf(was).lines, strings.Fields(f.Outline)
		if len(lines) != len(outline) {
			continue
		}
		var random, guess []string
		for j, line := range lines {
			if digestOf(line) != outline[j] {
				random = append(random, outline[j])
			}
		}
		var unknown []int
		for j, line := range old {
			if guess = append(guess, digestOf(line)); !slices.Contains(outline, guess[j]) {
				unknown = append(unknown, j)
			}
		}
		switch {
		case len(unknown) == len(random):
			for k, j := range unknown {
				guess[j] = random[k]
			}
		case len(old) == len(lines):
			for _, j := range unknown {
				if digestOf(lines[j]) != outline[j] {
					guess[j] = outline[j]
				}
			}
		case len(random) == len(lines):
			// All of it is random, its number of lines too.
			continue
		}
		marks[i].Outline = strings.Join(guess, " ")
	}
	return marks
}
