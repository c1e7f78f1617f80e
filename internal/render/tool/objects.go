package tool

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// RuleOutput is the rule for an answer that can't be used.
const RuleOutput = "exec-output"

// RuleEmpty is the rule for an answer that would remove everything.
const RuleEmpty = "exec-empty"

// Answers returns what a tool answered: its stdout, or with outputs their files, in order of name.
func (r *Runner) Answers(result Result, outputs []string) ([][]byte, error) {
	if len(outputs) == 0 {
		return [][]byte{result.Stdout}, nil
	}
	names := slices.Sorted(maps.Keys(result.Files))
	for _, output := range outputs {
		if !slices.ContainsFunc(names, func(name string) bool { return output == "." || strings.HasPrefix(name+"/", output+"/") }) {
			return nil, r.Problem(RuleOutput, "wrote nothing to its output %s%s", output, result.Ending()).Fix("Correct outputs, or the command.")
		}
	}
	var answers [][]byte
	for _, name := range names {
		answers = append(answers, result.Files[name])
	}
	return answers, nil
}

// Objects reads answers as manifests that came from file. The error is a finding.
func (r *Runner) Objects(file string, answers ...[]byte) (objects []manifest.Object, err error) {
	for _, answer := range answers {
		documents, err := manifest.ParseOutput(answer)
		if err != nil {
			_, cause := yamlfile.Cause(err)
			return nil, r.Problem(RuleOutput, "gave something other than YAML or JSON objects: %s", r.Secrets.Hide(cause)).
				Fix("Have it print only manifests to stdout, and all else to stderr.")
		}
		for _, document := range documents {
			objects = append(objects, manifest.Object{Document: document, File: file})
		}
	}
	return objects, nil
}

// Leaks finds the objects that hold one of the tool's secrets.
func (r *Runner) Leaks(objects []manifest.Object) (findings []finding.Finding) {
	for _, object := range objects {
		if r.Secrets.In(object.JSON) {
			findings = append(findings, r.Problem(RuleSecret, "put the value of one of its secrets in an object").About(r.Secrets.Hide(object.Label())).
				Fix("Have the object refer to a Secret that the cluster has, or add a waiver if the value is not secret."))
		}
	}
	return findings
}

// Empty is the finding for an answer with no objects.
func (t *Tool) Empty() finding.Finding {
	return t.Problem(RuleEmpty, "gave no objects, which would remove all of the Application's").Fix("If that can be meant, set allow_empty = true.")
}
