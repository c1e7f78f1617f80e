package tool

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// RuleOutput is the rule for output that Sluice can't use.
const RuleOutput = "exec-output"

// RuleEmpty is the rule for empty output, which would have Argo CD prune everything.
const RuleEmpty = "exec-empty"

// Outputs returns the content of a tool's output files, sorted by name, or its stdout if it has no outputs setting.
func (r *Runner) Outputs(result Result, outputs []string) ([][]byte, error) {
	if len(outputs) == 0 {
		return [][]byte{result.Stdout}, nil
	}
	names := slices.Sorted(maps.Keys(result.Files))
	for _, output := range outputs {
		if !slices.ContainsFunc(names, func(name string) bool { return output == "." || strings.HasPrefix(name+"/", output+"/") }) {
			return nil, r.Errorf(RuleOutput, "wrote nothing to its output %s%s", output, result.LogTail()).Fix("Correct outputs, or the command.")
		}
	}
	var contents [][]byte
	for _, name := range names {
		contents = append(contents, result.Files[name])
	}
	return contents, nil
}

// ParseObjects parses a tool's outputs as manifests, and records file as their origin. The error is a finding.
func (r *Runner) ParseObjects(file string, contents ...[]byte) (objects []manifest.Object, err error) {
	for _, content := range contents {
		documents, err := manifest.ParseOutput(content)
		if err != nil {
			_, cause := yamlfile.SplitError(err)
			return nil, r.Errorf(RuleOutput, "returned something other than YAML or JSON objects: %s", r.Secrets.Hide(cause)).
				Fix("Make it print only manifests to stdout, and everything else to stderr.")
		}
		for _, document := range documents {
			objects = append(objects, manifest.Object{Document: document, File: file})
		}
	}
	return objects, nil
}

// FindSecrets returns a finding for each object that contains one of the tool's secrets.
func (r *Runner) FindSecrets(objects []manifest.Object) (findings []finding.Finding) {
	for _, object := range objects {
		if r.Secrets.In(object.JSON) {
			findings = append(findings, r.Errorf(RuleSecret, "put the value of one of its secrets in an object").About(r.Secrets.Hide(object.Label())).
				Fix("Make the object refer to an existing Secret, or add a waiver if the value is not secret."))
		}
	}
	return findings
}

// NoObjectsError returns the finding for output that has no objects.
func (t *Tool) NoObjectsError() finding.Finding {
	return t.Errorf(RuleEmpty, "returned no objects, so Argo CD would prune all of the Application's objects").Fix("If that is intended, set allow_empty = true.")
}
