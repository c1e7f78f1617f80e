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

// Spread is the values that one key has across a fleet. Its fields are a contract: add, never change.
type Spread struct {
	Key string `json:"key"`
	// Differs is whether there is more than one value, counting none as one.
	Differs bool `json:"differs"`
	// Groups have the most common value first.
	Groups []Group `json:"groups"`
	// Unset are the Applications without the key whose chart has it elsewhere.
	Unset []Ref `json:"unset"`
}

// Group is the Applications that have one value from one Place.
type Group struct {
	Mention
	Applications []Ref `json:"applications"`

	identity string
}

// Survey gathers settings across a fleet. The zero Survey is empty.
type Survey struct {
	byChart map[string][]Ref
	// byKey is by chart below that.
	byKey map[string]map[string]*answers
}

// answers are what one chart's Applications have for one key.
type answers struct {
	// isOwn is whether the chart's defaults have the key.
	isOwn  bool
	groups map[groupKey]*Group
}

type groupKey struct {
	Place
	identity string
}

// Add notes what one chart of an Application has.
func (s *Survey) Add(id application.ID, chart string, settings []Setting) {
	if s.byKey == nil {
		s.byChart, s.byKey = map[string][]Ref{}, map[string]map[string]*answers{}
	}
	ref := Ref{id.Name, id.Cluster}
	s.byChart[chart] = append(s.byChart[chart], ref)
	for _, setting := range settings {
		if s.byKey[setting.Key] == nil {
			s.byKey[setting.Key] = map[string]*answers{}
		}
		a := cmp.Or(s.byKey[setting.Key][chart], &answers{groups: map[groupKey]*Group{}})
		s.byKey[setting.Key][chart] = a
		a.isOwn = a.isOwn || slices.ContainsFunc(append(setting.Overrides, setting.Mention), func(m Mention) bool { return m.Role == ChartDefaults })
		if !setting.Removed {
			join(a.groups, Group{setting.Mention, []Ref{ref}, setting.identity})
		}
	}
}

func join(groups map[groupKey]*Group, more Group) {
	key := groupKey{more.Place, more.identity}
	group := cmp.Or(groups[key], &Group{Mention: more.Mention, identity: more.identity})
	group.Applications, groups[key] = append(group.Applications, more.Applications...), group
}

// Spreads are in order of key.
func (s *Survey) Spreads() []Spread {
	spreads := []Spread{}
	for _, key := range slices.Sorted(maps.Keys(s.byKey)) {
		if spread := s.spread(key); len(spread.Groups) > 0 {
			spreads = append(spreads, spread)
		}
	}
	return spreads
}

func (s *Survey) spread(key string) Spread {
	spread, groups, counts := Spread{Key: key, Unset: []Ref{}}, map[groupKey]*Group{}, map[string]int{}
	// Layers are shared, so a chart is also given the keys of others.
	hasOwner := slices.ContainsFunc(slices.Collect(maps.Values(s.byKey[key])), func(a *answers) bool { return a.isOwn })
	for chart, a := range s.byKey[key] {
		if hasOwner && !a.isOwn {
			continue
		}
		has := map[Ref]bool{}
		for _, group := range a.groups {
			join(groups, *group)
			counts[group.identity] += len(group.Applications)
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
		return cmp.Or(counts[b.identity]-counts[a.identity], cmp.Compare(a.identity, b.identity),
			len(b.Applications)-len(a.Applications), a.Applications[0].compare(b.Applications[0]))
	})
	slices.SortFunc(spread.Unset, Ref.compare)
	spread.Differs = len(counts) > 1 || len(spread.Unset) > 0
	return spread
}

// Reader is an Application that reads a file. Its fields are a contract: add, never change.
type Reader struct {
	Ref
	// Revision is empty if it reads the run's own tree.
	Revision string `json:"revision,omitempty"`
	// Absent is whether it looked for the file, and found none.
	Absent bool `json:"absent,omitempty"`
}

// SortReaders orders by cluster, then name.
func SortReaders(readers []Reader) {
	slices.SortFunc(readers, func(a, b Reader) int { return cmp.Or(a.compare(b.Ref), cmp.Compare(a.Revision, b.Revision)) })
}
