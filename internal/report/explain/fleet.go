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

// Group lists the Applications that get the same value from the same Place.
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
	Location
	unmasked string
}

// Add records the values of one chart of an Application.
func (s *FleetValues) Add(id application.ID, chart string, settings []Setting) {
	if s.byKey == nil {
		s.byChart, s.byKey = map[string][]Ref{}, map[string]map[string]*chartValues{}
	}
	ref := Ref{id.Name, id.Cluster}
	s.byChart[chart] = append(s.byChart[chart], ref)
	for _, setting := range settings {
		if s.byKey[setting.Key] == nil {
			s.byKey[setting.Key] = map[string]*chartValues{}
		}
		a := cmp.Or(s.byKey[setting.Key][chart], &chartValues{groups: map[groupKey]*Group{}})
		s.byKey[setting.Key][chart] = a
		a.inDefaults = a.inDefaults || slices.ContainsFunc(append(setting.Overrides, setting.Assignment), func(m Assignment) bool { return m.Role == ChartDefaults })
		if !setting.Removed {
			addToGroup(a.groups, Group{setting.Assignment, []Ref{ref}, setting.unmasked})
		}
	}
}

func addToGroup(groups map[groupKey]*Group, more Group) {
	key := groupKey{more.Location, more.unmasked}
	group := cmp.Or(groups[key], &Group{Assignment: more.Assignment, unmasked: more.unmasked})
	group.Applications, groups[key] = append(group.Applications, more.Applications...), group
}

// ByKey returns the values of every key, sorted by key.
func (s *FleetValues) ByKey() []KeyValues {
	spreads := []KeyValues{}
	for _, key := range slices.Sorted(maps.Keys(s.byKey)) {
		if spread := s.spread(key); len(spread.Groups) > 0 {
			spreads = append(spreads, spread)
		}
	}
	return spreads
}

func (s *FleetValues) spread(key string) KeyValues {
	spread, groups, counts := KeyValues{Key: key, Unset: []Ref{}}, map[groupKey]*Group{}, map[string]int{}
	// Charts share values files, so each also receives the others' keys. Prefer the charts whose defaults have the key.
	inAnyDefaults := slices.ContainsFunc(slices.Collect(maps.Values(s.byKey[key])), func(a *chartValues) bool { return a.inDefaults })
	for chart, a := range s.byKey[key] {
		if inAnyDefaults && !a.inDefaults {
			continue
		}
		has := map[Ref]bool{}
		for _, group := range a.groups {
			addToGroup(groups, *group)
			counts[group.unmasked] += len(group.Applications)
			for _, ref := range group.Applications {
				has[ref] = true
			}
		}
		spread.Unset = append(spread.Unset, slices.DeleteFunc(slices.Clone(s.byChart[chart]), func(r Ref) bool { return has[r] })...)
	}
	for _, group := range groups {
		slices.SortFunc(group.Applications, Ref.compare)
		spread.Groups = append(spread.Groups, *group)
	}
	slices.SortFunc(spread.Groups, func(a, b Group) int {
		return cmp.Or(counts[b.unmasked]-counts[a.unmasked], cmp.Compare(a.unmasked, b.unmasked),
			len(b.Applications)-len(a.Applications), a.Applications[0].compare(b.Applications[0]))
	})
	slices.SortFunc(spread.Unset, Ref.compare)
	spread.Differs = len(counts) > 1 || len(spread.Unset) > 0
	return spread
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
