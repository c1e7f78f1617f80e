package publish

import (
	"path"
	"regexp"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/plan"
)

var (
	namePattern   = regexp.MustCompile(`(?s)^.+$`)
	objectPattern = regexp.MustCompile(`^[^/]+/[^/]*$`)
	kindPattern   = regexp.MustCompile(`^[^/.\s][^/\s]*$`)
)

// DecodeRemovals reads the configuration's removal blocks. It reports mistakes through the blocks' Settings.
func DecodeRemovals(blocks []*hcl.Settings) (removals []plan.Removal) {
	for _, s := range blocks {
		// An empty list names nothing here, but in a Filter it would select everything.
		namesNothing := false
		globs := func(name string, pattern *regexp.Regexp, what string) []string {
			list := hcl.Get[[]string](s, name, nil)
			namesNothing = namesNothing || s.Has(name) && len(list) == 0
			checkGlobs(s, name, list, pattern, what)
			return list
		}
		removal := plan.Removal{
			Applications: application.Filter{Clusters: globs("clusters", namePattern, "a name or a glob"), Names: globs("applications", namePattern, "a name or a glob")},
			Objects:      globs("objects", objectPattern, "KIND/NAME, such as PersistentVolumeClaim/data"), Reason: hcl.Get(s, "reason", ""),
		}
		removal.File, removal.Line = s.Position("")
		removal.Text = s.BodyText()
		if !s.Has("clusters") && !s.Has("applications") && !s.Has("objects") {
			s.Invalid("", "A removal block needs clusters, applications or objects.")
		} else if !namesNothing {
			removals = append(removals, removal)
		}
		s.Finish()
	}
	return removals
}

func checkGlobs(s *hcl.Settings, name string, globs []string, pattern *regexp.Regexp, what string) {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || !pattern.MatchString(glob) {
			s.Invalid(name, "%q is not %s.", glob, what)
		}
	}
}
