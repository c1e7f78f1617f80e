package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/task"
)

// findRandomFields returns a finding for each field that differs between renders, and adds the field to result.
func findRandomFields(result *task.Result, unstable []helm.Unstable) (findings []finding.Finding) {
	var reported []string
	keptBySealing := sealingKeeper(*result)
	// If several calls affect a field, the finding names the one in the object's own template.
	slices.SortStableFunc(unstable, func(a, b helm.Unstable) int { return cmp.Compare(templateDistance(a), templateDistance(b)) })
	for _, u := range unstable {
		if slices.ContainsFunc(result.Omitted, func(o manifest.Object) bool { return u.Field.In(o.Document) }) {
			continue
		}
		if u.Field.Call = (volatile.Call{Function: u.Site.Function, File: u.Site.File, Line: u.Site.Line, Offset: u.Site.Offset}); !u.Sorted {
			result.RandomFields = append(result.RandomFields, u.Field)
		}
		if key := u.Field.Label() + " " + u.Field.PathString(); !slices.Contains(reported, key) && !keptBySealing(u.Field) {
			f := randomFieldFinding(u)
			if result.Sealing != nil && changesEntries(u.Field) {
				f.Final, f.Remedy = true, "A sealed Secret needs a fixed name and fixed keys, so set them in a values file."
			}
			reported, findings = append(reported, key), append(findings, f)
		}
	}
	return findings
}

// sealingKeeper returns a test for the fields that keep their published values without a waiver.
func sealingKeeper(result task.Result) func(volatile.Field) bool {
	switch {
	case result.Sealing == nil:
		return func(volatile.Field) bool { return false }
	case result.Decryption == nil:
		return seal.Keeper(result.Objects, nil)
	}
	return seal.Keeper(result.Objects, result.Decryption.Checksums)
}

// changesEntries reports whether a random field decides which entries a Secret has, or under which name.
func changesEntries(f volatile.Field) bool {
	return f.Kind == "Secret" && slices.Contains([]string{"", "data", "stringData", "metadata.name", "metadata.namespace"}, f.PathString())
}

// templateDistance is 0 for a call in the object's own template, 2 for one that is written nowhere, and 1 for any other.
func templateDistance(u helm.Unstable) int {
	switch {
	case u.Site.IsAssembled:
		return 2
	case u.Site.File == u.Field.Template:
		return 0
	}
	return 1
}

func randomFieldFinding(u helm.Unstable) finding.Finding {
	what := cmp.Or(u.Field.PathString(), "whether the object exists")
	if u.Field.Kind == "" {
		what = "whether the chart renders"
	} else if u.Field.Template != u.Site.File || u.Site.IsAssembled {
		what = fmt.Sprintf("%s in %s", what, u.Field.Template)
	}
	f := finding.Errorf("nondeterministic", "%s differs between renders", what).At(cmp.Or(u.Site.File, u.Field.Template), u.Site.Line).
		Fix("Set the value in a values file, or add a waiver to keep the published value.")
	if u.Site.Function == "keys" || u.Site.Function == "values" {
		f.Remedy = "Pipe it through sortAlpha, or range over the map itself."
	}
	if u.Site.IsAssembled {
		// Users' waivers match this finding by the object's template, and by a message that names no function.
		f.Remedy = fmt.Sprintf("The text that tpl runs at %s:%d calls %s. %s", u.Site.File, u.Site.Line, u.Site.Function, f.Remedy)
		if u.Field.Template != "" && u.Field.Template != u.Site.File {
			f.File, f.Line = u.Field.Template, 0
		}
	} else if u.Site.Function != "" {
		f.Message += ", because of " + u.Site.Function
	}
	if u.Field.Kind != "" {
		f.Object = u.Field.Label()
	}
	return f
}
