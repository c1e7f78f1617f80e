// Package postrender finds what no branch should hold, whatever made the objects and whichever checks a pipeline has.
package postrender

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/task"
)

// Secrets finds the Secrets that would put data in git, and moves those that a waiver omits to item.Omitted.
func Secrets(item *task.Item, waivers waiver.Set) (findings []finding.Finding) {
	var kept []manifest.Object
	for _, object := range item.Objects {
		if holdsSecretData(object.Document) {
			f := finding.Errorf(waiver.RuleSecret, "the Secret has data, which would be written to git").At(object.File, 0).About(object.Label()).
				Fix("Have the chart use an existing Secret, or add a waiver: with omit = true to keep it off the branch, or without if it holds nothing secret.")
			findings = append(findings, f)
			if waivers.Omits(item.App.ID(), f) {
				item.Omitted = append(item.Omitted, object)
				continue
			}
		}
		kept = append(kept, object)
	}
	item.Objects = kept
	return findings
}

func holdsSecretData(d *manifest.Document) bool {
	if d.Kind != "Secret" || d.Group() != "" {
		return false
	}
	var secret struct{ Data, StringData map[string]json.RawMessage }
	if json.Unmarshal(d.JSON, &secret) != nil {
		// Data of the wrong shape is data all the same.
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

// Variables finds the objects that hold the value of a sensitive variable. Secrets have their own rule.
func Variables(objects []manifest.Object, sensitive map[string]string) (findings []finding.Finding) {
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

// Omitted lists those of the Secrets that today's waivers keep off the branch.
func Omitted(item task.Item, secrets []finding.Finding, waivers waiver.Set) (labels []string) {
	for _, f := range secrets {
		if waivers.Omits(item.App.ID(), f) {
			labels = append(labels, f.Object)
		}
	}
	return labels
}

// Objects finds the documents that have no kind, and repeated keys.
func Objects(objects []manifest.Object, checking bool) (findings []finding.Finding) {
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
		for _, repeat := range object.Repeats {
			f := finding.Errorf("duplicate-key", "%s is set twice, to different values", repeat.Path)
			if repeat.Agree {
				f = finding.Warningf("duplicate-key", "%s is set twice, to the same value", repeat.Path)
			}
			findings = append(findings, f.At(object.File, 0).About(object.Label()).Fix("Remove one of the two. The later one wins."))
		}
	}
	return findings
}
