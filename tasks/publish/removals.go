package publish

import (
	"path"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
)

// Removals name the Applications that the source consents to take off the branch. None is the zero Filter.
type Removals []application.Filter

// Covers reports whether any of them names the Application.
func (r Removals) Covers(id application.ID) bool {
	return slices.ContainsFunc(r, func(removal application.Filter) bool { return removal.Has(id) })
}

// DecodeRemovals reads the configuration's removal blocks. Mistakes go to its Findings.
func DecodeRemovals(blocks []*hcl.Settings) (removals Removals) {
	for _, s := range blocks {
		removal := application.Filter{Clusters: globs(s, "clusters"), Names: globs(s, "applications")}
		hcl.Get(s, "reason", "")
		if !s.Has("clusters") && !s.Has("applications") {
			s.Invalid("", "A removal block needs clusters, applications or both.")
		}
		// An empty list names nothing, though a Filter would take it for everything.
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
