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

// Fingerprint records the line digests of a published random field, so that a later run can tell whether the field's template was edited.
// It is stored in the branch's state, so its JSON form must not change.
type Fingerprint struct {
	Object string `json:"object"`
	Path   []Step `json:"path"`
	// LineDigests is copied from the Field.
	LineDigests string `json:"outline"`
}

// Fingerprints returns the records to store when objects with these random fields are published.
func Fingerprints(fields []Field) (fingerprints []Fingerprint) {
	for _, f := range uniqueFields(fields) {
		fingerprints = append(fingerprints, Fingerprint{f.object(), f.Path, f.LineDigests})
	}
	return fingerprints
}

func (f Field) object() string { return f.Namespace + "/" + f.Label() }

// uniqueFields removes duplicates, which occur when several random calls affect one field. It also removes fields with no Path.
func uniqueFields(fields []Field) (kept []Field) {
	for _, f := range fields {
		if len(f.Path) > 0 && !slices.ContainsFunc(kept, func(k Field) bool { return k.object() == f.object() && slices.Equal(k.Path, f.Path) }) {
			kept = append(kept, f)
		}
	}
	return kept
}

// matches reports whether fp may describe f. It ignores list positions, because items may have been added or removed.
func (fp Fingerprint) matches(f Field) bool {
	return fp.Object == f.object() && slices.EqualFunc(fp.Path, f.Path, func(a, b Step) bool { return a.Key == b.Key && (a.Length == 0) == (b.Length == 0) })
}

// IsRecorded reports whether fingerprints has f as it is now.
func (f Field) IsRecorded(fingerprints []Fingerprint) bool {
	return slices.ContainsFunc(fingerprints, func(fp Fingerprint) bool { return fp.matches(f) && fp.LineDigests == f.LineDigests })
}

// WasEdited reports whether fingerprints has f, but made from something else.
func (f Field) WasEdited(fingerprints []Fingerprint) bool {
	return !f.IsRecorded(fingerprints) && slices.ContainsFunc(fingerprints, func(fp Fingerprint) bool { return fp.matches(f) && fp.LineDigests != "" })
}

// WithLineDigests returns f with its line digests, taken from a render in which random functions returned fixed placeholders.
func (f Field) WithLineDigests(withPlaceholders []manifest.Object) Field {
	for _, object := range withPlaceholders {
		if object.File != f.Template || !f.In(object.Document) {
			continue
		}
		if value, set := locate(decode(object.Document), f.Path); set != nil {
			var digests []string
			for _, line := range f.splitLines(value).lines {
				digests = append(digests, lineDigest(line))
			}
			f.LineDigests = strings.Join(digests, " ")
			break
		}
	}
	return f
}

// lineDigest is long enough to detect an edit, but too short to be of much use for guessing a secret.
func lineDigest(line string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimSuffix(line, "\n"))))
}

// fieldText is a field's value, split into lines. If editable is false, the value is binary or not a string, and its single line is only
// for comparison. isBase64 is true if the lines were decoded from a Secret's data.
type fieldText struct {
	lines              []string
	editable, isBase64 bool
}

// linePattern matches one line. A whole PEM block counts as one line, because its length varies.
var linePattern = regexp.MustCompile(`(?:[^\n]*-----BEGIN [^-\n]+-----(?s:.*?)-----END)?[^\n]*\n?`)

func (f Field) splitLines(value any) fieldText {
	plain, isString := value.(string)
	if !isString {
		encoded, _ := json.Marshal(value) // This can't fail, because value came from a Document.
		return fieldText{lines: []string{string(encoded)}}
	}
	if f.Kind != "Secret" || f.Path[0].Key != "data" {
		return fieldText{lines: linePattern.FindAllString(plain, -1), editable: true}
	}
	decoded, err := base64.StdEncoding.DecodeString(plain)
	if err != nil || bytes.ContainsFunc(decoded, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return fieldText{lines: []string{plain}}
	}
	return fieldText{lines: linePattern.FindAllString(string(decoded), -1), editable: true, isBase64: true}
}

func (t fieldText) value() string {
	joined := strings.Join(t.lines, "")
	if t.isBase64 {
		return base64.StdEncoding.EncodeToString([]byte(joined))
	}
	return joined
}

// guessFingerprints reconstructs lost records from the published values. It can detect edits to fixed lines, and assumes that the random
// lines were not edited.
func guessFingerprints(fields []Field, content, published map[string]any) []Fingerprint {
	fingerprints := Fingerprints(fields)
	for i, f := range fields {
		value, _ := locate(content, f.Path)
		oldValue, _ := locate(published, f.Path)
		lines, old, lineDigests := f.splitLines(value).lines, f.splitLines(oldValue).lines, strings.Fields(f.LineDigests)
		if len(lines) != len(lineDigests) {
			continue
		}
		var random, guess []string
		for j, line := range lines {
			if lineDigest(line) != lineDigests[j] {
				random = append(random, lineDigests[j])
			}
		}
		var unknown []int
		for j, line := range old {
			if guess = append(guess, lineDigest(line)); !slices.Contains(lineDigests, guess[j]) {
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
				if lineDigest(lines[j]) != lineDigests[j] {
					guess[j] = lineDigests[j]
				}
			}
		case len(random) == len(lines):
			// Every line is random, and so is the number of lines.
			continue
		}
		fingerprints[i].LineDigests = strings.Join(guess, " ")
	}
	return fingerprints
}
