package appset

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// patch applies the set's templatePatch to an Application, and returns its new spec.
func (x *expansion) patch(app *typedApplication, spec any, p parameters) (any, error) {
	const at = "spec.templatePatch"
	text, err := x.engine.text(at, *x.set.Spec.TemplatePatch, p)
	if err != nil {
		return nil, err
	}
	var patch, fields object
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		err = json.Unmarshal([]byte(text), &patch)
	} else {
		err = unmarshalYAML(text, &patch)
	}
	if err != nil {
		return nil, finding.Errorf(ruleTemplate, "%s doesn't render to a YAML or JSON map: %v", at, err).Fix("Check the indentation of the text that its {{ }} actions produce.")
	}
	// Make a deep copy, because the merge modifies its input.
	if err := decode(at, object{"metadata": app.Metadata, "spec": spec}, &fields); err != nil {
		return nil, err
	}
	if fields, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(fields, patch, patchRules("")); err != nil {
		return nil, finding.Errorf(ruleTemplate, "%s can't be applied: %v", at, err).Fix("Set that field in the template or in the patch, but not in both.")
	}
	project := app.Spec.Project
	*app = typedApplication{}
	if err := decode(at, fields, app); err != nil {
		return nil, err
	}
	patched, _ := fields["spec"].(object)
	if patched == nil {
		patched = object{}
	}
	app.Spec.Project, patched["project"] = project, project
	return patched, nil
}

// patchRules is the dotted path of a field in an Application, and tells strategicpatch how to merge the fields below it.
// Maps merge by key and finalizers merge by value. Other lists are replaced.
type patchRules string

func (r patchRules) Name() string { return string(r) }

func (r patchRules) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	if r == ".spec.source.helm.valuesObject" {
		return nil, meta, fmt.Errorf("the template has %s in its valuesObject too, and Argo CD can't merge a map or list there", key)
	}
	below := r + "." + patchRules(key)
	if below == ".metadata.finalizers" {
		meta.SetPatchStrategies([]string{"merge"})
	}
	return below, meta, nil
}

func (r patchRules) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return r.LookupPatchMetadataForStruct(key)
}
