package branch

import (
	"path"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Reusable has the Applications whose files on the branch are exactly what was rendered, from inputs that the state records.
type Reusable map[application.ID]*reusableFiles

type reusableFiles struct {
	ApplicationState
	names, blobs []string
}

// Reusable leaves out Applications that were edited by hand, and parents whose children were rewritten.
func (s *Snapshot) Reusable() Reusable {
	found, edited := Reusable{}, map[application.ID]bool{}
	for at, blob := range s.Written {
		l, name := locate(at.Path), path.Base(at.Path)
		if l.role != manifestFile || name == metadataName {
			continue
		}
		if found[l.id] == nil {
			state, _ := s.State.Application(l.id)
			found[l.id] = &reusableFiles{ApplicationState: state}
		}
		app := found[l.id]
		app.names, app.blobs = append(app.names, name), append(app.blobs, blob)
		edited[l.id] = edited[l.id] || s.Present[at] != blob
	}
	for id, app := range found {
		if edited[id] || app.InputDigest == "" || app.ChildrenRewritten {
			delete(found, id)
		}
	}
	return found
}

// Blobs returns the blob ids of an Application's manifests, or nil unless they were rendered from inputDigest.
func (r Reusable) Blobs(id application.ID, inputDigest string) []string {
	if app := r[id]; app != nil && app.InputDigest == inputDigest {
		return app.blobs
	}
	return nil
}
