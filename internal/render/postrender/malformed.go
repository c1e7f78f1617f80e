package postrender

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// malformed finds documents that have no kind, and keys that are set twice.
func malformed(objects []manifest.Object, checking bool) (findings []finding.Finding) {
	for _, object := range objects {
		// Argo CD may ignore a whole file for one such document, and then prune all that was in it.
		if object.Kind == "" || object.APIVersion == "" {
			f := object.Locate(finding.Errorf("manifest-kind", "a rendered document lacks apiVersion or kind")).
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
			findings = append(findings, object.Locate(f).About(object.Label()).Fix("%s", remedy))
		}
	}
	return findings
}
