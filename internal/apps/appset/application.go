package appset

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// metadata holds the only fields of a template's metadata that Argo CD's controller keeps.
type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
}

// typedApplication has the fields of an Application that are validated, and those that a template might set to the wrong type.
type typedApplication struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Project              string                  `json:"project"`
		Destination          application.Destination `json:"destination"`
		Source               application.Source      `json:"source"`
		Sources              []application.Source    `json:"sources"`
		RevisionHistoryLimit int64                   `json:"revisionHistoryLimit"`
		SyncPolicy           struct {
			Automated                map[string]bool              `json:"automated"`
			SyncOptions              []string                     `json:"syncOptions"`
			ManagedNamespaceMetadata map[string]map[string]string `json:"managedNamespaceMetadata"`
		} `json:"syncPolicy"`
	} `json:"spec"`
}

type generated struct {
	Application
	typedApplication
}

// mergeTemplate merges a generator's template over the set's template. It modifies neither.
func mergeTemplate(own, base object) object {
	merged := object{}
	maps.Copy(merged, base)
	for key, value := range own {
		inner, isMap := value.(object)
		items, isList := value.([]any)
		inherited, has := base[key]
		switch {
		case isMap && key != "valuesObject":
			inherited, _ := inherited.(object)
			merged[key] = mergeTemplate(inner, inherited)
		case !has || isMap || len(items) > 0 || !isList && value != nil && value != "" && value != false && value != 0.0:
			merged[key] = value
		}
	}
	return merged
}

func (x *expansion) application(template object, p parameters) (app generated, err error) {
	fields := object{"metadata": template["metadata"], "spec": template["spec"]}
	// With no parameters, Argo CD neither renders the template nor adds the finalizer.
	if len(p) > 0 {
		if fields, err = x.engine.object("spec.template", fields, p); err != nil {
			return app, err
		}
	}
	if err := decode("spec.template", fields, &app.typedApplication); err != nil {
		return app, err
	}
	if len(p) > 0 && len(app.Metadata.Finalizers) == 0 && !x.set.Spec.SyncPolicy.PreserveResourcesOnDeletion {
		app.Metadata.Finalizers = []string{application.ResourcesFinalizer}
	}
	spec := fields["spec"]
	if x.set.Spec.TemplatePatch != nil {
		if spec, err = x.patch(&app, spec, p); err != nil {
			return app, err
		}
	}
	app.Name, app.Metadata.Namespace = app.Metadata.Name, x.set.Metadata.Namespace

	app.JSON, err = plainjson.Compact(object{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": app.Metadata, "spec": spec})
	if err != nil {
		return app, err
	}
	app.JSON = append(app.JSON, '\n')
	if x.size += len(app.JSON); x.size > maxSetBytes {
		return app, setTooLarge()
	}
	if bytes.Contains(app.JSON, []byte(noValue)) {
		x.warn(finding.Warningf(ruleNoValue, "a template reads a key that its parameters lack, and prints %s", noValue).
			Fix("Set goTemplateOptions to [missingkey=error] to find out which key, or give the key a default with dig."))
	}
	return app, nil
}

// patch applies the set's templatePatch to an Application, and returns its new spec.
func (x *expansion) patch(app *generated, spec any, p parameters) (any, error) {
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
	original := fields
	if fields, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(fields, patch, patchRules("")); err != nil {
		// The library prints the list or map that it can't merge.
		secrets := secret.InValues([]any{original, patch})
		return nil, finding.Errorf(ruleTemplate, "%s can't be applied: %s", at, secret.Hide(err.Error(), secrets)).Fix("Set that field in the template or in the patch, but not in both.")
	}
	project := app.Spec.Project
	app.typedApplication = typedApplication{}
	if err := decode(at, fields, &app.typedApplication); err != nil {
		return nil, err
	}
	fields["kind"] = "Application"
	if app.Patched, err = json.Marshal(fields); err != nil {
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
