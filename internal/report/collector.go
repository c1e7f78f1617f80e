package report

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/task"
)

// Collector collects the findings and outcomes of a run, and builds its Report. It is safe for concurrent use.
type Collector struct {
	// Waivers must be set before the first finding is added.
	Waivers waiver.Set
	// ContinueOnWaivable lets an Application continue after an error that could be waived, so that later tasks report their findings too.
	ContinueOnWaivable bool
	// Secrets are masked in the Report. That is done last, so it doesn't matter whether a finding or a secret came first.
	Secrets *redact.Set
	// ContinueOnRules are the rules whose errors don't stop an Application from reaching later tasks. It is still reported as held.
	ContinueOnRules []string

	mu           sync.Mutex
	applications map[application.ID]*Application
	overrides    map[application.ID]task.Status
	findings     map[findingKey]map[application.ID]bool
	tasks        []Task
	changes      []change.Change
	planned      bool
	// isRendered is true for an Application that reached the checks with all its manifests.
	isRendered map[application.ID]bool
	// comparison is nil unless there is a baseline.
	comparison *comparison
	// listed is for Coverage.
	listed listed
}

// findingKey is a finding, and the waiver's reason if it was waived.
type findingKey struct {
	finding.Finding
	waiverReason string
	// isFailure is true if it says why a task, or the run as a whole, failed.
	isFailure bool
}

// groupKey is what the occurrences that the Report lists as one finding have in common.
type groupKey struct {
	findingKey
	state State
}

type affected struct {
	applications, clusters, objects, values map[string]bool
}

// NewCollector returns an empty Collector.
func NewCollector() *Collector {
	return &Collector{
		applications: map[application.ID]*Application{},
		overrides:    map[application.ID]task.Status{},
		findings:     map[findingKey]map[application.ID]bool{},
		isRendered:   map[application.ID]bool{},
	}
}

// Add records findings, and reports whether one of them is an error that must stop the Application.
func (c *Collector) Add(id application.ID, findings ...finding.Finding) (failed bool) {
	for _, f := range findings {
		if w := c.Waivers.Covering(id, f); w != nil {
			c.add(id, findingKey{Finding: f, waiverReason: w.Reason})
			continue
		}
		c.add(id, findingKey{Finding: f})
		if f.Severity == finding.Error && id.Name != "" && slices.Contains(c.ContinueOnRules, f.Rule) {
			c.SetStatus(id, task.Held)
			continue
		}
		failed = failed || f.Severity == finding.Error && (f.Final || !c.ContinueOnWaivable)
	}
	return failed
}

// AddFailure records why a task, or the run as a whole, failed.
func (c *Collector) AddFailure(f finding.Finding) {
	f.Final = true
	c.add(application.ID{}, findingKey{Finding: f, isFailure: true})
}

func (c *Collector) add(id application.ID, key findingKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.findings[key] == nil {
		c.findings[key] = map[application.ID]bool{}
	}
	c.findings[key][id] = true
}

// maskedFindings masks the findings, and groups those that then differ only in what they affect.
func (c *Collector) maskedFindings() map[groupKey]*affected {
	groups, masks := map[groupKey]*affected{}, map[finding.Finding]finding.Finding{}
	add := func(o occurrence, state State) {
		masked, isKnown := masks[o.Finding]
		if !isKnown {
			masked = o.Masked(c.Secrets)
			masks[o.Finding] = masked
		}
		key := groupKey{findingKey{Finding: masked.About(""), waiverReason: c.Secrets.Hide(o.waiverReason)}, state}
		key.Value, key.RenderedBy, key.Kustomization = "", "", ""
		group := groups[key]
		if group == nil {
			group = &affected{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
			groups[key] = group
		}
		group.objects[masked.Object], group.values[masked.Value] = true, true
		group.applications[o.id.Name], group.clusters[o.id.Cluster] = true, true
	}
	for key, ids := range c.findings {
		for id := range ids {
			add(occurrence{id, key}, c.comparison.stateOf(occurrence{id, key}))
		}
	}
	if c.comparison != nil {
		for _, o := range c.comparison.fixed {
			add(o, Fixed)
		}
	}
	return groups
}

// AddResult records a Result that a task emitted. An Application is reported as held
// if no task renders it, or if any task holds it.
func (c *Collector) AddResult(result task.Result, output task.OutputType) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.application(result.App.ID())
	a.Element, a.Revision, a.Commit = result.App.Element, result.App.Cluster.Revision, result.App.Cluster.Commit
	if output == task.Manifests {
		a.Objects, a.InputDigest, a.Reason = result.Count(), result.InputDigest, result.Reason
		c.isRendered[result.App.ID()] = !result.Held
	}
	switch {
	case result.Held:
		a.Status = task.Held
	case output != task.Manifests || a.Status == task.Held || a.Status == task.Rendered:
	case result.IsReused():
		a.Status = task.Reused
	default:
		a.Status = task.Rendered
	}
}

// SetStatus sets an Application's status. It overrides the one from AddResult, and Held is never replaced.
func (c *Collector) SetStatus(id application.ID, status task.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.application(id)
	if c.overrides[id] != task.Held {
		c.overrides[id] = status
	}
}

func (c *Collector) application(id application.ID) *Application {
	if c.applications[id] == nil {
		c.applications[id] = &Application{Name: id.Name, Cluster: id.Cluster}
		c.Secrets.AddNames(id.Name, id.Cluster)
	}
	return c.applications[id]
}

// HeldAndStopped is like Report.Held, but leaves out the Applications that continued because of ContinueOnRules.
func (c *Collector) HeldAndStopped() []application.ID {
	held := c.Report().Held()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(held, func(id application.ID) bool {
		a := c.applications[id]
		return a != nil && (a.Status == task.Rendered || a.Status == task.Reused)
	})
}

// AddChanges records the changes of one plan.
func (c *Collector) AddChanges(changes []change.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes, c.planned = append(c.changes, changes...), true
	slices.SortFunc(c.changes, change.Change.Compare)
}

// AddTask records how a task ended.
func (c *Collector) AddTask(outcome Task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tasks = append(c.tasks, outcome)
}

// Report returns all that was recorded, in an order that doesn't depend on scheduling.
func (c *Collector) Report() *Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &Report{Version: 1, Applications: []Application{}, Findings: []Finding{}, Waived: []Finding{}, Tasks: append([]Task{}, c.tasks...)}
	r.Changes, r.Planned = append([]change.Change{}, c.changes...), c.planned
	// Most names recur on every cluster.
	names := map[string]string{}
	hideNames := func(fields ...*string) {
		for _, name := range fields {
			if _, isKnown := names[*name]; !isKnown {
				names[*name] = c.Secrets.HideName(*name)
			}
			*name = names[*name]
		}
	}
	for i := range r.Changes {
		hideNames(&r.Changes[i].Group, &r.Changes[i].Kind, &r.Changes[i].Namespace, &r.Changes[i].Name)
	}
	for i := range r.Tasks {
		r.Tasks[i].Summary = c.Secrets.Hide(r.Tasks[i].Summary)
		hideNames(&r.Tasks[i].Image)
	}
	for _, id := range slices.SortedFunc(maps.Keys(c.applications), application.ID.Compare) {
		a := *c.applications[id]
		a.Status = cmp.Or(c.overrides[id], a.Status, task.Held)
		hideNames(&a.Revision, &a.Reason)
		r.Applications = append(r.Applications, a)
	}
	groups := c.maskedFindings()
	if c.comparison != nil {
		r.Baseline = c.Secrets.HideName(c.comparison.baseline)
	}
	// Of each severity, the new findings come first.
	byState := func(a, b groupKey) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(b.state, a.state), compareFindings(a.findingKey, b.findingKey))
	}
	for _, f := range slices.SortedFunc(maps.Keys(groups), byState) {
		group := groups[f]
		list := &r.Findings
		if f.waiverReason != "" {
			list = &r.Waived
		} else if f.state == Fixed {
			list = &r.Fixed
		}
		*list = append(*list, Finding{
			Waiver: f.waiverReason, Final: f.Final, State: f.state,
			Rule: f.Rule, Severity: f.Severity, File: f.File, Line: f.Line, Revision: f.Revision,
			Message: f.Message, Remedy: f.Remedy, Values: sortedNames(group.values), excerpt: f.Excerpt,
			Applications: sortedNames(group.applications), Clusters: sortedNames(group.clusters), Objects: sortedNames(group.objects),
		})
	}
	return r
}

// compareFindings sorts errors before warnings.
func compareFindings(a, b findingKey) int {
	return cmp.Or(
		cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Message, b.Message), cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Remedy, b.Remedy), cmp.Compare(a.Excerpt, b.Excerpt),
		cmp.Compare(a.waiverReason, b.waiverReason),
	)
}

func sortedNames(set map[string]bool) []string {
	sorted := slices.AppendSeq([]string{}, maps.Keys(set)) // It is never nil, so that the JSON has [] and not null.
	slices.Sort(sorted)
	return slices.DeleteFunc(sorted, func(name string) bool { return name == "" })
}
