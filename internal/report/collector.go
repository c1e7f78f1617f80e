package report

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/task"
)

// Ledger records a run as it goes. It is safe for concurrent use.
type Ledger struct {
	// Waivers, if set before anything is added, lift findings.
	Waivers waiver.Set
	// Lenient lets an Application go on past errors that could be waived, so that later tasks are heard too.
	Lenient bool
	// Secrets are hidden in all that it reports.
	Secrets redact.Values
	// Overlooked are rules whose errors let an Application go on in that way. It still counts as held.
	Overlooked []string

	mu           sync.Mutex
	applications map[application.ID]*Application
	settled      map[application.ID]task.Status
	causes       map[cause]*hits
	tasks        []Task
}

// cause is a finding less its Object, with the reason of the waiver that lifted it, if one did.
type cause struct {
	finding.Finding
	waiver string
}

type hits struct {
	applications, clusters, objects map[string]bool
}

// NewLedger returns an empty Ledger.
func NewLedger() *Ledger {
	return &Ledger{
		applications: map[application.ID]*Application{},
		settled:      map[application.ID]task.Status{},
		causes:       map[cause]*hits{},
	}
}

// Add records findings, and reports whether an error among them stands.
func (l *Ledger) Add(id application.ID, findings ...finding.Finding) (failed bool) {
	for _, f := range findings {
		if w := l.Waivers.Covering(id, f); w != nil {
			l.add(id, f, w.Reason)
			continue
		}
		l.add(id, f, "")
		if f.Severity == finding.Error && id.Name != "" && slices.Contains(l.Overlooked, f.Rule) {
			l.SetStatus(id, task.Held)
			continue
		}
		failed = failed || f.Severity == finding.Error && (f.Final || !l.Lenient)
	}
	return failed
}

// AddFailure records why a task, or the run as a whole, failed.
func (l *Ledger) AddFailure(f finding.Finding) {
	f.Final = true
	l.add(application.ID{}, f, "")
}

func (l *Ledger) add(id application.ID, f finding.Finding, waiver string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := cause{f.About(""), waiver}
	h := l.causes[key]
	if h == nil {
		h = &hits{map[string]bool{}, map[string]bool{}, map[string]bool{}}
		l.causes[key] = h
	}
	h.applications[id.Name], h.clusters[id.Cluster], h.objects[f.Object] = true, true, true
}

// Observe notes an Item that a task emitted. An Application is held until
// something renders it, and for good once any task holds it.
func (l *Ledger) Observe(item task.Result, product task.OutputType) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.application(item.App.ID())
	a.Element, a.Revision, a.Commit = item.App.Element, item.App.Cluster.Revision, item.App.Cluster.Commit
	if product == task.Manifests {
		a.Objects, a.InputDigest, a.Reason = item.Count(), item.InputDigest, item.Reason
	}
	switch {
	case item.Held:
		a.Status = task.Held
	case product != task.Manifests || a.Status == task.Held || a.Status == task.Rendered:
	case item.IsReused():
		a.Status = task.Reused
	default:
		a.Status = task.Rendered
	}
}

// SetStatus sets an Application's status. Where several tasks do, held wins.
func (l *Ledger) SetStatus(id application.ID, status task.Status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.application(id)
	if l.settled[id] != task.Held {
		l.settled[id] = status
	}
}

func (l *Ledger) application(id application.ID) *Application {
	if l.applications[id] == nil {
		l.applications[id] = &Application{Name: id.Name, Cluster: id.Cluster}
	}
	return l.applications[id]
}

// Unrendered is the Report's Held, less those that were only Overlooked.
func (l *Ledger) Unrendered() []application.ID {
	held := l.Report().Held()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(held, func(id application.ID) bool {
		a := l.applications[id]
		return a != nil && (a.Status == task.Rendered || a.Status == task.Reused)
	})
}

// AddTask records how a task ended.
func (l *Ledger) AddTask(outcome Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	outcome.Summary = l.clean(outcome.Summary)
	l.tasks = append(l.tasks, outcome)
}

// Report returns all that was recorded, in an order that doesn't depend on scheduling.
func (l *Ledger) Report() *Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &Report{Version: 1, Applications: []Application{}, Findings: []Finding{}, Waived: []Finding{}, Tasks: append([]Task{}, l.tasks...)}
	for _, id := range slices.SortedFunc(maps.Keys(l.applications), application.ID.Compare) {
		a := *l.applications[id]
		a.Status = cmp.Or(l.settled[id], a.Status, task.Held)
		r.Applications = append(r.Applications, a)
	}
	for _, f := range slices.SortedFunc(maps.Keys(l.causes), compareFindings) {
		h := l.causes[f]
		list := &r.Findings
		if f.waiver != "" {
			list = &r.Waived
		}
		*list = append(*list, Finding{
			Waiver: f.waiver, Final: f.Final,
			Rule: f.Rule, Severity: f.Severity, File: f.File, Line: f.Line, Revision: f.Revision,
			Message: l.clean(f.Message), Remedy: l.clean(f.Remedy), excerpt: l.clean(f.Excerpt),
			Applications: names(h.applications), Clusters: names(h.clusters), Objects: names(h.objects),
		})
	}
	return r
}

// Errors come before warnings.
func compareFindings(a, b cause) int {
	return cmp.Or(
		cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Message, b.Message), cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Remedy, b.Remedy), cmp.Compare(a.Excerpt, b.Excerpt),
		cmp.Compare(a.waiver, b.waiver),
	)
}

func names(set map[string]bool) []string {
	sorted := []string{}
	for name := range set {
		if name != "" {
			sorted = append(sorted, name)
		}
	}
	slices.Sort(sorted)
	return sorted
}

func (l *Ledger) clean(text string) string { return redact.URLs(l.Secrets.Hide(text)) }
