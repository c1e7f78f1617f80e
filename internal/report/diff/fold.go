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

// Placeholder stands for a cluster's name in what several clusters share.
const Placeholder = "<cluster>"

// several is the Application of a change to Applications whose names have no common form.
const several = "<application>"

// Changes folds the differences: each is stated once, with all the Applications that have it.
func (c *Comparison) Changes() []Change {
	counts := map[fact]int{}
	for _, e := range c.entries {
		for _, reading := range e.readings() {
			counts[reading]++
		}
	}
	members, literal := map[fact][]application.ID{}, map[fact]fact{}
	for _, e := range c.entries {
		// Of readings that are shared equally, the first is the most literal.
		best := slices.MaxFunc(e.readings(), func(a, b fact) int { return cmp.Compare(counts[a], counts[b]) })
		members[best], literal[best] = append(members[best], e.id), e.fact
	}

	// The fields of one object that change on the same clusters make one Change.
	type key struct {
		fact
		members string
	}
	changes := map[key]*Change{}
	for f, ids := range members {
		refs := Refs(ids)
		if len(refs) == 1 {
			f = literal[f]
		} else if f.application == several {
			f.application = commonName(ids)
		}
		k := key{f, fmt.Sprintf("%q", refs)}
		k.field = field{}
		if changes[k] == nil {
			changes[k] = newChange(f, refs)
		}
		if f.action == Edit {
			changes[k].Fields = append(changes[k].Fields, f.field.export())
		}
	}
	sorted := []Change{}
	for _, change := range slices.SortedFunc(maps.Values(changes), compareChanges) {
		slices.SortFunc(change.Fields, func(a, b Field) int { return cmp.Compare(a.Path, b.Path) })
		sorted = append(sorted, *change)
	}
	return sorted
}

// readings are the ways to state an entry, from the literal to the general. A cluster's name may
// be in a text by chance, so no one way folds everything.
func (e entry) readings() []fact {
	f := e.fact
	general := func(text *string) {
		// A cluster may be named as a number is, or as true.
		if changed := generalise(*text, e.id.Cluster); text != &f.field.before && text != &f.field.after || json.Valid([]byte(changed)) {
			*text = changed
		}
	}
	f.application = GeneralName(e.id)
	readings := []fact{e.fact, f}
	for _, texts := range [][]*string{
		{&f.object.Name}, {&f.object.Namespace}, {&f.field.path, &f.field.before, &f.field.after, &f.field.patch, &f.text},
	} {
		for _, text := range texts {
			general(text)
		}
		readings = append(readings, f)
	}
	readings = slices.Compact(readings)
	if f.object == (Object{}) {
		return readings
	}
	// Applications are often named for an environment, and not for their cluster.
	for _, reading := range readings {
		if reading.application = several; reading != readings[len(readings)-1] {
			readings = append(readings, reading)
		}
	}
	return readings
}

// commonName is the name that all of ids share, or else several.
func commonName(ids []application.ID) string {
	for _, name := range []func(application.ID) string{func(id application.ID) string { return id.Name }, GeneralName} {
		if !slices.ContainsFunc(ids, func(id application.ID) bool { return name(id) != name(ids[0]) }) {
			return name(ids[0])
		}
	}
	return several
}

// GeneralName is an Application's name with Placeholder for its cluster's.
func GeneralName(id application.ID) string {
	if element, ok := strings.CutSuffix(id.Name, "-"+id.Cluster); ok {
		return element + "-" + Placeholder
	}
	return generalise(id.Name, id.Cluster)
}

// generalise puts Placeholder wherever a cluster's name stands in text as a word of its own.
func generalise(text, cluster string) string {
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

func newChange(f fact, refs []Ref) *Change {
	change := &Change{Action: f.action, Application: f.application, Applications: refs}
	for _, ref := range refs {
		change.Clusters = append(change.Clusters, ref.Cluster)
	}
	change.Clusters = slices.Compact(change.Clusters)
	if f.object == (Object{}) {
		_ = json.Unmarshal([]byte(f.text), &change.Objects) // listing wrote it.
	} else {
		change.Object, change.Manifest = &f.object, f.text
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
