package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/task"
)

// This file compares a run's findings with those of its baseline: the commit that the change under review starts from.

// State says how a finding compares with the baseline. It is empty if there was no comparison, and the finding then counts as a new one does.
type State string

// The states, as the report spells them.
const (
	New      State = "new"
	Existing State = "existing"
	Fixed    State = "fixed"
)

// occurrence is one finding in one Application.
type occurrence struct {
	id application.ID
	findingKey
}

// comparison is the outcome of matching a run with its baseline.
type comparison struct {
	baseline string
	existing map[occurrence]bool
	fixed    []occurrence
}

func (c *comparison) stateOf(o occurrence) State {
	switch {
	case c == nil || o.waiverReason != "":
		return ""
	case c.existing[o]:
		return Existing
	}
	return New
}

// aboutTheRun are the rules whose findings say that this run could not see or check something. The baseline's having them too excuses nothing.
var aboutTheRun = []string{
	trust.RuleCommand, trust.RuleAccess, "task-timeout", "filter-empty", "source-uncommitted", "diff-baseline", "diff-unpublished", "publish-behind", "publish-remote",
	"sops-unread",
}

// unavailable are the rules whose errors say that a server or a program failed. It may work for the run after the merge,
// which then publishes what this one never saw.
var unavailable = []string{
	"chart-download", "repository-unreachable", "repository-offline", "repository-clone", "revision-unreachable", "source-lfs", "lookup-failed",
	"schema-unreadable", "schema-check-failed", "exec-failed", "worker-died", "task-memory",
}

// Edits describes the change under review, for CompareWith.
type Edits struct {
	// MayAffect reports whether it may alter an Application or a cluster, or an Application that their failure hides.
	MayAffect func(application.ID) bool
	// Moved maps the old name of each file that it only moves to the new one.
	Moved map[string]string
}

// canExist reports whether the baseline may excuse the finding.
func (o occurrence) canExist() bool {
	// An error of the whole plan stops it before it has looked at any Application.
	stopsPlan := o.Severity == finding.Error && o.id == (application.ID{}) && plan.HasRule(o.Rule)
	return !o.isFailure && !o.RuntimeFailure && !stopsPlan && !slices.Contains(aboutTheRun, o.Rule)
}

// occurrences returns what was recorded, in an order that doesn't depend on scheduling.
func (c *Collector) occurrences(keep func(occurrence) bool) (all []occurrence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, ids := range c.findings {
		for id := range ids {
			if o := (occurrence{id, key}); keep(o) {
				all = append(all, o)
			}
		}
	}
	slices.SortFunc(all, func(a, b occurrence) int {
		return cmp.Or(a.id.Compare(b.id), compareFindings(a.findingKey, b.findingKey), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Value, b.Value))
	})
	return all
}

func (o occurrence) isComparable() bool { return o.waiverReason == "" && o.canExist() }

// MayHaveExisting reports whether any finding is of a kind that a baseline can excuse.
func (c *Collector) MayHaveExisting() bool { return len(c.occurrences(occurrence.isComparable)) > 0 }

var lineNumbers = regexp.MustCompile(`(\.(?:ya?ml|json|tpl|txt|jsonnet|libsonnet|rego|hcl):|\blines? )\d+(?:[:-]\d+| and \d+|,? column \d+)*`)

// WithoutLineNumbers returns a message without the positions that it quotes, which change when a line is added above them.
func WithoutLineNumbers(message string) string { return lineNumbers.ReplaceAllString(message, "$1") }

// identity is what makes two findings the same. The message names the field.
type identity struct {
	id                                 application.ID
	rule, message, object, value, file string
	severity                           finding.Severity
	line                               int
}

func (o occurrence) cause() identity {
	message := WithoutLineNumbers(o.Message)
	if o.File != "" {
		message = strings.ReplaceAll(message, o.File, "")
	}
	return identity{id: o.id, rule: o.Rule, severity: o.Severity, message: message, object: o.Object}
}

func (o occurrence) exactly() identity {
	return identity{id: o.id, rule: o.Rule, severity: o.Severity, message: o.Message, object: o.Object, value: o.Value, file: o.File, line: o.Line}
}

// wherever lets a finding move to another line, and one about an object to another file.
func (o occurrence) wherever() identity {
	key := o.cause()
	if key.value = o.Value; o.Object == "" {
		key.file = o.File
	}
	return key
}

// match pairs each finding with at most one of the other side, so that a second copy of an old mistake is new.
// It returns what is left on each side.
func match(now, before []occurrence) (added, gone []occurrence) {
	for _, key := range []func(occurrence) identity{occurrence.exactly, occurrence.wherever} {
		now, before = without(now, before, key), without(before, now, key)
	}
	return now, before
}

// without returns all, less one item for each of others that has its key.
func without(all, others []occurrence, key func(occurrence) identity) (left []occurrence) {
	counts := map[identity]int{}
	for _, o := range others {
		counts[key(o)]++
	}
	for _, o := range all {
		if k := key(o); counts[k] > 0 {
			counts[k]--
		} else {
			left = append(left, o)
		}
	}
	return left
}

// CompareWith makes the Report say which findings are new, existing and fixed. baseline collected a run of the commit that name describes.
// It returns the rules of the errors that count as new although the baseline has them, because they may leave the change unchecked.
func (c *Collector) CompareWith(baseline *Collector, name string, edits Edits) (uncheckedRules []string) {
	now, before := c.occurrences(occurrence.isComparable), baseline.occurrences(occurrence.isComparable)
	for i, o := range before {
		if moved, isMoved := edits.Moved[o.File]; isMoved {
			before[i].File, before[i].Message = moved, strings.ReplaceAll(o.Message, o.File, moved)
		}
	}
	added, gone := match(now, before)
	made := &comparison{baseline: name, existing: map[occurrence]bool{}}
	for _, o := range now {
		made.existing[o] = true
	}
	for _, o := range added {
		delete(made.existing, o)
	}
	for o := range made.existing {
		if o.Severity == finding.Error && slices.Contains(unavailable, o.Rule) && edits.MayAffect(o.id) {
			delete(made.existing, o)
			uncheckedRules = append(uncheckedRules, o.Rule)
		}
	}
	// A finding that now has a waiver, or another wrong value, is still there.
	others := c.occurrences(func(o occurrence) bool { return !made.existing[o] })
	gone = without(gone, others, occurrence.cause)

	c.mu.Lock()
	defer c.mu.Unlock()
	wasChecked := c.wasChecked(others)
	made.fixed = slices.DeleteFunc(gone, func(o occurrence) bool { return !wasChecked(o.id) })
	c.comparison = made
	return slices.Compact(slices.Sorted(slices.Values(uncheckedRules)))
}

// wasChecked returns a function that reports whether this run checked an Application or a cluster, or knows that it is gone.
// What an existing error hides was hidden at the baseline too, so only the others matter.
func (c *Collector) wasChecked(notExisting []occurrence) func(application.ID) bool {
	skipsChecks := slices.ContainsFunc(c.tasks, func(t Task) bool { return t.Status == Failed || t.Status == Skipped })
	mayHideOthers := false
	for _, o := range notExisting {
		isError := o.Severity == finding.Error && o.waiverReason == ""
		skipsChecks = skipsChecks || o.Rule == trust.RuleCommand || o.Rule == "policy-partial-cluster" || isError && !o.canExist()
		mayHideOthers = mayHideOthers || isError && !c.isRendered[o.id]
	}
	return func(id application.ID) bool {
		switch {
		case skipsChecks:
			return false
		case c.isRendered[id] || c.overrides[id] == task.Removed:
			return true
		}
		return c.applications[id] == nil && !mayHideOthers
	}
}

// MarkExisting is CompareWith for a run that repeats another, whose record says which findings were existing. They are passed masked.
func (c *Collector) MarkExisting(baseline string, isExisting func(application.ID, finding.Finding) bool) {
	made := &comparison{baseline: baseline, existing: map[occurrence]bool{}}
	for _, o := range c.occurrences(occurrence.isComparable) {
		made.existing[o] = isExisting(o.id, o.Masked(c.Secrets))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.comparison = made
}

// HeldByExistingErrors returns the held Applications and clusters that have an existing error: those that have no new one, and those that do.
func (c *Collector) HeldByExistingErrors() (only, withNew []application.ID) {
	has := map[State]map[application.ID]bool{New: {}, Existing: {}}
	for _, o := range c.occurrences(func(o occurrence) bool { return o.Severity == finding.Error }) {
		if state := c.comparison.stateOf(o); state != "" {
			has[state][o.id] = true
		}
	}
	for _, id := range c.Report().Held() {
		if has[Existing][id] && has[New][id] {
			withNew = append(withNew, id)
		} else if has[Existing][id] {
			only = append(only, id)
		}
	}
	return only, withNew
}

// NewFindings returns the findings that count: all but the existing ones.
func (r *Report) NewFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.State == Existing })
}

// ExistingFindings returns the findings that the baseline has too.
func (r *Report) ExistingFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.State != Existing })
}

// existingAndFixed counts the findings that the change leaves and mends.
// It has no text from the repository, and is empty if there are none.
func (r *Report) existingAndFixed() string {
	var sentences []string
	if counts := countBySeverity(r.ExistingFindings()); counts != nil {
		sentences = append(sentences, "Existing before this change: "+joinWithAnd(counts)+".")
	}
	if counts := countBySeverity(r.Fixed); counts != nil {
		sentences = append(sentences, "Fixed by this change: "+joinWithAnd(counts)+".")
	}
	return strings.Join(sentences, " ")
}

// BaselineSummary counts the existing and fixed findings, and names the baseline. It is empty if there are none.
func (r *Report) BaselineSummary() string {
	if counts := r.existingAndFixed(); counts != "" {
		return counts + " The baseline is " + r.Baseline + "."
	}
	return ""
}

func countBySeverity(findings []Finding) (counts []string) {
	numbers := map[finding.Severity]int{}
	for _, f := range findings {
		numbers[f.Severity]++
	}
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		if n := numbers[severity]; n > 0 {
			counts = append(counts, words.Count(n, string(severity)))
		}
	}
	return counts
}
