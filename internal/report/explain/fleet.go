package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Ref names an Application.
type Ref struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
}

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Cluster, other.Cluster), cmp.Compare(r.Name, other.Name))
}

// KeyValues lists the values that one key has across a fleet. Users depend on its JSON fields: add new ones, but never change one.
type KeyValues struct {
	Key string `json:"key"`
	// Differs is true if the key has more than one value. Being unset counts as a value.
	Differs bool `json:"differs"`
	// Groups is sorted with the most common value first.
	Groups []Group `json:"groups"`
	// Unset lists the Applications that lack the key, although other Applications of the same chart have it.
	Unset []Ref `json:"unset"`
}

// Group lists the Applications that get the same value from the same Location.
type Group struct {
	Assignment
	Applications []Ref `json:"applications"`

	unmasked string
}

// FleetValues collects the values of a fleet's Applications. The zero value is ready to use.
type FleetValues struct {
	byChart map[string][]Ref
	// byKey is indexed by key, then by chart.
	byKey map[string]map[string]*chartValues
}

// chartValues are the values that one key has in the Applications of one chart.
type chartValues struct {
	// inDefaults is true if the chart's defaults have the key.
	inDefaults bool
	groups     map[groupKey]*Group
}

type groupKey struct {
	// where has the Location and the Origin.
	where, unmasked string
}

// Add records the values of one chart of an Application.
func (f *FleetValues) Add(id application.ID, chart string, settings []Setting) {
	if f.byKey == nil {
		f.byChart, f.byKey = map[string][]Ref{}, map[string]map[string]*chartValues{}
	}
	ref := Ref{id.Name, id.Cluster}
	f.byChart[chart] = append(f.byChart[chart], ref)
	for _, setting := range settings {
		if f.byKey[setting.Key] == nil {
			f.byKey[setting.Key] = map[string]*chartValues{}
		}
		inChart := cmp.Or(f.byKey[setting.Key][chart], &chartValues{groups: map[groupKey]*Group{}})
		f.byKey[setting.Key][chart] = inChart
		inChart.inDefaults = inChart.inDefaults || slices.ContainsFunc(append(setting.Overrides, setting.Assignment), func(a Assignment) bool { return a.Role == ChartDefaults })
		if !setting.Removed {
			addToGroup(inChart.groups, Group{setting.Assignment, []Ref{ref}, setting.unmasked})
		}
	}
}

func addToGroup(groups map[groupKey]*Group, more Group) {
	if more.Origin != nil {
		// The Applications of one group may have different parents.
		origin := *more.Origin
		origin.Through, more.Origin = nil, &origin
	}
	key := groupKey{string(encode([]any{more.Location, more.Origin})), more.unmasked}
	group := cmp.Or(groups[key], &Group{Assignment: more.Assignment, unmasked: more.unmasked})
	group.Applications, groups[key] = append(group.Applications, more.Applications...), group
}

// ByKey returns the values of every key, sorted by key.
func (f *FleetValues) ByKey() []KeyValues {
	keys := []KeyValues{}
	for _, key := range slices.Sorted(maps.Keys(f.byKey)) {
		if values := f.valuesOf(key); len(values.Groups) > 0 {
			keys = append(keys, values)
		}
	}
	return keys
}

func (f *FleetValues) valuesOf(key string) KeyValues {
	values, groups, counts := KeyValues{Key: key, Unset: []Ref{}}, map[groupKey]*Group{}, map[string]int{}
	// Charts share values files, so each also receives the others' keys. Prefer the charts whose defaults have the key.
	inAnyDefaults := slices.ContainsFunc(slices.Collect(maps.Values(f.byKey[key])), func(inChart *chartValues) bool { return inChart.inDefaults })
	for chart, inChart := range f.byKey[key] {
		if inAnyDefaults && !inChart.inDefaults {
			continue
		}
		has := map[Ref]bool{}
		for _, group := range inChart.groups {
			addToGroup(groups, *group)
			counts[group.unmasked] += len(group.Applications)
			for _, ref := range group.Applications {
				has[ref] = true
			}
		}
		values.Unset = append(values.Unset, slices.DeleteFunc(slices.Clone(f.byChart[chart]), func(r Ref) bool { return has[r] })...)
	}
	for _, group := range groups {
		slices.SortFunc(group.Applications, Ref.compare)
		values.Groups = append(values.Groups, *group)
	}
	slices.SortFunc(values.Groups, func(a, b Group) int {
		return cmp.Or(counts[b.unmasked]-counts[a.unmasked], cmp.Compare(a.unmasked, b.unmasked),
			len(b.Applications)-len(a.Applications), a.Applications[0].compare(b.Applications[0]))
	})
	slices.SortFunc(values.Unset, Ref.compare)
	values.Differs = len(counts) > 1 || len(values.Unset) > 0
	return values
}

// Reader is an Application that reads a file. Users depend on its JSON fields: add new ones, but never change one.
type Reader struct {
	Ref
	// Revision is empty unless the Application is pinned to another revision than the run's.
	Revision string `json:"revision,omitempty"`
	// Absent is true if the Application looked for the file, but it doesn't exist.
	Absent bool `json:"absent,omitempty"`
}

// SortReaders orders by cluster, then name.
func SortReaders(readers []Reader) {
	slices.SortFunc(readers, func(a, b Reader) int { return cmp.Or(a.compare(b.Ref), cmp.Compare(a.Revision, b.Revision)) })
}
