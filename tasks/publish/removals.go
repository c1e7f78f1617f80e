package publish

import (
	"path"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
)

// DecodeRemovals reads the configuration's removal blocks. It reports mistakes through the blocks' Settings.
// It never returns the zero Filter.
func DecodeRemovals(blocks []*hcl.Settings) (removals []application.Filter) {
	for _, s := range blocks {
		removal := application.Filter{Clusters: globs(s, "clusters"), Names: globs(s, "applications")}
		hcl.Get(s, "reason", "")
		if !s.Has("clusters") && !s.Has("applications") {
			s.Invalid("", "A removal block needs clusters, applications or both.")
		}
		// An empty list names nothing here, but in a Filter it would select everything.
		if !removal.IsZero() && s.Has("clusters") == (len(removal.Clusters) > 0) && s.Has("applications") == (len(removal.Names) > 0) {
			removals = append(removals, removal)
		}
		s.Finish()
	}
	return removals
}

func globs(s *hcl.Settings, name string) []string {
	patterns := hcl.Get[[]string](s, name, nil)
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			s.Invalid(name, "%q is not a name or a glob.", pattern)
		}
	}
	return patterns
}
