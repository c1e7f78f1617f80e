package postrender

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/waiver"
)

// guard finds the secrets that out would write to git, other than the data of its Secrets.
func (s Stage) guard(_ Input, out Output) {
	if exposed := exposedVariables(out.Objects, s.Sensitive); len(exposed) > 0 {
		// Without a digest, no task caches anything that was made from the value.
		out.Record.Digest, out.Record.SensitiveFindings = "", append(out.Record.SensitiveFindings, exposed...)
	}
}

func secretFinding(object manifest.Object) finding.Finding {
	return finding.Errorf(waiver.RuleSecret, "the Secret has data, which would be written to git").At(object.File, 0).About(object.Label()).
		Fix("Have the chart use an existing Secret, or add a waiver: with omit = true to keep it off the branch, or without if it holds nothing secret.")
}

// exposedVariables finds the objects that hold the value of a sensitive variable. Secrets have their own rule.
func exposedVariables(objects []manifest.Object, sensitive map[string]string) (findings []finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(sensitive)) {
		value := redact.NewValues(sensitive[name])
		for _, object := range objects {
			if value.In(object.JSON) && !secret.HasData(object.Document) {
				findings = append(findings, finding.Errorf("sensitive-value", "the object holds the value of the sensitive variable %s, which would be written to git", name).
					At(object.File, 0).About(value.Hide(object.Label())).Fix("Have the object refer to a Secret that the cluster has, or add a waiver if the branch may hold the value."))
			}
		}
	}
	return findings
}
