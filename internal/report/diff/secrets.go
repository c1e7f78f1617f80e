package diff

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report/hide"
)

// isHidden reports whether value is only the mark of a secret.
func isHidden(value any) bool {
	text, _ := value.(string)
	before, isMarked := hide.CutMark(text)
	return isMarked && before == "" && slices.Contains([]string{hide.Hidden, hide.Encrypted}, hide.Unmark(text))
}

// hiddenLike hides value if other is hidden, because the old or new value of a secret is probably secret too.
func hiddenLike(other, value any) any {
	if isHidden(other) && !isHidden(value) && value != (absent{}) {
		return hide.Mark(value)
	}
	return value
}

// hideCounterparts is hiddenLike for a patch. If a line that is added has a secret, it hides the same part of each removed line
// that starts in the same way, and the reverse.
func hideCounterparts(lines []string) {
	starts := map[byte][]string{}
	for _, line := range lines {
		if before, isMarked := hide.CutMark(line[1:]); isMarked {
			starts[line[0]] = append(starts[line[0]], strings.TrimRight(strings.TrimLeft(before, " \t"), `"'`))
		}
	}
	opposite := map[byte]byte{'+': '-', '-': '+'}
	for i, line := range lines {
		if _, isMarked := hide.CutMark(line); isMarked {
			continue
		}
		text := strings.TrimLeft(line[1:], " \t")
		for _, start := range starts[opposite[line[0]]] {
			if strings.HasPrefix(text, start) {
				lines[i] = line[:len(line)-len(text)] + start + hide.Hidden + "\n"
				break
			}
		}
	}
}

const sealedKind = "SealedSecret"

// sealedEntry is one key of a SealedSecret.
type sealedEntry struct{ namespace, name, key string }

// MayHaveChanged says that it is unknown whether one key of a SealedSecret has a new value. The diff then lists the key as
// uncertain, whether or not its ciphertext differs. The Application must also be passed to Add, before or after this call.
func (c *Comparison) MayHaveChanged(id application.ID, namespace, name, key string) {
	c.uncertain[id] = append(c.uncertain[id], sealedEntry{namespace, name, key})
}

// withUncertain returns the fields of an edited object, with those that were passed to MayHaveChanged marked or added.
func (c *Comparison) withUncertain(fields []field, p pair) []field {
	d := p.now
	for _, e := range c.uncertain[p.id] {
		isSameNamespace := e.namespace == d.Namespace || e.namespace+d.Namespace == p.namespace
		if d.Kind != sealedKind || e.name != d.Name || !isSameNamespace {
			continue
		}
		path := keypath.Join("spec.encryptedData", e.key)
		// That a key is new or gone is certain.
		if !slices.ContainsFunc(fields, func(f field) bool { return f.path == path && !f.uncertain && (f.before == "" || f.after == "") }) {
			fields = slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.path == path })
			fields = append(fields, field{path: path, uncertain: true})
		}
	}
	return fields
}
