package branch

import (
	"context"
	"path"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// Intact is the Applications whose files stand on the branch as Sluice wrote them, and whose inputs the state knows.
type Intact map[application.ID]*intact

type intact struct {
	ApplicationState
	files []file
}

// Intact finds them.
func (s *Snapshot) Intact() Intact {
	found, edited := Intact{}, map[application.ID]bool{}
	for at, id := range s.Written {
		l, name := locate(at.Path), path.Base(at.Path)
		if l.role != manifestFile || name == metadataName {
			continue
		}
		if found[l.id] == nil {
			state, _ := s.State.application(l.id)
			found[l.id] = &intact{ApplicationState: state}
		}
		found[l.id].files = append(found[l.id].files, file{name, id})
		edited[l.id] = edited[l.id] || s.Present[at] != id
	}
	for id, a := range found {
		if edited[id] || a.InputDigest == "" || a.Repointed {
			delete(found, id)
		}
	}
	return found
}

// Blobs returns the ids of an Application's files, if they were rendered from inputDigest.
func (i Intact) Blobs(id application.ID, inputDigest string) (ids []string) {
	if a := i[id]; a != nil && a.InputDigest == inputDigest {
		for _, f := range a.files {
			ids = append(ids, f.id)
		}
	}
	return ids
}

// Reuse is Add for an Item whose objects are not loaded. It reports whether from has them, laid out as they are wanted.
func (f *Fleet) Reuse(ctx context.Context, item task.Result, from Intact, branch string) (bool, error) {
	a := from[item.App.ID()]
	if a == nil || a.InputDigest != item.InputDigest || item.Count() > 0 && f.layout.FilePerObject == (a.files[0].name == manifestName) {
		return false, nil
	}
	r, err := f.begin(ctx, item, branch, branch)
	if r != nil {
		r.files, r.state.Random, r.reused = a.files, a.Random, true
	}
	return true, err
}

// noteDrift is for a step whose manifests change.
func (p *planner) noteDrift(s *step) {
	if !p.ReportsDrift || s.old == nil || s.next == nil || p.parents[s.id] {
		return
	}
	cause := ""
	if was, _ := p.from.State.application(s.id); was.InputDigest != "" && was.InputDigest == s.next.state.InputDigest {
		cause = "though none of its inputs did"
	} else if p.from.State.Clusters[s.id.Cluster].Order.Source == p.Source {
		cause = "though the source commit is the same: a pin, a chart's range, a lookup, a variable or Sluice's version has moved"
	}
	if cause != "" {
		p.note(s.id, finding.Warningf("publish-drift", "the manifests changed, %s", cause).Fix("Read the branch's new commit. To hold them still, pin exact versions."))
	}
}
