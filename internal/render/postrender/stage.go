// Package postrender is the stage that all objects pass after they are rendered or transformed, whichever checks the
// pipeline has. It finds what must never reach a branch, removes the Secrets that a waiver omits, and makes the cache record.
package postrender

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/reuse"
)

// Stage has the settings of one run. The render task and the exec task's transformers use the same one.
type Stage struct {
	Waivers waiver.Set
	// Sensitive maps each sensitive variable to its value, if it was given one.
	Sensitive map[string]string
	// Checking is false for commands such as `render`, which look for no mistakes.
	Checking bool
}

// Output is what the Stage makes of one Application's objects.
type Output struct {
	// Objects are to be published. Omitted are the Secrets that a waiver keeps off the branch.
	Objects, Omitted []manifest.Object
	// Record has the findings. The caller adds its own, and caches it.
	Record *reuse.Render
}

// Key returns the settings that change a record's findings. They belong in the digest that is passed to Apply.
// Only the names of sensitive variables are in it, because the digest is pushed with the branch.
func (s Stage) Key() []string {
	return append([]string{fmt.Sprint(s.Checking)}, slices.Sorted(maps.Keys(s.Sensitive))...)
}

// Apply processes an Application's objects. digest identifies the inputs that they were made from.
func (s Stage) Apply(id application.ID, objects []manifest.Object, digest string) Output {
	record := &reuse.Render{Digest: digest, Findings: malformed(objects, s.Checking)}
	if s.Checking {
		record.Findings = append(record.Findings, encrypted(objects)...)
	}
	out := Output{Record: record}
	for _, object := range objects {
		if holdsSecretData(object.Document) {
			f := secretFinding(object)
			if record.SensitiveFindings = append(record.SensitiveFindings, f); s.Waivers.Omits(id, f) {
				out.Omitted, record.Omitted = append(out.Omitted, object), append(record.Omitted, object.Label())
				continue
			}
		}
		out.Objects = append(out.Objects, object)
	}
	if exposed := exposedVariables(out.Objects, s.Sensitive); len(exposed) > 0 {
		// Without a digest, no task caches anything that was made from the value.
		record.Digest, record.SensitiveFindings = "", append(record.SensitiveFindings, exposed...)
	}
	record.Objects = reuse.Index(out.Objects)
	return out
}

// Cached looks for a record that Apply made earlier. It misses if today's waivers would omit other Secrets.
func (s Stage) Cached(cache *reuse.Cache, key reuse.RenderKey, digest string) (hit reuse.Hit, isHit bool) {
	if hit, isHit = cache.GetRender(key, digest); !isHit {
		return hit, false
	}
	var omitted []string
	for _, f := range hit.SensitiveFindings {
		if s.Waivers.Omits(key.App, f) {
			omitted = append(omitted, f.Object)
		}
	}
	return hit, slices.Equal(hit.Omitted, omitted)
}

// Findings returns those of a record's findings that this run reports.
func (s Stage) Findings(record *reuse.Render) []finding.Finding {
	if !s.Checking {
		return slices.Clone(record.Findings)
	}
	return slices.Concat(record.Findings, record.SensitiveFindings)
}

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
		remedy := "Remove one of the two. The later one wins."
		if slices.ContainsFunc(object.DuplicateKeys, func(repeat yamlfile.DuplicateKey) bool { return repeat.Path == "kind" }) &&
			slices.ContainsFunc(object.DuplicateKeys, func(repeat yamlfile.DuplicateKey) bool { return repeat.Path == "metadata" }) {
			remedy = "Two objects have run together, and the first is lost. Put a --- line between them."
		} else if !checking {
			continue
		}
		for _, repeat := range object.DuplicateKeys {
			f := finding.Errorf("duplicate-key", "%s is set twice, to different values", repeat.Path)
			if repeat.SameValue {
				f = finding.Warningf("duplicate-key", "%s is set twice, to the same value", repeat.Path)
			}
			findings = append(findings, f.At(object.File, 0).About(object.Label()).Fix("%s", remedy))
		}
	}
	return findings
}
