package postrender

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/waiver"
)

func secretFinding(object manifest.Object) finding.Finding {
	return finding.Errorf(waiver.RuleSecret, "the Secret has data, which would be written to git").At(object.File, 0).About(object.Label()).
		Fix("Have the chart use an existing Secret, or add a waiver: with omit = true to keep it off the branch, or without if it holds nothing secret.")
}

func holdsSecretData(d *manifest.Document) bool {
	if d.Kind != "Secret" || d.Group() != "" {
		return false
	}
	var secret struct{ Data, StringData map[string]json.RawMessage }
	if json.Unmarshal(d.JSON, &secret) != nil {
		// Data of the wrong type may still be secret.
		return true
	}
	for _, entries := range []map[string]json.RawMessage{secret.Data, secret.StringData} {
		for _, value := range entries {
			if text := string(value); text != `""` && text != "null" {
				return true
			}
		}
	}
	return false
}

// exposedVariables finds the objects that hold the value of a sensitive variable. Secrets have their own rule.
func exposedVariables(objects []manifest.Object, sensitive map[string]string) (findings []finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(sensitive)) {
		value := redact.NewValues(sensitive[name])
		for _, object := range objects {
			if value.In(object.JSON) && !holdsSecretData(object.Document) {
				findings = append(findings, finding.Errorf("sensitive-value", "the object holds the value of the sensitive variable %s, which would be written to git", name).
					At(object.File, 0).About(value.Hide(object.Label())).Fix("Have the object refer to a Secret that the cluster has, or add a waiver if the branch may hold the value."))
			}
		}
	}
	return findings
}

// malformed finds documents that have no kind, and keys that are set twice.
func malformed(objects []manifest.Object, checking bool) (findings []finding.Finding) {
	for _, object := range objects {
		// Argo CD may ignore a whole file for one such document, and then prune all that was in it.
		if object.Kind == "" || object.APIVersion == "" {
			f := finding.Errorf("manifest-kind", "a rendered document lacks apiVersion or kind").At(object.File, 0).
				Fix("Add both, or start the template's name with _ if it isn't a manifest.")
			if f.Final = checking; !checking {
				f.Severity = finding.Warning
			}
			findings = append(findings, f)
		}
		if !checking {
			continue
		}
		for _, repeat := range object.DuplicateKeys {
			f := finding.Errorf("duplicate-key", "%s is set twice, to different values", repeat.Path)
			if repeat.SameValue {
				f = finding.Warningf("duplicate-key", "%s is set twice, to the same value", repeat.Path)
			}
			findings = append(findings, f.At(object.File, 0).About(object.Label()).Fix("Remove one of the two. The later one wins."))
		}
	}
	return findings
}
