package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Placeholder replaces the cluster name in a change that several clusters share.
const Placeholder = "<cluster>"

// severalApplications is the value of Change.Application if the Applications have no name in common.
const severalApplications = "<application>"

// Changes groups the differences, so that each appears once with all the Applications that have it.
func (c *Comparison) Changes() []Change {
	entries := c.entries()
	counts := map[difference]int{}
	for _, e := range entries {
		for _, variant := range e.variants() {
			counts[variant]++
		}
	}
	affected, literal := map[difference][]application.ID{}, map[difference]difference{}
	for _, e := range entries {
		// Choose the variant that the most entries share. In a tie, MaxFunc returns the first, which is the most literal.
		best := slices.MaxFunc(e.variants(), func(a, b difference) int { return cmp.Compare(counts[a], counts[b]) })
		affected[best], literal[best] = append(affected[best], e.id), e.difference
	}

	// The fields of one object that change in the same Applications form one Change.
	type key struct {
		difference
		affected string
	}
	changes := map[key]*Change{}
	for d, ids := range affected {
		refs := Refs(ids)
		if len(refs) == 1 {
			d = literal[d]
		} else if d.application == severalApplications {
			d.application = cmp.Or(CommonName(refs), severalApplications)
		}
		k := key{d, fmt.Sprintf("%q", refs)}
		k.field = field{}
		if changes[k] == nil {
			changes[k] = newChange(d, refs)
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

// variants returns the entry's difference with more and more of its cluster's name replaced by Placeholder.
// Several are needed, because a value may contain the cluster's name by chance.
func (e entry) variants() []difference {
	d := e.difference
	generalize := func(text *string) {
		// Before and after must stay valid JSON, even if the cluster's name is a number or "true".
		if changed := replaceClusterName(*text, e.id.Cluster); text != &d.field.before && text != &d.field.after || json.Valid([]byte(changed)) {
			*text = changed
		}
	}
	d.application = GeneralName(e.id)
	variants := []difference{e.difference, d}
	for _, texts := range [][]*string{
		{&d.object.Name}, {&d.object.Namespace}, {&d.field.path, &d.field.before, &d.field.after, &d.field.patch, &d.text},
	} {
		for _, text := range texts {
			generalize(text)
		}
		variants = append(variants, d)
	}
	variants = slices.Compact(variants)
	if d.object == (Object{}) {
		return variants
	}
	// Applications are often named for an environment, and not for their cluster.
	for _, variant := range variants {
		if variant.application = severalApplications; variant != variants[len(variants)-1] {
			variants = append(variants, variant)
		}
	}
	return variants
}

// CommonName returns the name that the Applications share, with Placeholder if it needs one. It is empty if there is none.
func CommonName(refs []Ref) string {
	for _, name := range []func(application.ID) string{func(id application.ID) string { return id.Name }, GeneralName} {
		if !slices.ContainsFunc(refs, func(ref Ref) bool { return name(ref.id()) != name(refs[0].id()) }) {
			return name(refs[0].id())
		}
	}
	return ""
}

// GeneralName returns an Application's name with its cluster's name replaced by Placeholder.
func GeneralName(id application.ID) string {
	if element, ok := strings.CutSuffix(id.Name, "-"+id.Cluster); ok {
		return element + "-" + Placeholder
	}
	return replaceClusterName(id.Name, id.Cluster)
}

// replaceClusterName replaces cluster with Placeholder wherever it is a whole word in text.
func replaceClusterName(text, cluster string) string {
	if cluster == "" || !strings.Contains(text, cluster) {
		return text
	}
	isWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= '0' && text[i] <= '9' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] == '\\')
	}
	var out strings.Builder
	for from := 0; ; {
		offset := strings.Index(text[from:], cluster)
		if offset < 0 {
			return out.String() + text[from:]
		}
		start, end := from+offset, from+offset+len(cluster)
		if isWord(start-1) || isWord(end) && text[end] != '\\' {
			out.WriteString(text[from:end])
		} else {
			out.WriteString(text[from:start] + Placeholder)
		}
		from = end
	}
}

func newChange(d difference, refs []Ref) *Change {
	change := &Change{Action: d.action, Application: d.application, Applications: refs}
	for _, ref := range refs {
		change.Clusters = append(change.Clusters, ref.Cluster)
	}
	change.Clusters = slices.Compact(change.Clusters)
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
		rank := 2 * slices.Index([]Action{Remove, Edit, Add}, c.Action)
		if c.Object != nil {
			rank++
		}
		return rank
	}
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)), cmp.Compare(len(b.Clusters), len(a.Clusters)), cmp.Compare(a.Application, b.Application),
		cmp.Compare(fmt.Sprint(a.Object), fmt.Sprint(b.Object)), slices.Compare(a.Clusters, b.Clusters), cmp.Compare(a.Manifest, b.Manifest),
		slices.CompareFunc(a.Applications, b.Applications, func(a, b Ref) int { return a.id().Compare(b.id()) }),
	)
}
