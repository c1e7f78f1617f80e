package record

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Outcome is how a run ended.
type Outcome struct {
	Failed bool `json:"failed"`
	// Applications counts those that weren't held or removed. Digest covers their names and inputs.
	Applications int    `json:"applications"`
	Digest       string `json:"digest"`
	// Findings has every error, and the first warnings.
	Findings []Finding `json:"findings"`
}

// Finding is one cause, as in the report.
type Finding struct {
	Rule         string           `json:"rule"`
	Severity     finding.Severity `json:"severity"`
	Message      string           `json:"message"`
	File         string           `json:"file,omitempty"`
	Line         int              `json:"line,omitempty"`
	Applications []string         `json:"applications,omitempty"`
	Clusters     []string         `json:"clusters,omitempty"`
}

// OutcomeOf sums up a report.
func OutcomeOf(r *report.Report) Outcome {
	const mostWarnings, mostNames = 50, 10
	o, digest := Outcome{Failed: r.Failed(), Findings: []Finding{}}, sha256.New()
	for _, a := range r.Applications {
		if a.Status == task.Rendered || a.Status == task.Reused {
			o.Applications++
			fmt.Fprintf(digest, "%q %q %s\n", a.Cluster, a.Name, a.InputDigest)
		}
	}
	o.Digest = fmt.Sprintf("%x", digest.Sum(nil))
	warnings := 0
	for _, f := range r.Findings {
		if f.Severity != finding.Error {
			f.Applications, f.Clusters = f.Applications[:min(len(f.Applications), mostNames)], f.Clusters[:min(len(f.Clusters), mostNames)]
			if warnings++; warnings > mostWarnings {
				break
			}
		}
		o.Findings = append(o.Findings, Finding{f.Rule, f.Severity, f.Message, f.File, f.Line, f.Applications, f.Clusters})
	}
	return o
}

func (f Finding) String() string {
	line, _, _ := strings.Cut(f.Message, "\n")
	text := fmt.Sprintf("[%s] %s", f.Rule, finding.Finding{File: f.File, Line: f.Line, Message: line}.Error())
	if len(f.Applications) > 0 {
		text += " (" + some(f.Applications) + ")"
	}
	return text
}

func (f Finding) equals(other Finding) bool {
	return f.Rule == other.Rule && f.Message == other.Message && f.File == other.File && f.Line == other.Line &&
		slices.Equal(f.Applications, other.Applications) && slices.Equal(f.Clusters, other.Clusters)
}

func (o Outcome) errors() []Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f Finding) bool { return f.Severity != finding.Error })
}

// isOfPublishing reports whether a rerun may well not meet it.
func (f Finding) isOfPublishing() bool { return strings.HasPrefix(f.Rule, "publish-") }

// mayHide reports whether f could have stopped a run, a cluster or an Application before other was met.
func (f Finding) mayHide(other Finding) bool {
	covers := func(own, others []string) bool {
		return len(own) == 0 || slices.ContainsFunc(others, func(name string) bool { return slices.Contains(own, name) })
	}
	return covers(f.Clusters, other.Clusters) && covers(f.Applications, other.Applications)
}

var globSyntax = regexp.MustCompile(`[\\*?\[]`)

// Selections are what to rerun, each wider than the last: the Applications that failed, and then
// their whole clusters, since a check may depend on an Application's neighbours.
func (r *Record) Selections() []Selection {
	failures := slices.DeleteFunc(r.Outcome.errors(), Finding.isOfPublishing)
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

// Verdict is how a rerun stands to a record.
type Verdict struct {
	// Repeated, Gone and New sort the errors. OfPublishing are recorded ones that no rerun meets,
	// and Unmet those that a new error may be hiding.
	Repeated, Gone, New, OfPublishing, Unmet []Finding
	// OtherInputs is whether neither run failed, and yet they rendered from different inputs.
	OtherInputs bool
}

// Compare judges a rerun.
func (r *Record) Compare(rerun *Record) (v Verdict) {
	before, now := r.Outcome.errors(), rerun.Outcome.errors()
	v.New = slices.DeleteFunc(slices.Clone(now), func(f Finding) bool { return slices.ContainsFunc(before, f.equals) })
	for _, f := range before {
		switch {
		case slices.ContainsFunc(now, f.equals):
			v.Repeated = append(v.Repeated, f)
		case f.isOfPublishing():
			v.OfPublishing = append(v.OfPublishing, f)
		case slices.ContainsFunc(v.New, func(other Finding) bool { return other.mayHide(f) }):
			v.Unmet = append(v.Unmet, f)
		default:
			v.Gone = append(v.Gone, f)
		}
	}
	// The build is among an Application's inputs.
	v.OtherInputs = !r.Outcome.Failed && !rerun.Outcome.Failed &&
		(r.Outcome.Applications != rerun.Outcome.Applications || r.Sluice == rerun.Sluice && r.Outcome.Digest != rerun.Outcome.Digest)
	return v
}

// IsSame reports whether the rerun ended as the record did, as far as it could.
func (v Verdict) IsSame() bool { return len(v.Gone)+len(v.New) == 0 && !v.OtherInputs }
