package argocd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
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

// candidate is a manifest in a file. It is used only if no parent renders it.
type candidate struct {
	*definition
	key         objectKey
	file, label string
	line        int
	// includes is the sorted union of its Applications' includes.
	includes []string
	// base says how the kustomizations that include the file would change the manifest.
	base         argoapp.Base
	likelyParent bool
	// showsChildren is true if its sources, or a probe, show that it is a parent. isUncertain is true if it may be one, but is invalid or fails.
	showsChildren, isProbed, isUncertain bool
	// isSetAside is true if its path marks it as an example or as retired. isLeftOut is true if it is not queued.
	isSetAside, isLeftOut bool
}

// readFiles fills d.waiting with the manifests in files.
func (d *discovery) readFiles(ctx context.Context) {
	bases := d.files.Bases()
	var group errgroup.Group
	group.SetLimit(d.run.Jobs())
	for _, m := range d.files.Manifests {
		c := &candidate{key: objectKey{d.instance, m.Name, argoapp.IsSet(m.Document)}, file: m.File, label: m.Label(), line: m.Line, base: bases[m.File]}
		d.waiting = append(d.waiting, c)
		group.Go(func() error {
			c.definition = d.read(ctx, withNamespace(m, c.base.Namespace), d.inFiles)
			d.addSetParent(c.definition, d.inFiles)
			for _, found := range c.apps {
				found.findings = append(found.findings, m.Duplicates()...)
				c.includes = append(c.includes, found.includes...)
				c.showsChildren = c.showsChildren || found.showsChildren && d.parents.Match(found.app.Name)
				c.likelyParent = c.likelyParent || d.targetsArgoCD(found) || d.looksLikeParent(found)
			}
			slices.Sort(c.includes)
			c.includes = slices.Compact(c.includes)
			return nil
		})
	}
	_ = group.Wait() // No goroutine returns an error.
	markSetAside(d.waiting, d.paths, len(d.deps.Roots) > 0)
}

// withNamespace sets a manifest's namespace, as a kustomization's namespace field does.
func withNamespace(m argoapp.Manifest, namespace string) argoapp.Manifest {
	if namespace == "" {
		return m
	}
	fields, _ := m.Fields() // The manifest is already known to be valid JSON.
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		metadata["namespace"] = namespace
		moved, _ := manifest.New(fields)
		if moved != nil {
			moved.DuplicateKeys, m.Document = m.DuplicateKeys, moved
		}
	}
	return m
}

// looksLikeParent reports, without rendering, whether an Application's sources have a file or template with an Application in it.
func (d *discovery) looksLikeParent(found *foundApp) bool {
	return len(found.includes) > 0 || found.app != nil && slices.ContainsFunc(d.sourcesInRepo(found.app), func(s application.Source) bool {
		return slices.ContainsFunc(d.files.Candidates, func(file string) bool { return file != found.file && argoapp.Within(file, path.Clean(s.Path)) })
	})
}

// mayBeParent is like looksLikeParent, but is also true if the repository's files don't show all that the Application renders.
func (d *discovery) mayBeParent(found *foundApp) bool {
	reader := d.source.Tree.Reader()
	return d.looksLikeParent(found) || d.targetsArgoCD(found) || len(found.app.Sources) == 0 || slices.ContainsFunc(found.app.Sources, func(s application.Source) bool {
		chart, _ := reader.ReadFile(path.Join(s.Path, "Chart.yaml"))
		isRemote := s.Chart != "" || !d.deps.Repositories.IsOwn(d.source, s.RepoURL) || bytes.Contains(chart.Data, []byte("dependencies"))
		return isRemote || s.Plugin != nil || !reader.IsDir(path.Clean(s.Path))
	})
}

// enqueueTopmost queues the next manifests from files, unless a possible parent of theirs is still being rendered. The caller holds d.mu.
func (d *discovery) enqueueTopmost() (requests []task.Request) {
	for d.openExpanders == 0 {
		d.waiting = slices.DeleteFunc(d.waiting, func(c *candidate) bool { return d.includedFiles[c.file] || d.inParents[c.key] })
		next := topmost(slices.DeleteFunc(slices.Clone(d.waiting), func(c *candidate) bool { return c.isSetAside }))
		if len(next) == 0 {
			next = topmost(d.waiting)
		}
		if len(next) == 0 {
			d.reportUnbuilt()
			d.listTopLevel()
			return requests
		}
		d.waiting = slices.DeleteFunc(d.waiting, func(c *candidate) bool { return next[c] })
		for _, c := range slices.SortedFunc(maps.Keys(next), compareCandidates) {
			requests = append(requests, d.admit(c)...)
		}
	}
	return requests
}

func compareCandidates(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), cmp.Compare(a.key.name, b.key.name))
}

// topmost returns the candidates to queue next, which are the first of these groups that isn't empty:
//   - those whose sources show children, and that no other candidate includes;
//   - the likely parents that no other candidate includes;
//   - the included candidate that itself includes the most files, to break a cycle;
//   - the other candidates that nothing includes.
func topmost(waiting []*candidate) map[*candidate]bool {
	includedBy := map[string]int{}
	for _, c := range waiting {
		for _, file := range c.includes {
			includedBy[file]++
		}
	}
	certain := map[*candidate]bool{}
	parents, others, inCycle, mostIncludes := map[*candidate]bool{}, map[*candidate]bool{}, map[*candidate]bool{}, 0
	for _, c := range waiting {
		includers := includedBy[c.file]
		_, includesItself := slices.BinarySearch(c.includes, c.file)
		if includesItself {
			includers--
		}
		switch {
		case c.base.AlteredBy != "" && !includesItself:
			// It is valid only as its kustomization builds it.
		case includers == 0 && c.showsChildren:
			certain[c] = true
		case includers == 0 && c.likelyParent:
			parents[c] = true
		case includers == 0:
			others[c] = true
		case len(c.includes) > mostIncludes:
			inCycle, mostIncludes = map[*candidate]bool{c: true}, len(c.includes)
		}
	}
	for _, group := range []map[*candidate]bool{certain, parents, inCycle} {
		if len(group) > 0 {
			return group
		}
	}
	return others
}

// reportUnbuilt drops the remaining manifests, and reports those that need a kustomization which no Application builds.
func (d *discovery) reportUnbuilt() {
	for _, c := range d.waiting {
		if c.base.AlteredBy == "" || c.isSkipped || d.inLeftOut[c.file] {
			continue
		}
		f := finding.Warningf("argocd-unbuilt", "%s changes the Applications here, and no Application builds it, so they are left out", c.base.AlteredBy).At(c.file, 0).
			Fix("Declare a root block whose source is %s, or leave this file out with argocd_paths or exclude.", path.Dir(c.base.AlteredBy))
		if c.base.ParseError != nil {
			f = finding.From(c.base.ParseError, argoapp.RuleInvalid)
			f.Final = true
		}
		d.run.Report(application.ID{}, f)
		if len(d.knownParents) > 0 && c.base.ParseError == nil {
			// The parents show what is in use, and they don't build it.
			continue
		}
		d.run.List(ownership.Owner{}, ownership.Listing{Failed: true, MayHideApplications: true})
		d.run.ExplainEmpty(d.noApplicationsError())
	}
	d.waiting = nil
}

// isEquivalent reports whether two Applications have the same name, cluster, destination namespace and sources.
func isEquivalent(a, b *application.Application) bool {
	// Encoding can't fail, because both were decoded from JSON.
	first, _ := json.Marshal(a.Sources)
	second, _ := json.Marshal(b.Sources)
	return a.ID() == b.ID() && a.Destination.Namespace == b.Destination.Namespace && string(first) == string(second)
}
