package branch

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Store keeps a copy of the content of files. Equal content has an equal id.
type Store interface {
	Put(ctx context.Context, content []byte) (id string, err error)
	// PutLike is Put for manifests that may share objects with others of their family.
	PutLike(ctx context.Context, family string, content []byte) (id string, err error)
	// Get need not find what was Put since the last Flush.
	Get(id string) ([]byte, error)
	Flush() error
}

// Place is a path on a branch.
type Place struct {
	Branch, Path string
}

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Branch, other.Branch), cmp.Compare(p.Path, other.Path))
}

// Files maps places to ids in a Store.
type Files map[Place]string

// NotAFile stands in Files for a symbolic link or a submodule.
const NotAFile = "not a file"

// Places returns the keys in order.
func (f Files) Places() []Place { return slices.SortedFunc(maps.Keys(f), Place.compare) }

// Snapshot is what a run builds on.
type Snapshot struct {
	// Present is every file that the branches hold.
	Present Files
	// Written is every file that is Sluice's, as Sluice left it.
	Written Files
	State   State
	// Unrecorded are the source commits of publications that State doesn't know of.
	Unrecorded []string
}

// Adopt finds Sluice's files on a branch that the state doesn't describe, by their header.
// The main branch must come first: a folder of manifests is Sluice's only if its pointer is.
func (s *Snapshot) Adopt(store Store, branch string) error {
	unknown := Files{}
	for at, id := range s.Present {
		if at.Branch == branch && id != NotAFile && id != s.Written[at] {
			unknown[at] = id
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	pointed := map[application.ID]bool{}
	for at := range s.Written {
		if l := locate(at.Path); l.role == pointerFile {
			pointed[l.id] = true
		}
	}
	for {
		if err := s.adopt(store, unknown, pointed); err != nil {
			return err
		}
		// What is left may be children, whose pointers are in the files that have just been adopted.
		maps.DeleteFunc(unknown, func(at Place, _ string) bool {
			l := locate(at.Path)
			return l.role != manifestFile || pointed[l.id]
		})
		if len(unknown) == 0 {
			return nil
		}
		owners, err := ownersIn(store, s.Written)
		if err != nil {
			return err
		}
		before := len(pointed)
		for id := range owners {
			pointed[id] = true
		}
		if len(pointed) == before {
			return nil
		}
	}
}

func (s *Snapshot) adopt(store Store, unknown Files, pointed map[application.ID]bool) error {
	// In order of path, pointers come before manifests.
	for _, at := range unknown.Places() {
		l, id := locate(at.Path), s.Present[at]
		if l.role == foreignFile || l.role == manifestFile && !pointed[l.id] {
			continue
		}
		name := path.Base(at.Path)
		ours := s.Written[at] != "" || l.role == manifestFile && (name == manifestName || name == metadataName)
		if !ours {
			var err error
			if ours, err = hasHeader(store, id); err != nil {
				return err
			}
		}
		if !ours {
			continue
		}
		s.Written[at] = id
		if l.role == pointerFile {
			pointed[l.id] = true
		}
		// The digest was of other files.
		if a, known := s.State.application(l.id); known {
			s.State.Clusters[l.id.Cluster].Applications[l.id.Name] = ApplicationState{Lifecycle: a.Lifecycle, Owner: a.Owner}
		}
	}
	return nil
}

// LooksGenerated reports whether a file is one that Sluice wrote, by its path and content alone.
func LooksGenerated(store Store, name, id string) (bool, error) {
	if isOurs := locate(name).role != foreignFile; !isOurs || path.Base(name) == metadataName {
		return isOurs, nil
	}
	return hasHeader(store, id)
}

func hasHeader(store Store, id string) (bool, error) {
	if id == NotAFile {
		return false, nil
	}
	content, err := store.Get(id)
	return bytes.HasPrefix(content, []byte(header[:len(header)-len("\n")])), err
}

// published is what the branch has of one Application.
type published struct {
	// places are in order, and include the pointer's.
	places []Place
	group  int
}

// index sorts Sluice's files by what they belong to.
type index struct {
	applications map[string]map[string]*published
	shared       []Place
	// hubOf maps a cluster to the hub that its root file stands under.
	hubOf map[string]string
}

func newIndex(written Files) index {
	x := index{applications: map[string]map[string]*published{}, hubOf: map[string]string{}}
	for _, at := range written.Places() {
		l := locate(at.Path)
		if l.role != manifestFile && l.role != pointerFile {
			if x.shared = append(x.shared, at); l.id.Cluster != "" {
				x.hubOf[l.id.Cluster] = l.hub
			}
			continue
		}
		if x.applications[l.id.Cluster] == nil {
			x.applications[l.id.Cluster] = map[string]*published{}
		}
		p := x.find(l.id)
		if p == nil {
			p = &published{}
			x.applications[l.id.Cluster][l.id.Name] = p
		}
		p.places, p.group = append(p.places, at), max(p.group, l.group)
	}
	return x
}

func (x index) find(id application.ID) *published { return x.applications[id.Cluster][id.Name] }
