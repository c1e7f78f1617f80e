package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/task"
)

// guardDeterminism finds the fields that differ between renders, and notes them in item.
func guardDeterminism(item *task.Result, unstable []helm.Unstable) (findings []finding.Finding) {
	var named []string
	// Of the calls behind one field, that in the object's own template is the one to name.
	slices.SortStableFunc(unstable, func(a, b helm.Unstable) int { return cmp.Compare(distance(a), distance(b)) })
	for _, u := range unstable {
		if slices.ContainsFunc(item.Omitted, func(o manifest.Object) bool { return u.Field.In(o.Document) }) {
			continue
		}
		if !u.Settled {
			item.RandomFields = append(item.RandomFields, u.Field)
		}
		if key := u.Field.Label() + " " + u.Field.Place(); !slices.Contains(named, key) {
			named, findings = append(named, key), append(findings, describeUnstable(u))
		}
	}
	return findings
}

func distance(u helm.Unstable) int {
	if u.Site.File == u.Field.Template {
		return 0
	}
	return 1
}

func describeUnstable(u helm.Unstable) finding.Finding {
	what := cmp.Or(u.Field.Place(), "whether the object exists")
	if u.Field.Kind == "" {
		what = "whether the chart renders"
	} else if u.Field.Template != u.Site.File {
		what = fmt.Sprintf("%s in %s", what, u.Field.Template)
	}
	f := finding.Errorf("nondeterministic", "%s differs between renders", what).At(cmp.Or(u.Site.File, u.Field.Template), u.Site.Line).
		Fix("Give the value in a layer, or add a waiver, which keeps the published value.")
	if u.Site.Function != "" {
		f.Message += ", because of " + u.Site.Function
	}
	if u.Site.Function == "keys" || u.Site.Function == "values" {
		f.Remedy = "Pipe it through sortAlpha, or range over the map itself."
	}
	if u.Field.Kind != "" {
		f.Object = u.Field.Label()
	}
	return f
}
