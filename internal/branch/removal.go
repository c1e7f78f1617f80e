package branch

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const ruleRemoval = "publish-removal"

// loss is what a step takes off the branch.
type loss struct {
	// everything is whether the Application is removed, or had objects and has none.
	everything bool
	// omitted are published objects that a waiver now keeps off.
	omitted []identity
	// data are objects whose deletion deletes more than themselves.
	data []identity
}

// manifests lists the files that hold a step's objects now.
func (s *step) manifests() []Place {
	if s.old == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.old.places), func(at Place) bool {
		return locate(at.Path).role != manifestFile || path.Base(at.Path) == metadataName
	})
}

// unchanged reports whether a step's manifests are those that Sluice last wrote.
func (p *planner) unchanged(s *step) bool {
	return s.next != nil && len(s.manifests()) == len(s.files) && !slices.ContainsFunc(s.files, func(f file) bool {
		return p.from.Written[Place{s.next.branch, manifestsFolder(s.id) + "/" + f.name}] != f.id
	})
}

// weigh settles each step's files, and finds what it loses. It goes by the files as Sluice
// wrote them: a hand edit is undone, so nothing is carried over from one.
func (p *planner) weigh(ctx context.Context) (err error) {
	for _, s := range p.steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var before []string
		for _, at := range s.manifests() {
			before = append(before, p.from.Written[at])
		}
		next := &rendered{isEmpty: true}
		if s.next != nil {
			next = s.next
			if s.files, err = p.carried(ctx, s, before); err != nil {
				return err
			}
		}
		s.loss.everything = s.next == nil
		if p.unchanged(s) {
			continue
		}
		for i := 0; next.reused && i < len(next.files); i++ {
			objects, err := p.objectsIn(next.files[i].id)
			if err != nil {
				return err
			}
			for _, object := range objects {
				next.holdingData = append(next.holdingData, object.within(next.namespace))
			}
		}
		p.noteDrift(s)
		for _, id := range before {
			if len(next.omitted) == 0 && slices.ContainsFunc(s.files, func(f file) bool { return f.id == id }) {
				continue
			}
			objects, err := p.objectsIn(id)
			if err != nil {
				return err
			}
			s.loss.add(objects, next)
		}
	}
	return nil
}

func (l *loss) add(published []identity, next *rendered) {
	l.everything = l.everything || next.isEmpty && len(published) > 0
	for _, object := range published {
		object = object.within(next.namespace)
		if slices.Contains(next.omitted, object) {
			l.omitted = append(l.omitted, object)
		}
		if object.holdsData() && !slices.Contains(next.holdingData, object) {
			l.data = append(l.data, object)
		}
	}
}

func (p *planner) objectsIn(id string) ([]identity, error) {
	if objects, known := p.objects[id]; known {
		return objects, nil
	}
	content, err := p.fleet.store.Get(id)
	if err != nil {
		return nil, err
	}
	const mostCached = 4096
	if len(p.objects) == mostCached {
		clear(p.objects)
	}
	p.objects[id] = scan(content)
	return p.objects[id], nil
}

// consent drops the steps that take away too much unasked.
func (p *planner) consent(context.Context) error {
	unasked := p.unaskedByShards()
	// A cluster changes hubs as a whole, so the Applications that this run leaves alone count too.
	staysPut := map[string]bool{}
	for cluster, applications := range p.index.applications {
		if c := p.fleet.clusters[cluster]; c != nil && c.hub != "" && p.hubOf[cluster] != "" && c.hub != p.hubOf[cluster] {
			for name := range applications {
				staysPut[cluster] = staysPut[cluster] || !p.Consents(application.ID{Cluster: cluster, Name: name})
			}
		}
	}
	for _, s := range p.steps {
		if s.loss.everything && !p.Consents(s.id) {
			unasked++
		}
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool {
		objections := p.objections(s, unasked)
		if cluster := s.id.Cluster; staysPut[cluster] {
			objections = []finding.Finding{finding.Errorf(ruleRemoval, "a cluster moves from hub %s to hub %s, so the first would delete its Applications and their workloads", p.hubOf[cluster], p.fleet.clusters[cluster].hub).
				Fix("To keep the workloads, follow the migration guide before you consent.")}
		}
		for _, f := range objections {
			p.note(s.id, f.Fix("%s", strings.TrimSpace("If that is meant, name it in a removal block, or run with --allow-removal. "+f.Remedy)))
		}
		if len(objections) > 0 {
			p.Held = append(p.Held, s.id)
			return true
		}
		p.countUnasked(s)
		for _, object := range s.loss.data {
			p.note(s.id, finding.Warningf("publish-drops-data", "a %s leaves the branch, and pruning it deletes all that it holds", object.kind).About(object.label()).
				Fix("To keep one, publish it with the annotation argocd.argoproj.io/sync-options: Prune=false,Delete=false before it goes."))
		}
		return false
	})
	return nil
}

func (p *planner) objections(s *step, unasked int) (objections []finding.Finding) {
	if p.Consents(s.id) {
		return nil
	}
	object := func(format string, args ...any) []finding.Finding {
		return []finding.Finding{finding.Errorf(ruleRemoval, format, args...)}
	}
	record, known := p.from.State.application(s.id)
	c := p.fleet.clusters[s.id.Cluster]
	switch removed := s.next == nil; {
	case removed && (c == nil || len(c.applications) == 0 && len(p.Filter.Names) == 0):
		return object("removing a whole cluster needs consent")
	case removed && record.Lifecycle:
		return object("removing a lifecycle Application destroys its cluster, and needs consent")
	case removed && !known:
		return object("removing an Application that the branch's state has no record of needs consent")
	case removed && p.setLeaves(p.owners[s.id]):
		return object("an ApplicationSet leaves its parent's output, and pruning it deletes all its Applications, which needs consent")
	case removed && p.isSkipped(s.id):
		return object("skip takes an Application that has no parent off the branch, so Argo CD would prune it, which needs consent")
	case removed && p.fleet.listings[p.owners[s.id]].NeverDeletes:
		return object("an Application leaves an ApplicationSet whose applicationsSync policy deletes none, so removing it needs consent")
	case p.moves(s) && s.next.state.Owner.Parent() == s.id:
		return object("nothing is to point at an Application any more, so Argo CD would prune it, which needs consent")
	case p.moves(s) && p.owners[s.id].Parent() != s.id:
		return []finding.Finding{finding.Errorf(ruleRemoval, "an Application moves from %s to %s, and the first may prune it before the second has it", describe(p.owners[s.id]), describe(s.next.state.Owner)).
			Fix("To keep its workloads, follow the migration guide before you consent.")}
	case s.loss.everything && unasked > p.MaxRemovals:
		return object("removing or emptying %d Applications in one run needs consent, as the limit is %d", unasked, p.MaxRemovals)
	}
	for _, omitted := range s.loss.omitted {
		objections = append(objections, object("a waiver omits an object that is on the branch, and removing it needs consent")[0].About(omitted.label()))
	}
	return objections
}
