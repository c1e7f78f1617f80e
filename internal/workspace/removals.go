package workspace

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Removals name the Applications that the source consents to take off the branch. None is the zero Filter.
type Removals []application.Filter

// Covers reports whether any of them names the Application.
func (r Removals) Covers(id application.ID) bool {
	return slices.ContainsFunc(r, func(removal application.Filter) bool { return removal.Has(id) })
}
