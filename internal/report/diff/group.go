package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unique"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Changes groups the differences, so that each appears once with all the Applications that have it.
// Those of the existing Applications are kept apart, and marked.
func (c *Comparison) Changes(existing ...application.ID) []Change {
	isExisting := map[application.ID]bool{}
	for _, id := range existing {
		isExisting[id] = true
	}
	entries := c.entries()
	variants := make([][]variant, len(entries))
	for i, e := range entries {
		variants[i] = e.variants(e.isExisting || isExisting[e.id])
	}

	// The fields of one object that change in the same Applications form one Change.
	type key struct {
		difference
		affected   string
		isExisting bool
	}
	changes := map[key]*Change{}
	for _, g := range Fold(variants) {
		ids := make([]application.ID, len(g.Items))
		for i, item := range g.Items {
			ids[i] = entries[item].id
		}
		d, refs := g.Shared.difference(), Refs(ids)
		k := key{d, fmt.Sprintf("%q", refs), g.Shared.isExisting}
		k.field = field{}
		if changes[k] == nil {
			changes[k] = newChange(d, refs)
			changes[k].Existing = g.Shared.isExisting
		}
		if d.action == Edit {
			changes[k].Fields = append(changes[k].Fields, d.field.export())
		}
	}
	sorted := []Change{}
	for _, change := range slices.SortedFunc(maps.Values(changes), compareChanges) {
		slices.SortFunc(change.Fields, func(a, b Field) int { return cmp.Compare(a.Path, b.Path) })
		sorted = append(sorted, *change)
	}
	return sorted
}

// variant is one way to write a difference. The handles make it cheap to hash, however long its text is.
type variant struct {
	name, namespace unique.Handle[string]
	// rest is the difference without its object's name and namespace.
	rest       unique.Handle[difference]
	isExisting bool
	// hasOwnPlaceholder keeps a text that really says "<cluster>" apart from one in which that stands for a name.
	hasOwnPlaceholder bool
}

func (v variant) difference() difference {
	d := v.rest.Value()
	d.object.Name, d.object.Namespace = v.name.Value(), v.namespace.Value()
	return d
}

// variants combines the Spellings of the object's name, its namespace and the changed text, since any one may have a name by chance.
func (e entry) variants(isExisting bool) (all []variant) {
	f := e.field
	names, namespaces, texts := Spellings(e.id, e.object.Name), Spellings(e.id, e.object.Namespace), Spellings(e.id, f.path, f.before, f.after, f.patch, e.text)
	isOwn := slices.ContainsFunc(texts[0], hasPlaceholder)
	for i, text := range texts {
		// Before and after must stay valid JSON, even if a name is a number or "true".
		if i > 0 && (isOwn || slices.ContainsFunc(text[1:3], func(value string) bool { return value != "" && !json.Valid([]byte(value)) })) {
			continue
		}
		d := e.difference
		d.object.Name, d.object.Namespace = "", ""
		d.field.path, d.field.before, d.field.after, d.field.patch, d.text = text[0], text[1], text[2], text[3], text[4]
		rest := unique.Make(d)
		for _, namespace := range namespaces {
			for _, name := range names {
				all = append(all, variant{unique.Make(name[0]), unique.Make(namespace[0]), rest, isExisting, isOwn})
			}
		}
	}
	return all
}

func newChange(d difference, refs []Ref) *Change {
	change := &Change{Action: d.action, Application: cmp.Or(CommonName(refs), applicationPlaceholder), Applications: refs, Clusters: clustersOf(refs)}
	if d.object == (Object{}) {
		_ = json.Unmarshal([]byte(d.text), &change.Objects) // objectLabels encoded it.
	} else {
		change.Object, change.Manifest = &d.object, d.text
	}
	return change
}

func compareChanges(a, b *Change) int {
	rank := func(c *Change) int {
		// A whole Application comes before single objects.
		rank := 4 * slices.Index([]Action{Remove, Edit, Add}, c.Action)
		if c.Object != nil {
			rank += 2
		}
		if c.Existing {
			rank++
		}
		return rank
	}
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)), cmp.Compare(len(b.Clusters), len(a.Clusters)), cmp.Compare(len(b.Applications), len(a.Applications)), cmp.Compare(a.Application, b.Application),
		cmp.Compare(fmt.Sprint(a.Object), fmt.Sprint(b.Object)), slices.Compare(a.Clusters, b.Clusters), cmp.Compare(a.Manifest, b.Manifest),
		slices.CompareFunc(a.Applications, b.Applications, func(a, b Ref) int { return a.id().Compare(b.id()) }),
	)
}
