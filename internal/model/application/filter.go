package application

import (
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Globs is a list of patterns for path.Match.
type Globs []string

// Match reports whether name matches any of the globs. A malformed glob matches nothing.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// Filter selects Applications by --cluster and --app globs, and by shard. An empty list of globs matches everything.
type Filter struct {
	Clusters, Names []string
	Shard           Shard
}

// HasCluster reports whether any of the cluster's Applications may be selected.
func (f Filter) HasCluster(name string) bool {
	return f.Shard.Has(name) && matchesAny(f.Clusters, name)
}

// Has reports whether the Application is selected.
func (f Filter) Has(id ID) bool { return f.HasCluster(id.Cluster) && matchesAny(f.Names, id.Name) }

// IsZero reports whether nothing is filtered out.
func (f Filter) IsZero() bool { return !f.HasGlobs() && f.Shard.IsWhole() }

// HasGlobs reports whether there is a cluster glob or a name glob.
func (f Filter) HasGlobs() bool { return len(f.Clusters)+len(f.Names) > 0 }

// MustMatch reports whether it is an error to select nothing. One shard of several may be empty by chance.
func (f Filter) MustMatch() bool { return f.HasGlobs() && f.Shard.IsWhole() }

func matchesAny(globs Globs, name string) bool { return len(globs) == 0 || globs.Match(name) }

// NoMatchError returns the error for a filter that selects nothing.
func (f Filter) NoMatchError() finding.Finding {
	return finding.Errorf("filter-empty", "no Application matches --cluster and --app").Fix(`Run "sluice list" to see the clusters and Applications.`)
}

// UnusedGlobWarnings returns a warning for each glob that selects none of ids.
func (f Filter) UnusedGlobWarnings(ids []ID) (warnings []finding.Finding) {
	where := ""
	if !f.Shard.IsWhole() {
		where = " in shard " + f.Shard.String()
	}
	check := func(flag, glob string, alone Filter) {
		if !slices.ContainsFunc(ids, alone.Has) {
			warnings = append(warnings, finding.Warningf("filter-empty", "%s %s selects no Application%s", flag, glob, where).Fix(`Run "sluice list" to see the clusters and Applications.`))
		}
	}
	for _, glob := range f.Clusters {
		check("--cluster", glob, Filter{Clusters: []string{glob}})
	}
	for _, glob := range f.Names {
		check("--app", glob, Filter{Names: []string{glob}})
	}
	return warnings
}
