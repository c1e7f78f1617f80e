package render

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/task"
)

// Argo CD shows a chart the APIs of its cluster's CRDs, whichever Application installed them. So an Application whose output depends on
// an API that it wasn't shown waits, without a job slot, until nothing else on its cluster is left to render. It is then rendered
// again with those that it asked about. A possible parent waits for all clusters, because its children may be on any.

// clusterCRDs is the part of a queue that knows each cluster's CRDs, and who waits for them.
type clusterCRDs struct {
	mu       sync.Mutex
	clusters map[string]*openCluster
	// hasWaitingParent is true if a possible parent has waited. lateEnds are the ends of clusters that were kept back because of that.
	hasWaitingParent bool
	lateEnds         []task.ClusterEnd
}

// openCluster is the state of a cluster that hasn't ended.
type openCluster struct {
	installed installedAPIs
	waiting   []*pending
	// unrendered are the Applications that the run has no other reason to render.
	unrendered []task.Request
	// answered are the selected Applications that have stopped waiting.
	answered []answered
}

// answered is what an Application was shown. It keeps no objects.
type answered struct {
	request task.Request
	apiHistory
	apiAnswers
	kept []string
}

func (c *clusterCRDs) update(name string, edit func(*openCluster)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clusters[name] == nil {
		c.clusters[name] = &openCluster{installed: installedAPIs{}}
	}
	edit(c.clusters[name])
}

func (c *clusterCRDs) names() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.clusters))
}

func (c *clusterCRDs) wait(p *pending) {
	c.update(p.request.App.Cluster.Name, func(cluster *openCluster) {
		cluster.waiting, c.hasWaitingParent = append(cluster.waiting, p), c.hasWaitingParent || p.request.Expander != nil
	})
}

func (q *queue) endCluster(ctx context.Context, end task.ClusterEnd) error {
	q.crds.mu.Lock()
	isLate := q.crds.hasWaitingParent
	if isLate {
		q.crds.lateEnds = append(q.crds.lateEnds, end)
	}
	q.crds.mu.Unlock()
	if isLate {
		return nil
	}
	return q.finishClusters(ctx, []string{end.Name}, end)
}

// finishClusters renders all that waits on some clusters, or on all if names is nil, and then passes on their ends.
func (q *queue) finishClusters(ctx context.Context, names []string, ends ...task.ClusterEnd) error {
	open := func() []string {
		if names == nil {
			return q.crds.names()
		}
		return names
	}
	for {
		waiting, err := q.takeWaiting(ctx, open())
		if err != nil {
			return err
		}
		if len(waiting) == 0 {
			break
		}
		q.answerAPIs(ctx, waiting)
		if err := q.release(ctx, waiting); err != nil {
			return err
		}
	}
	for _, name := range open() {
		if err := q.checkAnswers(ctx, name); err != nil {
			return err
		}
	}
	for _, end := range ends {
		if err := q.run.EndCluster(ctx, end); err != nil {
			return err
		}
	}
	return nil
}

// takeWaiting first renders the rest of each cluster on which something waits, so that a selection changes no answer.
func (q *queue) takeWaiting(ctx context.Context, names []string) (waiting []*pending, _ error) {
	var unrendered []task.Request
	for _, name := range names {
		q.crds.update(name, func(cluster *openCluster) {
			if len(cluster.waiting) > 0 {
				unrendered, cluster.unrendered = append(unrendered, cluster.unrendered...), nil
			}
		})
	}
	err := inParallel(q.run, unrendered, func(request task.Request) error {
		_, err := q.start(ctx, request)
		return err
	})
	for _, name := range names {
		q.crds.update(name, func(cluster *openCluster) { waiting, cluster.waiting = append(waiting, cluster.waiting...), nil })
	}
	return waiting, err
}

func inParallel[T any](run task.Run, items []T, handle func(T) error) error {
	var group errgroup.Group
	group.SetLimit(2 * run.Jobs())
	for _, item := range items {
		group.Go(func() error { return handle(item) })
	}
	return group.Wait()
}

// answerAPIs repeats the drafts until their answers stay the same, since one answer may lead to more questions or to more CRDs.
func (q *queue) answerAPIs(ctx context.Context, waiting []*pending) {
	// checkAnswers holds an Application whose answers still change after this.
	const maxRounds = 16
	var parts []*part
	for _, p := range waiting {
		parts = append(parts, p.parts...)
	}
	mayHideCRDs := sync.OnceValue(q.mayHideApplications)
	for range maxRounds {
		_ = inParallel(q.run, parts, func(p *part) error { q.survey(ctx, p); return nil })
		installed := q.installedWith(waiting)
		var outdated []*part
		for _, p := range waiting {
			for _, each := range p.parts {
				if each.wanted = p.nextAnswers(each, installed[p.request.App.Cluster.Name], mayHideCRDs); !each.wanted.equal(each.answers) {
					outdated = append(outdated, each)
				}
			}
		}
		if len(outdated) == 0 || ctx.Err() != nil {
			return
		}
		_ = inParallel(q.run, outdated, func(p *part) error {
			p.draft, p.byCluster = q.newDraft(ctx, p.reportTo, p.original, p.wanted), nil
			return nil
		})
	}
}

func (p *pending) nextAnswers(of *part, cluster installedAPIs, mayHideCRDs func() bool) apiAnswers {
	if p.request.Combine != nil {
		// A bootstrap is applied to an empty cluster, which lacks the CRDs of the other Applications.
		own := installedAPIs{}
		for _, each := range p.parts {
			own.add(each.installs()...)
		}
		answers := of.history.next(of.answers, own)
		answers.absent = slices.Concat(answers.absent, cluster.answer(of.history.asked, answers.served).served)
		return answers
	}
	if shown := of.deps.Cache.Published(of.request.App.ID()).APIs; len(shown) > 0 && mayHideCRDs() {
		// An error must not take objects away.
		of.kept, cluster = shown, maps.Clone(cluster)
		cluster.add(of.kept...)
	}
	return of.history.next(of.answers, cluster)
}

// mayHideApplications reports whether a failure has kept some Applications from being listed.
func (q *queue) mayHideApplications() bool {
	for _, listing := range q.run.Listings() {
		if listing.MayHideApplications {
			return true
		}
	}
	return false
}

// survey notes what a new draft asks about and installs. A parent also installs the CRDs of the children that it would have.
func (q *queue) survey(ctx context.Context, p *part) {
	if p.byCluster != nil {
		return
	}
	// It stops a chart that renders an Application of itself under a new name each time.
	const maxDescendants = 5000
	p.byCluster = map[string][]string{}
	seen := map[application.ID]bool{p.original.App.ID(): true}
	for level := []*draft{p.draft}; len(level) > 0; {
		var children []*draft
		for _, d := range level {
			cluster := d.request.App.Cluster.Name
			if p.byCluster[cluster] = append(p.byCluster[cluster], d.installs()...); !d.isParent() || d.request.Preview == nil {
				continue
			}
			for _, child := range d.request.Preview(ctx, d.result.App, d.result.Objects) {
				if id := child.App.ID(); !seen[id] && len(seen) < maxDescendants {
					seen[id], children = true, append(children, &draft{job: &job{request: child}})
				}
			}
		}
		_ = inParallel(q.run, children, func(d *draft) error {
			*d = *q.newDraft(ctx, &childSearch{Run: q.run}, d.request, apiAnswers{})
			return nil
		})
		level = children
	}
	p.history.asked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.history.asked, p.Asked))))
	p.history.installed.add(p.byCluster[p.original.App.Cluster.Name]...)
}

// installedWith returns the APIs of each cluster on which something waits, with those of the latest drafts.
func (q *queue) installedWith(waiting []*pending) map[string]installedAPIs {
	installed := map[string]installedAPIs{}
	for _, p := range waiting {
		if name := p.request.App.Cluster.Name; installed[name] == nil {
			q.crds.update(name, func(cluster *openCluster) { installed[name] = maps.Clone(cluster.installed) })
		}
	}
	for _, p := range waiting {
		if p.request.Combine != nil {
			continue
		}
		for name, apis := range p.parts[0].byCluster {
			if installed[name] != nil {
				installed[name].add(apis...)
			}
		}
	}
	return installed
}

// release completes the parents among waiting, and renders their children. The others wait for those, and complete if there is no parent.
func (q *queue) release(ctx context.Context, waiting []*pending) error {
	isParent := func(p *pending) bool { return p.request.Expander != nil && p.parts[0].isParent() }
	hasParent := slices.ContainsFunc(waiting, isParent)
	var mu sync.Mutex
	var children []task.Request
	err := inParallel(q.run, waiting, func(p *pending) error {
		if hasParent && !isParent(p) {
			q.crds.wait(p)
			return nil
		}
		if !p.request.Unselected && p.request.Combine == nil {
			only := p.parts[0]
			q.crds.update(p.request.App.Cluster.Name, func(cluster *openCluster) {
				cluster.answered = append(cluster.answered, answered{p.request, only.history, only.answers, only.kept})
			})
		}
		more, err := q.complete(ctx, p)
		mu.Lock()
		defer mu.Unlock()
		children = append(children, more...)
		return err
	})
	if err != nil {
		return err
	}
	return task.Each(ctx, requestList{q.run, children}, task.Handlers{Request: q.handle})
}

// requestList is a Run whose input is a list of Requests.
type requestList struct {
	task.Run
	requests []task.Request
}

func (l requestList) Receive(_ context.Context, handle func(task.Event) error) error {
	for _, request := range l.requests {
		if err := handle(task.Event{Request: &request}); err != nil {
			return err
		}
	}
	return nil
}

// checkAnswers forgets a cluster. It holds each Application that was shown other APIs than the cluster has in the end.
func (q *queue) checkAnswers(ctx context.Context, name string) error {
	var ended *openCluster
	q.crds.update(name, func(cluster *openCluster) { ended = cluster; delete(q.crds.clusters, name) })
	for _, a := range ended.answered {
		installed := maps.Clone(ended.installed)
		installed.add(a.kept...)
		final := installed.answer(a.asked, a.withheld).served
		wrong := slices.DeleteFunc(slices.Concat(final, a.served), func(api string) bool { return slices.Contains(final, api) == slices.Contains(a.served, api) })
		if len(wrong) == 0 {
			continue
		}
		f := finding.Errorf(helm.RuleUnknownAPI, "the chart had to be rendered before it was known whether an Application installs %s", words.ShortList(wrong, 3)).
			Fix(`If one does, say so in sluice.hcl: variable "api_versions" { default = [%q] }. Or list the APIs in the source's apiVersions.`, wrong[0])
		if report(q.run, a.request, q.apiFindings(f)) {
			if err := q.run.Emit(ctx, task.Result{App: a.request.App, Held: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// apiFindings makes findings about unknown APIs into warnings for a command that checks nothing, such as `render`.
func (r *renderTask) apiFindings(findings ...finding.Finding) []finding.Finding {
	for i := range findings {
		if !r.deps.PostRender.Checking {
			findings[i].Severity = finding.Warning
		}
	}
	return findings
}
