package argocd

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// candidate is a manifest in a file. It counts only if no parent renders it.
type candidate struct {
	*batch
	name name
	file string
	line int
	// reach is that of all its members.
	reach []string
	// alteredBy is a kustomization that would change it, and broken why one that may can't be parsed.
	alteredBy    string
	broken       error
	likelyParent bool
}

// gather reads the manifests in files.
func (d *discovery) gather(ctx context.Context) {
	bases := d.files.Bases()
	var group errgroup.Group
	group.SetLimit(d.run.Jobs())
	for _, m := range d.files.Manifests {
		c := &candidate{name: name{d.instance, m.Name, argoapp.IsSet(m.Document)}, file: m.File, line: m.Line}
		c.alteredBy, c.broken = bases[m.File].AlteredBy, bases[m.File].Broken
		d.waiting = append(d.waiting, c)
		group.Go(func() error {
			c.batch = d.read(ctx, inNamespace(m, bases[m.File].Namespace), scope{instance: d.instance})
			for _, member := range c.members {
				c.reach = append(c.reach, member.reach...)
				// A chart from elsewhere gives no other sign.
				goesHome := member.isLocal && member.app.Destination.Namespace == d.home
				c.likelyParent = c.likelyParent || goesHome || d.seemsParent(member)
			}
			slices.Sort(c.reach)
			c.reach = slices.Compact(c.reach)
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
}

// inNamespace does to a manifest what a kustomization's namespace does.
func inNamespace(m argoapp.Manifest, namespace string) argoapp.Manifest {
	if namespace == "" {
		return m
	}
	fields, _ := m.Fields() // It was encoded from these.
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		metadata["namespace"] = namespace
		moved, _ := manifest.New(fields)
		m.Document = cmp.Or(moved, m.Document)
	}
	return m
}

// seemsParent reports whether a folder of its sources has a file or template with an Application in it.
func (d *discovery) seemsParent(m *member) bool {
	return len(m.reach) > 0 || m.app != nil && slices.ContainsFunc(d.ownSources(m.app), func(s application.Source) bool {
		return slices.ContainsFunc(d.files.Mentions, func(file string) bool { return file != m.file && argoapp.Within(file, path.Clean(s.Path)) })
	})
}

// release admits manifests from files while nothing is being rendered that could turn out to give them.
func (d *discovery) release() (items []task.Request) {
	for d.rendering == 0 {
		d.waiting = slices.DeleteFunc(d.waiting, func(c *candidate) bool { return d.taken[c.file] || d.given[c.name] })
		next := topmost(d.waiting)
		if len(next) == 0 {
			d.abandon()
			return items
		}
		d.waiting = slices.DeleteFunc(d.waiting, func(c *candidate) bool { return next[c] })
		for _, c := range sortedCandidates(next) {
			for _, m := range c.members {
				if m.app != nil && !c.isSkipped {
					d.orphans[name{instance: m.instance, name: m.app.Name}] = m
				}
			}
			items = append(items, d.admit(c.batch, nil)...)
		}
	}
	return items
}

func sortedCandidates(set map[*candidate]bool) (all []*candidate) {
	for c := range set {
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), cmp.Compare(a.name.name, b.name.name))
	})
	return all
}

// topmost chooses the candidates that no other takes in, and of those the likely parents first.
func topmost(waiting []*candidate) map[*candidate]bool {
	takers := map[string]int{}
	for _, c := range waiting {
		for _, file := range c.reach {
			takers[file]++
		}
	}
	// Each rank is tried only if those before it are empty.
	var parents, others, inCycles []*candidate
	for _, c := range waiting {
		rivals := takers[c.file]
		_, takesItself := slices.BinarySearch(c.reach, c.file)
		if takesItself {
			rivals--
		}
		switch {
		case c.alteredBy != "" && !takesItself:
		case rivals == 0 && c.likelyParent:
			parents = append(parents, c)
		case rivals == 0:
			others = append(others, c)
		case len(c.reach) > 0 && (inCycles == nil || len(c.reach) > len(inCycles[0].reach)):
			inCycles = []*candidate{c}
		}
	}
	chosen := map[*candidate]bool{}
	for _, rank := range [][]*candidate{parents, inCycles, others} {
		for _, c := range rank {
			chosen[c] = true
		}
		if len(chosen) > 0 {
			break
		}
	}
	return chosen
}

// abandon reports the manifests that only a kustomization completes, when no Application builds one.
func (d *discovery) abandon() {
	for _, c := range d.waiting {
		if c.alteredBy == "" || c.isSkipped {
			continue
		}
		f := finding.Warningf("argocd-unbuilt", "%s changes the Applications here, and no Application builds it, so they are left out", c.alteredBy).At(c.file, 0).
			Fix("Declare a root block whose source is %s, or leave this file out with argocd_paths or exclude.", path.Dir(c.alteredBy))
		if c.broken != nil {
			f = finding.From(c.broken, argoapp.RuleInvalid)
			f.Final = true
		}
		d.run.Report(application.ID{}, f)
		d.run.List(ownership.Owner{}, ownership.Listing{Failed: true, Suspect: true})
		d.run.ExplainEmpty(d.nothing())
	}
	d.waiting = nil
}

// rendersLike reports whether two Applications would give the same objects in the same place.
func rendersLike(a, b *application.Application) bool {
	// Both were decoded from JSON.
	first, _ := json.Marshal(a.Sources)
	second, _ := json.Marshal(b.Sources)
	return a.ID() == b.ID() && a.Destination.Namespace == b.Destination.Namespace && string(first) == string(second)
}
