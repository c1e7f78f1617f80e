package record

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Outcome is how a run ended.
type Outcome struct {
	Failed bool `json:"failed"`
	// Applications counts the Applications that weren't held or removed. Digest covers their names and input digests.
	// It is empty if the record leaves out a secret.
	Applications int    `json:"applications"`
	Digest       string `json:"digest"`
	// Findings has every error, and the first warnings, apart from those that a diff's baseline has too.
	Findings []Finding `json:"findings"`
	// Baseline describes that commit, and Existing has the errors that it has too. They didn't fail the run.
	Baseline string    `json:"baseline,omitempty"`
	Existing []Finding `json:"existing,omitempty"`
}

// Finding is the stored form of a report.Finding.
type Finding struct {
	Rule         string           `json:"rule"`
	Severity     finding.Severity `json:"severity"`
	Message      string           `json:"message"`
	File         string           `json:"file,omitempty"`
	Line         int              `json:"line,omitempty"`
	Applications []string         `json:"applications,omitempty"`
	Clusters     []string         `json:"clusters,omitempty"`
	// Objects are kept only for the errors of a run with a baseline, where they tell a new error from an existing one.
	Objects []string `json:"objects,omitempty"`
}

// OutcomeOf summarizes a report.
func OutcomeOf(r *report.Report) Outcome {
	const maxWarnings, maxNames = 50, 10
	o, digest := Outcome{Failed: r.Failed(), Findings: []Finding{}, Baseline: r.Baseline}, sha256.New()
	for _, a := range r.Applications {
		if a.Status == task.Rendered || a.Status == task.Reused {
			o.Applications++
			fmt.Fprintf(digest, "%q %q %s\n", a.Cluster, a.Name, a.InputDigest)
		}
	}
	o.Digest = fmt.Sprintf("%x", digest.Sum(nil))
	warnings := 0
	for _, f := range r.Findings {
		stored := Finding{Rule: f.Rule, Severity: f.Severity, Message: f.Message, File: f.File, Line: f.Line, Applications: f.Applications, Clusters: f.Clusters}
		if f.Severity == finding.Error && f.State != "" {
			stored.Objects = f.Objects
		}
		switch {
		case f.Severity == finding.Error && f.State == report.Existing:
			o.Existing = append(o.Existing, stored)
		case f.Severity == finding.Error:
			o.Findings = append(o.Findings, stored)
		case f.State != report.Existing && warnings < maxWarnings:
			stored.Applications, stored.Clusters = f.Applications[:min(len(f.Applications), maxNames)], f.Clusters[:min(len(f.Clusters), maxNames)]
			o.Findings, warnings = append(o.Findings, stored), warnings+1
		}
	}
	return o
}

// IsExisting reports whether an error of a rerun is one that the recorded run's baseline had too.
func (o Outcome) IsExisting(id application.ID, f finding.Finding) bool {
	has := func(names []string, name string) bool {
		return name == "" && len(names) == 0 || slices.Contains(names, name)
	}
	isIt := func(stored Finding) bool {
		return stored.Rule == f.Rule && stored.File == f.File && has(stored.Applications, id.Name) && has(stored.Clusters, id.Cluster) &&
			has(stored.Objects, f.Object) && report.WithoutLineNumbers(stored.Message) == report.WithoutLineNumbers(f.Message)
	}
	return slices.ContainsFunc(o.Existing, isIt) &&
		!slices.ContainsFunc(o.Findings, func(stored Finding) bool { return stored.Line == f.Line && isIt(stored) })
}

func (f Finding) String() string {
	line, _, _ := strings.Cut(f.Message, "\n")
	text := fmt.Sprintf("[%s] %s", f.Rule, finding.Finding{File: f.File, Line: f.Line, Message: line}.Error())
	if len(f.Applications) > 0 {
		text += " (" + words.ShortList(f.Applications, 3) + ")"
	}
	return text
}

func (f Finding) equalsButForMessage(other Finding) bool {
	return f.Rule == other.Rule && f.File == other.File && f.Line == other.Line &&
		slices.Equal(f.Applications, other.Applications) && slices.Equal(f.Clusters, other.Clusters)
}

func (o Outcome) errors() []Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f Finding) bool { return f.Severity != finding.Error })
}

// isFromPublish reports whether f comes from publishing or from the plan. Those depend on the rendered branch, which a rerun never reads.
func (f Finding) isFromPublish() bool { return plan.HasRule(f.Rule) }

// FailedOnlyInPublish reports whether there are errors, and a rerun could repeat none of them.
func (o Outcome) FailedOnlyInPublish() bool {
	errors := o.errors()
	return len(errors) > 0 && len(slices.DeleteFunc(errors, Finding.isFromPublish)) == 0
}

// mayHide reports whether f could have stopped the run, a cluster or an Application before other was detected.
func (f Finding) mayHide(other Finding) bool {
	covers := func(own, others []string) bool {
		return len(own) == 0 || slices.ContainsFunc(others, func(name string) bool { return slices.Contains(own, name) })
	}
	return covers(f.Clusters, other.Clusters) && covers(f.Applications, other.Applications)
}

var globSyntax = regexp.MustCompile(`[\\*?\[]`)

// Selections returns the filters to rerun with, narrowest first: the Applications that failed, and then
// their whole clusters, because a check may depend on other Applications in the cluster.
func (r *Record) Selections() []Selection {
	failures := slices.DeleteFunc(r.Outcome.errors(), Finding.isFromPublish)
	if len(failures) == 0 || slices.ContainsFunc(failures, func(f Finding) bool { return len(f.Clusters) == 0 }) {
		return []Selection{r.Selection}
	}
	var narrow Selection
	for _, f := range failures {
		narrow.Clusters, narrow.Applications = append(narrow.Clusters, f.Clusters...), append(narrow.Applications, f.Applications...)
	}
	narrow.Clusters, narrow.Applications = asGlobs(narrow.Clusters), asGlobs(narrow.Applications)
	wide := Selection{Clusters: narrow.Clusters, Applications: r.Selection.Applications}
	if slices.ContainsFunc(failures, func(f Finding) bool { return len(f.Applications) == 0 }) {
		return []Selection{wide}
	}
	return []Selection{narrow, wide}
}

func asGlobs(names []string) []string {
	for i, name := range names {
		names[i] = globSyntax.ReplaceAllString(name, `\$0`)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Comparison is the difference between a rerun's errors and the recorded ones.
type Comparison struct {
	// Repeated errors are in both runs, Gone only in the record, and New only in the rerun. Two kinds of missing error
	// don't count as Gone: FromPublish, because a rerun never plans or publishes, and MaybeHidden, which a new error may be hiding.
	Repeated, Gone, New, FromPublish, MaybeHidden []Finding
	// InputsDiffer is true if both runs passed, but rendered from different inputs.
	InputsDiffer bool
}

// Compare compares a rerun with the record.
func (r *Record) Compare(rerun *Record) (c Comparison) {
	before, now := r.Outcome.errors(), rerun.Outcome.errors()
	isIn := func(findings []Finding, f Finding) bool {
		// Another version of Sluice may word the same error differently.
		return slices.ContainsFunc(findings, func(other Finding) bool {
			return f.equalsButForMessage(other) && (f.Message == other.Message || r.Sluice != rerun.Sluice)
		})
	}
	c.New = slices.DeleteFunc(slices.Clone(now), func(f Finding) bool { return isIn(before, f) })
	for _, f := range before {
		switch {
		case isIn(now, f):
			c.Repeated = append(c.Repeated, f)
		case f.isFromPublish():
			c.FromPublish = append(c.FromPublish, f)
		case slices.ContainsFunc(c.New, func(other Finding) bool { return other.mayHide(f) }):
			c.MaybeHidden = append(c.MaybeHidden, f)
		default:
			c.Gone = append(c.Gone, f)
		}
	}
	// Input digests include the Sluice build, so they are compared only if the builds are the same.
	c.InputsDiffer = !r.Outcome.Failed && !rerun.Outcome.Failed &&
		(r.Outcome.Applications != rerun.Outcome.Applications || r.Sluice == rerun.Sluice && r.Outcome.Digest != "" && r.Outcome.Digest != rerun.Outcome.Digest)
	return c
}

// IsSame reports whether the rerun ended like the recorded run, apart from publishing.
func (c Comparison) IsSame() bool { return len(c.Gone)+len(c.New) == 0 && !c.InputsDiffer }
