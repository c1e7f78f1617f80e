package plan

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Projects returns the errors of the Applications whose AppProjects would refuse to sync them. stays reports whether an Application
// keeps what it has published, so that the projects in those manifests still apply.
type Projects func(published Side, stays func(application.ID) bool) (map[application.ID][]finding.Finding, error)

// holdRefused returns d without the steps that their projects refuse, given that only the steps of settled go out.
func (in inputs) holdRefused(d, settled draft) (_ draft, holdsMore bool) {
	if in.Projects == nil || in.FilesOnly {
		return d, false
	}
	going := settled.byID()
	refused, err := in.Projects(in.published, func(id application.ID) bool { return going[id] == nil || going[id].ManifestsOnly })
	if in.read.fail(err); !slices.ContainsFunc(d.steps, func(s step) bool { return refused[s.ID] != nil }) {
		return d, false
	}
	return d.hold(func(s step) []finding.Finding { return refused[s.ID] }), true
}
