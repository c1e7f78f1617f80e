package reuse

import (
	"errors"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// No Application's name has a line break.
const stageMark = "\n"

// Stage returns the id under which Remember keeps what a later task made of an Application's objects.
func Stage(id application.ID, stage string) application.ID {
	return application.ID{Cluster: id.Cluster, Name: id.Name + stageMark + stage}
}

func unstaged(id application.ID) application.ID {
	id.Name, _, _ = strings.Cut(id.Name, stageMark)
	return id
}

// transformed reports whether the branch has what a later task made of an Application's objects, in their place.
// A record of those still spares their making, until a task asks for them.
func (m *Cache) transformed(id application.ID) bool {
	id = unstaged(id)
	for name, record := range m.book(ClusterPage(id.Cluster)).old.Renders {
		if strings.HasPrefix(name, id.Name+stageMark) && m.Backend().Manifests(id, record.InputDigest()) != nil {
			return true
		}
	}
	return false
}

func notKept() ([]manifest.Object, error) { return nil, errors.New("the objects were not kept") }
