package branch

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/render/seal"
)

// FilePath is a path on a branch.
type FilePath struct {
	Branch, Path string
}

func (p FilePath) compare(other FilePath) int {
	return cmp.Or(cmp.Compare(p.Branch, other.Branch), cmp.Compare(p.Path, other.Path))
}

// Files maps paths to blob ids.
type Files map[FilePath]string

// NotAFile is the blob id in Files of a symbolic link or a submodule.
const NotAFile = "not a file"

// Paths returns the keys in order.
func (f Files) Paths() []FilePath { return slices.SortedFunc(maps.Keys(f), FilePath.compare) }

// Snapshot is the branches and their state, as a run found them.
type Snapshot struct {
	// Present is every file on the branches.
	Present Files
	// Written is every file that Sluice wrote, with the content that it wrote. A hand edit shows only in Present.
	Written Files
	// Live has the files of each branch that Argo CD syncs, while its staging branch is ahead of it.
	Live  Files
	State State
	// Unrecorded are the source commits of runs that reached a branch without their state.
	Unrecorded []string
	// LastUnrecorded is the one of those that was published last.
	LastUnrecorded string
}

// AddUnrecorded adds the source commits that a commit of a branch names. Call it for the oldest commit first.
func (s *Snapshot) AddUnrecorded(message string) {
	for _, commit := range SourcesIn(message) {
		s.Unrecorded, s.LastUnrecorded = append(s.Unrecorded, commit), commit
	}
}

// RecoverWritten adds to Written the files that Sluice wrote on a branch that the state doesn't describe.
// It knows manifest.yaml and hydrator.metadata by name, and other files by their header.
// Call it for the main branch first: a folder of manifests counts only if it is kept, or an Argo CD Application of Sluice's syncs it.
func (s *Snapshot) RecoverWritten(blobs Reader, branch string) error {
	unknown := Files{}
	for at, id := range s.Present {
		if at.Branch == branch && id != NotAFile && id != s.Written[at] {
			unknown[at] = id
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	synced := map[application.ID]bool{}
	for at := range s.Written {
		if l := locate(at.Path); l.role == argoFile {
			synced[l.id] = true
		}
	}
	for {
		if err := s.recoverFiles(blobs, unknown, synced); err != nil {
			return err
		}
		// What is left may be children, whose Argo CD Applications are in the files that were just recovered.
		maps.DeleteFunc(unknown, func(at FilePath, _ string) bool {
			l := locate(at.Path)
			return l.role != manifestFile || synced[l.id]
		})
		if len(unknown) == 0 {
			return nil
		}
		owners, err := readOwners(blobs, s.withoutKept(s.Written))
		if err != nil {
			return err
		}
		before := len(synced)
		for id := range owners {
			synced[id] = true
		}
		if len(synced) == before {
			return nil
		}
	}
}

func (s *Snapshot) recoverFiles(blobs Reader, unknown Files, synced map[application.ID]bool) error {
	// In order of path, Argo CD Application files come before manifests.
	for _, at := range unknown.Paths() {
		l, id := locate(at.Path), s.Present[at]
		if l.role == foreignFile || l.role == manifestFile && !synced[l.id] && s.Present[markerIn(folderOf(at))] == "" {
			continue
		}
		name := path.Base(at.Path)
		ours := s.Written[at] != "" || l.role == manifestFile && (name == manifestName || name == metadataName)
		if !ours {
			var err error
			if ours, err = hasHeader(blobs, id); err != nil {
				return err
			}
		}
		if !ours {
			continue
		}
		s.Written[at] = id
		if l.role == argoFile {
			synced[l.id] = true
		}
		// The recorded digest describes other files, so it is dropped.
		if a, known := s.State.Application(l.id); known && s.Present[markerIn(folderOf(at))] == "" {
			s.State.Clusters[l.id.Cluster].Applications[l.id.Name] = ApplicationState{Lifecycle: a.Lifecycle, DeleteHooks: a.DeleteHooks, Owner: a.Owner}
		}
	}
	return nil
}

// LooksGenerated reports whether a file was written by Sluice, judging only by its path and content.
func LooksGenerated(blobs Reader, name, id string) (bool, error) {
	if isOurs := locate(name).role != foreignFile; !isOurs || path.Base(name) == metadataName {
		return isOurs, nil
	}
	return hasHeader(blobs, id)
}

func hasHeader(blobs Reader, id string) (bool, error) {
	if id == NotAFile {
		return false, nil
	}
	content, err := blobs.Get(id)
	return bytes.HasPrefix(content, []byte(header[:len(header)-len("\n")])), err
}

// Reusable has the Applications whose files on the branch are exactly what was rendered, from inputs that the state records.
type Reusable map[application.ID]*reusableFiles

type reusableFiles struct {
	ApplicationState
	names, blobs []string
}

// Reusable leaves out Applications that were edited by hand, and parents whose children were rewritten.
func (s *Snapshot) Reusable() Reusable {
	found, edited := Reusable{}, map[application.ID]bool{}
	for at, blob := range s.withoutKept(s.Written) {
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

// WithKey leaves out the Applications whose sealed values should be recorded again with key.
func (r Reusable) WithKey(key seal.Key) Reusable {
	r = maps.Clone(r)
	maps.DeleteFunc(r, func(_ application.ID, app *reusableFiles) bool { return app.Sealed.LacksKey(key) })
	return r
}

// Blobs returns the blob ids of an Application's manifests, or nil unless they were rendered from inputDigest.
func (r Reusable) Blobs(id application.ID, inputDigest string) []string {
	if app := r[id]; app != nil && app.InputDigest == inputDigest {
		return app.blobs
	}
	return nil
}
