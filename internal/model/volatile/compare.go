// Package volatile handles random fields: fields that differ between two renders of the same input, such as a password from randAlphaNum.
// It finds them, and if they are waived, it keeps their published values so that they don't change on every run.
package volatile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Field is a field of an object whose value differs between renders.
type Field struct {
	Kind, Namespace string
	// Name is the object's name. If part of the name is random, that part is replaced by *.
	Name string
	// Template is the file that produced the object.
	Template string
	// Path is empty if the whole object appears in only one of the renders.
	Path []Step
	// LineDigests holds a digest of each line of the value, separated by spaces, or is empty if unknown. The digests come from a render in
	// which random functions return fixed placeholders, so they change only when the template or its values change.
	LineDigests string
	// PrivateLineDigests is set if the value has decrypted text, and must stay in memory. LineDigests is then made from the ciphertext.
	PrivateLineDigests string `json:"-"`
	// Call is the one that makes the field differ. A field that several affect is listed once for each.
	Call Call
}

// Call is a call of a function in a template. It is zero if unknown.
type Call struct {
	Function, File string
	Line, Offset   int
}

// Step is one step of a path: a map key or a list item.
type Step struct {
	// Key is the map key, or the list item's name if it has one.
	Key string `json:"key,omitempty"`
	// Index is the item's position in a list of Length items. Length is 0 for a map key.
	Index  int `json:"index,omitempty"`
	Length int `json:"length,omitempty"`
}

// Label returns "Kind/name", which identifies the field's object in findings and waivers.
func (f Field) Label() string { return f.Kind + "/" + f.Name }

// PathString returns the field's path as text, such as "spec.containers[web].image".
func (f Field) PathString() string {
	var path strings.Builder
	for _, step := range f.Path {
		if step.Length == 0 {
			path.WriteString("." + step.Key)
		} else {
			fmt.Fprintf(&path, "[%s]", cmp.Or(step.Key, fmt.Sprint(step.Index)))
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// In reports whether d is the object that the field belongs to.
func (f Field) In(d *manifest.Document) bool {
	prefix, suffix, isRandom := strings.Cut(f.Name, "*")
	return d.Kind == f.Kind && d.Namespace == f.Namespace && (d.Name == f.Name || isRandom && strings.HasPrefix(d.Name, prefix) && strings.HasSuffix(d.Name, suffix))
}

// Text returns the field's value in an object, or "" if that is not a string.
func (f Field) Text(d *manifest.Document) string {
	value, _ := locate(decode(d), f.Path)
	text, _ := value.(string)
	return text
}

// Compare returns the fields in which two renders differ.
func Compare(first, second []manifest.Object) (fields []Field) {
	first, second = without(first, second), without(second, first)
	// First pair the objects that have the same name in both renders, then those with random names.
	for _, needsName := range []bool{true, false} {
		first = slices.DeleteFunc(first, func(a manifest.Object) bool {
			i := slices.IndexFunc(second, func(b manifest.Object) bool {
				return a.File == b.File && a.Kind == b.Kind && (!needsName || a.Name == b.Name && a.Namespace == b.Namespace)
			})
			if i >= 0 {
				fields = append(fields, compareObjects(a, second[i])...)
				second = slices.Delete(second, i, i+1)
			}
			return i >= 0
		})
	}
	for _, object := range slices.Concat(first, second) {
		fields = append(fields, Field{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, Template: object.File})
	}
	return fields
}

func without(objects, others []manifest.Object) []manifest.Object {
	digests := map[string]bool{}
	for _, other := range others {
		digests[other.Digest] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return digests[object.Digest] })
}

func compareObjects(a, b manifest.Object) (fields []Field) {
	name := a.Name
	if a.Name != b.Name {
		// Two random parts may share characters by chance, so widen the * to the nearest separators.
		start, end := commonAffixes(a.Name, b.Name)
		prefix, suffix := a.Name[:start], a.Name[len(a.Name)-end:]
		name = prefix[:strings.LastIndexAny(prefix, "-.:")+1] + "*" + strings.TrimLeftFunc(suffix, func(r rune) bool { return !strings.ContainsRune("-.:", r) })
	}
	compareValues(decode(a.Document), decode(b.Document), nil, func(path []Step) {
		fields = append(fields, Field{Kind: a.Kind, Namespace: a.Namespace, Name: name, Template: a.File, Path: slices.Clone(path)})
	})
	return fields
}

func compareValues(a, b any, path []Step, differs func(path []Step)) {
	switch a := a.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(a))
		if b, ok := b.(map[string]any); ok && slices.Equal(keys, slices.Sorted(maps.Keys(b))) {
			for _, key := range keys {
				compareValues(a[key], b[key], append(path, Step{Key: key}), differs)
			}
			return
		}
	case []any:
		// A reordered list counts as one difference, not as one for each field of its items.
		if b, ok := b.([]any); ok && len(a) == len(b) && !reordered(a, b) {
			for i := range a {
				step := Step{Index: i, Length: len(a)}
				if nameOf(a[i]) == nameOf(b[i]) {
					step.Key = nameOf(a[i])
				}
				compareValues(a[i], b[i], append(path, step), differs)
			}
			return
		}
	}
	if !reflect.DeepEqual(a, b) {
		differs(path)
	}
}

func reordered(a, b []any) bool {
	sorted := func(items []any) (texts []string) {
		for _, item := range items {
			texts = append(texts, fmt.Sprint(item))
		}
		slices.Sort(texts)
		return texts
	}
	return slices.Equal(sorted(a), sorted(b))
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func decode(d *manifest.Document) map[string]any {
	fields, _ := d.Fields() // Sluice wrote this YAML itself, so it always decodes.
	return fields
}

// commonAffixes returns the lengths of the common prefix and the common suffix of a and b. The two never overlap.
func commonAffixes(a, b string) (start, end int) {
	shortest := min(len(a), len(b))
	for start < shortest && a[start] == b[start] {
		start++
	}
	for start+end < shortest && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// AfterTransform maps f, a field of before, to after, which is the same object after a transformation such as a Kustomize build.
// remains is false if the random text is gone, for example because a patch set a fixed value.
func (f Field) AfterTransform(before, after *manifest.Document) (_ Field, remains bool) {
	value, _ := locate(decode(before), f.Path)
	f.Kind, f.Namespace, f.Name = after.Kind, after.Namespace, strings.Replace(after.Name, before.Name, f.Name, 1)
	if _, isText := value.(string); !isText {
		return f, true
	}
	// Encode both values the same way, so that their escapes match. Encoding can't fail, because they came from Documents.
	text, _ := json.Marshal(value)
	whole, _ := json.Marshal(decode(after))
	return f, bytes.Contains(whole, text[1:len(text)-1])
}
