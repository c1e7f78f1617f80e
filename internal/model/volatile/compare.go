// Package volatile finds the fields that differ between renders of the same
// input, and keeps the published values of those that are waived.
package volatile

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Field is a place in an object whose value differs between renders.
type Field struct {
	Kind, Namespace string
	// Name has a * in place of its random part, if it has one.
	Name string
	// Template produced the object.
	Template string
	// Path is empty if the whole object comes and goes.
	Path []Step
	// Outline has a digest of each line as it is apart from chance. It is empty if that isn't known.
	Outline string
}

// Step is a key of a map, or an item of a list.
type Step struct {
	// Key is the map's key, or the item's name if it has one.
	Key string `json:"key,omitempty"`
	// Index is the item's place among Length items. Length is 0 in a map.
	Index  int `json:"index,omitempty"`
	Length int `json:"length,omitempty"`
}

// Label names the field's object in findings and waivers.
func (f Field) Label() string { return f.Kind + "/" + f.Name }

// Place spells the field's path.
func (f Field) Place() string {
	var place strings.Builder
	for _, step := range f.Path {
		if step.Length == 0 {
			place.WriteString("." + step.Key)
		} else {
			fmt.Fprintf(&place, "[%s]", cmp.Or(step.Key, fmt.Sprint(step.Index)))
		}
	}
	return strings.TrimPrefix(place.String(), ".")
}

// In reports whether the field is one of d's.
func (f Field) In(d *manifest.Document) bool {
	prefix, suffix, isRandom := strings.Cut(f.Name, "*")
	return d.Kind == f.Kind && d.Namespace == f.Namespace && (d.Name == f.Name || isRandom && strings.HasPrefix(d.Name, prefix) && strings.HasSuffix(d.Name, suffix))
}

// Compare returns the fields in which two renders differ.
func Compare(first, second []manifest.Object) (fields []Field) {
	first, second = without(first, second), without(second, first)
	// Objects that kept their names are paired before those that didn't.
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
		// What two names share beyond a dash may be luck.
		start, end := shared(a.Name, b.Name)
		prefix, suffix := a.Name[:start], a.Name[len(a.Name)-end:]
		name = prefix[:strings.LastIndexAny(prefix, "-.:")+1] + "*" + strings.TrimLeftFunc(suffix, func(r rune) bool { return !strings.ContainsRune("-.:", r) })
	}
	compareValues(contentOf(a.Document), contentOf(b.Document), nil, func(path []Step) {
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
		// A list whose items changed places is one difference, not one for each of their fields.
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

func contentOf(d *manifest.Document) map[string]any {
	fields, _ := d.Fields() // A Document's YAML is Sluice's own encoding, which always decodes.
	return fields
}

// shared returns how many bytes two texts have in common at the start, and at the end.
func shared(a, b string) (start, end int) {
	shortest := min(len(a), len(b))
	for start < shortest && a[start] == b[start] {
		start++
	}
	for start+end < shortest && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}
