package lookup

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/inventory"
)

// grant is read from the process's environment alone, so that no repository can give it to itself.
const grant = "SLUICE_LOOKUP_IN_CLUSTER"

// everyOther is the key for clusters that have none of their own.
const everyOther = "*"

// place is where a cluster's lookups go. The zero place is nowhere.
type place struct {
	file, context string
	inCluster     bool
}

// Settings say where each cluster's lookups go.
type Settings struct {
	places map[string]place
	// granted is whether the cluster that Sluice runs in may be read.
	granted bool
	// IsPlugin extends that grant to Applications of any cluster.
	IsPlugin bool
}

// Decode reads lookup_files and lookup_contexts, which default to the variables of those names.
func Decode(s *hcl.Settings) Settings {
	settings := Settings{places: map[string]place{}, granted: os.Getenv(grant) == "true"}
	for _, name := range []string{"lookup_files", "lookup_contexts"} {
		entries := hcl.Get(s, name, s.VarMap(name))
		for _, cluster := range slices.Sorted(maps.Keys(entries)) {
			p := place{context: entries[cluster]}
			if name == "lookup_files" {
				p = place{file: entries[cluster]}
			}
			switch _, repeated := settings.places[cluster]; {
			case repeated:
				s.Invalid(name, "%q is in lookup_files too.", cluster)
			case cluster != everyOther && strings.ContainsAny(cluster, "*?["):
				s.Invalid(name, `%q is a pattern. A key is a cluster's name, or "*" for all the others.`, cluster)
			case path.IsAbs(p.file) || strings.HasPrefix(path.Clean(p.file), "../"):
				s.Invalid(name, "%q is not a path inside the repository.", p.file)
			}
			settings.places[cluster] = p
		}
	}
	return settings
}

func (s Settings) placeOf(cluster string) place {
	p, found := s.places[cluster]
	if !found {
		p, found = s.places[everyOther]
	}
	if !found {
		return place{inCluster: s.granted && (cluster == inventory.LocalName || s.IsPlugin)}
	}
	p.context = strings.ReplaceAll(p.context, "{cluster}", cluster)
	if p.file != "" {
		p.file = path.Clean(strings.ReplaceAll(p.file, "{cluster}", cluster))
	}
	return p
}

// IsOn reports whether a cluster's lookups are answered.
func (s Settings) IsOn(cluster string) bool { return s.placeOf(cluster) != place{} }
