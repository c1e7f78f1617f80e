package branch

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// Rules say what a run may change.
type Rules struct {
	// Source is the commit that the run is from.
	Source  string
	History History
	Filter  application.Filter

	// Consents reports whether an Application may be removed or emptied, come what may.
	Consents func(application.ID) bool
	// MaxRemovals is how many may be without that.
	MaxRemovals int

	// ReportsDrift asks for a warning at each Application that changes though the source commit didn't.
	ReportsDrift bool

	// Hydrator, if set, describes Source for hydrator.metadata files.
	Hydrator *Hydrator
}

// Plan is what a run makes of a Snapshot.
type Plan struct {
	// Written and State replace the Snapshot's.
	Written Files
	State   State
	// Edits are the changes to the branches. An empty id deletes a file.
	Edits Files

	// Changes are in order of ID.
	Changes []Change
	// Held are the Applications that the plan itself holds back.
	Held []application.ID
	// Superseded counts the Applications that a newer run has dealt with.
	Superseded int
	Notes      []Note
}

// Change is what happens to one Application.
type Change struct {
	ID   application.ID
	Verb Verb
	// Branches are those on which its files change.
	Branches []string
}

// Verb is a kind of Change.
type Verb string

// The verbs, as a commit message spells them.
const (
	Added   Verb = "Add"
	Updated Verb = "Update"
	Removed Verb = "Remove"
)

// Note is a finding about an Application, a cluster, or neither.
type Note struct {
	ID      application.ID
	Finding finding.Finding
}

// step is a change that order allows. next is nil for a removal, and old for an addition.
type step struct {
	id   application.ID
	old  *published
	next *rendered
	// files are next's, with what was carried over.
	files []file
	loss  loss
	// repointed is whether files have other pointers than were rendered.
	repointed bool
}

type planner struct {
	Rules
	*Plan
	fleet *Fleet
	from  *Snapshot
	index index
	steps []*step
	// hubOf is the index's, with this run's changes.
	hubOf map[string]string
	// owners has what gave each published Application, and parents those whose output holds any, or is to.
	owners  map[application.ID]ownership.Owner
	parents map[application.ID]bool
	// objects caches the objects of a file.
	objects map[string][]identity
}

// Plan works out the files and state that follow from a Snapshot, which it leaves as it is.
func (f *Fleet) Plan(ctx context.Context, from *Snapshot, rules Rules) (*Plan, error) {
	if err := f.store.Flush(); err != nil {
		return nil, err
	}
	p := &planner{Rules: rules, fleet: f, from: from, index: newIndex(from.Written), objects: map[string][]identity{}}
	p.hubOf = maps.Clone(p.index.hubOf)
	p.Plan = &Plan{Written: maps.Clone(from.Written), State: from.State, Edits: Files{}}
	p.State.Clusters = map[string]ClusterState{}
	for _, stage := range []func(context.Context) error{p.order, p.shelter, p.weigh, p.consent, p.handOver, p.keepFamilies, p.nest, p.write, p.link, p.respectOthers} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return p.Plan, f.store.Flush()
}

func (p *planner) note(id application.ID, f finding.Finding) { p.Notes = append(p.Notes, Note{id, f}) }

// order makes a step of each change that no newer run has forestalled, and records this run's place.
func (p *planner) order(ctx context.Context) (err error) {
	if err := p.orderSite(ctx); err != nil {
		return err
	}
	for _, commit := range p.from.Unrecorded {
		if newer, err := p.newer(ctx, commit); err != nil {
			return err
		} else if newer {
			p.State.Source = commit
		}
	}
	floor := Stamp{Source: p.State.Source}
	if p.Filter.IsZero() {
		if p.State.Source, err = p.newest(ctx, floor.Source); err != nil {
			return err
		}
	}
	if err := p.orderShard(ctx); err != nil {
		return err
	}
	for _, name := range union(maps.Keys(p.fleet.clusters), maps.Keys(p.index.applications), maps.Keys(p.from.State.Clusters)) {
		state := p.from.State.Clusters[name]
		state.Partial, state.Applications = cloned(state.Partial), cloned(state.Applications)
		maps.DeleteFunc(state.Applications, func(app string, _ ApplicationState) bool { return p.index.applications[name][app] == nil })
		if p.Filter.HasCluster(name) {
			if err := p.orderCluster(ctx, name, &state, floor); err != nil {
				return err
			}
		}
		p.State.Clusters[name] = state
	}
	return nil
}

func (p *planner) orderSite(ctx context.Context) error {
	if newer, err := p.newer(ctx, p.State.SiteSource); newer || err != nil {
		return err
	}
	was, site := p.State.Site, p.fleet.layout.Site
	p.State.Site, p.State.SiteSource = site, p.Source
	if was.Namespace == "" || was.Namespace == site.Namespace {
		return nil
	}
	for cluster, applications := range p.index.applications {
		for name := range applications {
			if !p.Consents(application.ID{Cluster: cluster, Name: name}) {
				return finding.Errorf(ruleRemoval, "argocd_namespace changes from %s to %s, so Argo CD would delete every Application and make it anew", was.Namespace, site.Namespace).
					Fix("If no Argo CD syncs the branch yet, or that is what you want, run once with --allow-removal.")
			}
		}
	}
	return nil
}

func (p *planner) orderCluster(ctx context.Context, name string, state *ClusterState, floor Stamp) error {
	c, exists := p.fleet.clusters[name]
	if !exists {
		c = &cluster{}
	}
	ours := Stamp{Source: p.Source, Pins: c.pins}
	whole := len(p.Filter.Names) == 0 && !c.unreadable
	// A run that saw no Application of a pinned cluster can't tell how fresh its pin was.
	seesAbsence := !c.unreadable && (whole || !exists || len(c.applications) > 0 || len(state.Order.Pins) == 0)

	clusterReason, err := p.yield(ctx, ours, append(p.shardFloors(name), floor, state.Order)...)
	if err != nil {
		return err
	}
	for _, app := range union(maps.Keys(c.applications), maps.Keys(p.index.applications[name]), maps.Keys(state.Partial)) {
		id := application.ID{Cluster: name, Name: app}
		next, seen := c.applications[app]
		if !p.Filter.Has(id) || !seen && !seesAbsence {
			continue
		}
		old, reason := p.index.find(id), clusterReason
		if reason == nil {
			if reason, err = p.yield(ctx, ours, state.Partial[app]); err != nil {
				return err
			}
		}
		if reason != nil {
			if seen || old != nil {
				p.forestall(id, *reason)
			}
			continue
		}
		if whole {
			delete(state.Partial, app)
		} else {
			state.Partial[app] = ours.succeeding(state.Partial[app])
		}
		if next != nil || !seen && old != nil {
			p.steps = append(p.steps, &step{id: id, old: old, next: next})
		}
	}
	if whole && clusterReason == nil {
		state.Order = ours.succeeding(state.Order)
	}
	return nil
}

func (p *planner) forestall(id application.ID, reason finding.Finding) {
	p.note(id, reason)
	if reason.Severity == finding.Error {
		p.Held = append(p.Held, id)
	} else {
		p.Superseded++
	}
}

// write carries out the steps.
func (p *planner) write(ctx context.Context) error {
	groups := p.newGroups()
	for _, s := range p.steps {
		files, records := Files{}, p.State.Clusters[s.id.Cluster].Applications
		if s.next == nil {
			delete(records, s.id.Name)
		} else {
			record := s.next.state
			record.Repointed = s.repointed
			records[s.id.Name] = record
			p.hubOf[s.id.Cluster] = cmp.Or(p.fleet.clusters[s.id.Cluster].hub, p.hubOf[s.id.Cluster])
			if s.next.state.Owner.Name == "" {
				files[Place{p.fleet.layout.Branch, pointerPath(s.id, groups.place(s))}] = s.next.pointer
			}
			for _, f := range s.files {
				files[Place{s.next.branch, manifestsFolder(s.id) + "/" + f.name}] = f.id
			}
			if err := p.addMetadata(ctx, s, files); err != nil {
				return err
			}
		}
		change := Change{ID: s.id, Verb: Updated}
		var old []Place
		if s.old == nil {
			change.Verb = Added
		} else if old = s.old.places; s.next == nil {
			change.Verb = Removed
		}
		if change.Branches = p.replace(s.id, old, files); len(change.Branches) > 0 {
			p.Changes = append(p.Changes, change)
		}
	}
	slices.SortFunc(p.Changes, func(a, b Change) int { return a.ID.Compare(b.ID) })
	maps.DeleteFunc(p.State.Clusters, func(name string, c ClusterState) bool {
		// The fleet's own order now keeps an older run from bringing it back.
		return p.fleet.clusters[name] == nil && len(c.Applications)+len(c.Partial) == 0 && c.Order.Source == p.State.Source
	})
	return nil
}

// replace puts files in the place of old ones, and returns the branches that this changes.
func (p *planner) replace(id application.ID, old []Place, files Files) (branches []string) {
	edit := func(at Place, content string) {
		if p.from.Present[at] == content {
			return
		}
		if p.Edits[at] = content; !slices.Contains(branches, at.Branch) {
			branches = append(branches, at.Branch)
		}
	}
	for _, at := range old {
		if files[at] == "" {
			delete(p.Written, at)
			edit(at, "")
		}
	}
	for at, content := range files {
		p.Written[at] = content
		edit(at, content)
	}
	for _, at := range old {
		if _, edited := p.Edits[at]; edited && p.from.Present[at] != p.from.Written[at] {
			p.note(id, finding.Warningf(ruleEdited, "a file on branch %s was changed by hand, and this run repairs it", at.Branch).About(at.Path).
				Fix("Make the change in the source."))
		}
	}
	return branches
}

// addMetadata keeps the hydrator.metadata of an Application whose manifests stay as they are.
func (p *planner) addMetadata(ctx context.Context, s *step, files Files) error {
	if p.Hydrator == nil {
		return nil
	}
	at := Place{s.next.branch, manifestsFolder(s.id) + "/" + metadataName}
	if files[at] = p.from.Written[at]; files[at] != "" && p.unchanged(s) {
		return nil
	}
	content, err := Hydrator{RepoURL: p.Hydrator.RepoURL, DrySHA: cmp.Or(s.next.commit, p.Source)}.encode()
	if err != nil {
		return err
	}
	files[at], err = p.fleet.store.Put(ctx, content)
	return err
}

func union(sets ...func(yield func(string) bool)) (all []string) {
	for _, set := range sets {
		all = slices.AppendSeq(all, set)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func cloned[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}
