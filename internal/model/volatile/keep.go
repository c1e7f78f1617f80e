package volatile

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// KeepPublished returns objects with each random value replaced by its published value, provided that the template text around the value is
// unchanged. fingerprints were stored with the published objects, and show what is unchanged. renewed lists the published fields that had to get
// a new random value.
func KeepPublished(fields []Field, objects, published []manifest.Object, fingerprints []Fingerprint) (kept []manifest.Object, renewed []Field) {
	k := &keeper{}
	kept, contents := slices.Clone(objects), make([]map[string]any, len(objects))
	// An object with a random name may be matched only with a published object whose name is no longer rendered.
	unmatched := slices.DeleteFunc(slices.Clone(published), func(old manifest.Object) bool { return slices.ContainsFunc(objects, sameName(old)) })
	for i, object := range objects {
		objectFields := uniqueFields(slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return f.Template != object.File || !f.In(object.Document) }))
		if len(objectFields) == 0 {
			continue
		}
		var old map[string]any
		if at := slices.IndexFunc(published, sameName(object)); at >= 0 {
			old = decode(published[at].Document)
		} else if at := slices.IndexFunc(unmatched, func(old manifest.Object) bool { return objectFields[0].In(old.Document) }); at >= 0 {
			old, unmatched = decode(unmatched[at].Document), slices.Delete(unmatched, at, at+1)
		}
		contents[i] = decode(object.Document)
		stored := slices.Clone(fingerprints)
		if len(fingerprints) == 0 {
			stored = guessFingerprints(objectFields, contents[i], old)
		}
		// A record without digests is as good as lost. It must not count as an edit, which would replace a password.
		for j, fp := range stored {
			if at := slices.IndexFunc(objectFields, fp.matches); at >= 0 && fp.LineDigests == "" {
				stored[j].LineDigests = guessFingerprints(objectFields[at:at+1], contents[i], old)[0].LineDigests
			}
		}
		k.keepFields(objectFields, contents[i], old, stored)
	}
	renewed = k.finish()
	for i, content := range contents {
		if document, err := manifest.New(content); content != nil && err == nil {
			kept[i].Document = document
		}
	}
	return kept, renewed
}

func sameName(a manifest.Object) func(manifest.Object) bool {
	return func(b manifest.Object) bool {
		return a.Kind == b.Kind && a.Group() == b.Group() && a.Namespace == b.Namespace && a.Name == b.Name
	}
}

// keeper holds the state of one call of KeepPublished.
type keeper struct {
	// replacements holds pairs for strings.NewReplacer: a newly rendered random string, then the published string that replaced it.
	replacements []string
	edited       []editedField
}

// editedField is a random field that is new or was edited. fresh indexes its random lines that match no published line.
type editedField struct {
	Field
	text         fieldText
	set          func(any)
	fresh        []int
	wasPublished bool
}

// keepFields copies the random values of one object from old to content. Edited fields are completed later, by finish.
func (k *keeper) keepFields(fields []Field, content, old map[string]any, fingerprints []Fingerprint) {
	// take removes the first acceptable entry for f from fingerprints, and returns it with the published value that it describes.
	take := func(f Field, accept func(Fingerprint) bool) (fingerprint Fingerprint, value any, found bool) {
		at := slices.IndexFunc(fingerprints, func(fp Fingerprint) bool { return fp.matches(f) && accept(fp) })
		if at < 0 {
			return Fingerprint{}, nil, false
		}
		fingerprint = fingerprints[at]
		fingerprints = slices.Delete(fingerprints, at, at+1)
		value, set := locate(old, fingerprint.Path)
		return fingerprint, value, set != nil
	}
	var edited []Field
	for _, f := range fields {
		value, set := locate(content, f.Path)
		if set == nil {
			continue
		}
		if _, oldValue, unchanged := take(f, func(fp Fingerprint) bool { return fp.LineDigests == f.LineDigests }); unchanged {
			k.addReplacements(f.splitLines(value).lines, f.splitLines(oldValue).lines)
			set(oldValue)
		} else {
			edited = append(edited, f)
		}
	}
	for _, f := range edited {
		value, set := locate(content, f.Path)
		fingerprint, oldValue, found := take(f, func(Fingerprint) bool { return true })
		field := editedField{Field: f, text: f.splitLines(value), set: set, wasPublished: found}
		var kept []string
		if found {
			kept = f.splitLines(oldValue).lines
		}
		field.fresh = k.keepLines(field.text.lines, strings.Fields(f.LineDigests), kept, strings.Fields(fingerprint.LineDigests))
		k.edited = append(k.edited, field)
	}
}

// keepLines replaces each line with the published line that has the same digest. It returns the random lines that have no match.
func (k *keeper) keepLines(lines, digests, published, publishedDigests []string) (fresh []int) {
	if len(published) != len(publishedDigests) || len(lines) != len(digests) {
		publishedDigests = nil
	}
	for i, line := range lines {
		if len(lines) != len(digests) {
			fresh = append(fresh, i)
		} else if at := slices.Index(publishedDigests, digests[i]); at >= 0 {
			k.addReplacements(lines[i:i+1], published[at:at+1])
			lines[i] = strings.TrimSuffix(published[at], "\n") + line[len(strings.TrimSuffix(line, "\n")):]
			publishedDigests[at] = ""
		} else if lineDigest(line) != digests[i] {
			fresh = append(fresh, i)
		}
	}
	return fresh
}

func (k *keeper) addReplacements(fresh, published []string) {
	// A shorter string could match unrelated text by chance.
	const minLength = 6
	for i := 0; i < len(fresh) && len(fresh) == len(published); i++ {
		a, b := strings.TrimSuffix(fresh[i], "\n"), strings.TrimSuffix(published[i], "\n")
		if start, end := commonAffixes(a, b); len(a)-start-end >= minLength {
			k.replacements = append(k.replacements, a[start:len(a)-end], b[start:len(b)-end])
		}
	}
}

// finish writes the edited fields, after applying the replacements to their new lines. So if a password appears in two fields and only one
// of them was edited, both keep the published password.
func (k *keeper) finish() (renewed []Field) {
	replacer := strings.NewReplacer(k.replacements...)
	for _, field := range k.edited {
		isNew := !field.text.editable
		for _, i := range field.fresh {
			before := field.text.lines[i]
			field.text.lines[i] = replacer.Replace(before)
			isNew = isNew || field.text.lines[i] == before
		}
		if field.text.editable {
			field.set(field.text.value())
		}
		// A checksum is expected to change, so it isn't reported.
		if path := strings.ToLower(field.PathString()); isNew && field.wasPublished && !strings.Contains(path, "checksum") {
			renewed = append(renewed, field.Field)
		}
	}
	return renewed
}

// locate returns the value at path and a function that replaces it. set is nil if the path doesn't exist.
func locate(value any, path []Step) (_ any, set func(any)) {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			var ok bool
			if value, ok = parent[step.Key]; !ok || step.Length > 0 {
				return nil, nil
			}
			set = func(v any) { parent[step.Key] = v }
		case []any:
			i := step.Index
			if step.Key != "" {
				i = slices.IndexFunc(parent, func(item any) bool { return nameOf(item) == step.Key })
			} else if len(parent) != step.Length {
				return nil, nil
			}
			if i < 0 || i >= len(parent) || step.Length == 0 {
				return nil, nil
			}
			value, set = parent[i], func(v any) { parent[i] = v }
		default:
			return nil, nil
		}
	}
	return value, set
}
