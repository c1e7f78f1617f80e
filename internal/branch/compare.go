package branch

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Sides is the files of an Application that a Plan changes, as ids in the Store. One that is nil doesn't exist.
type Sides struct {
	ID application.ID
	// Namespace is that of its objects that name none.
	Namespace     string
	Before, After []string
}

// Sides lists what a plan that followed from a Snapshot changes, in order of ID.
func (f *Fleet) Sides(from *Snapshot, plan *Plan) (sides []Sides) {
	before, after := newIndex(from.Written), newIndex(plan.Written)
	changed := map[application.ID]bool{}
	for at := range plan.Edits {
		if l := locate(at.Path); l.role == manifestFile || l.role == pointerFile {
			changed[l.id] = true
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(changed), application.ID.Compare) {
		s := Sides{ID: id, Before: before.find(id).objectFiles(from.Present), After: after.find(id).objectFiles(plan.Written)}
		if c := f.clusters[id.Cluster]; c != nil && c.applications[id.Name] != nil {
			s.Namespace = c.applications[id.Name].namespace
		}
		sides = append(sides, s)
	}
	return sides
}

func (p *published) objectFiles(files Files) []string {
	if p == nil {
		return nil
	}
	ids := []string{}
	for _, at := range p.places {
		if id := files[at]; id != "" && id != NotAFile && path.Base(at.Path) != metadataName {
			ids = append(ids, id)
		}
	}
	return ids
}

// Timeless is the History of a run that only asks what would change: no other run is newer.
type Timeless struct{}

// Newer implements History.
func (Timeless) Newer(context.Context, string) (bool, error) { return false, nil }

// PinNewer implements History.
func (Timeless) PinNewer(context.Context, string, string, string) (bool, error) { return false, nil }
