package appset

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// metadata is all that the controller keeps of a template's.
type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
}

// shape has the fields of an Application that are judged, and those to which a template might give the wrong type.
type shape struct {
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
	shape
}

// fill completes a generator's template from the set's. Neither is changed.
func fill(own, base object) object {
	filled := object{}
	maps.Copy(filled, base)
	for key, value := range own {
		inner, isMap := value.(object)
		items, isList := value.([]any)
		under, has := base[key]
		switch {
		case isMap && key != "valuesObject":
			under, _ := under.(object)
			filled[key] = fill(inner, under)
		case !has || isMap || len(items) > 0 || !isList && value != nil && value != "" && value != false && value != 0.0:
			filled[key] = value
		}
	}
	return filled
}

func (x *expansion) application(template object, p parameters) (app generated, err error) {
	fields := object{"metadata": template["metadata"], "spec": template["spec"]}
	// With no parameters, Argo CD neither renders the template nor adds the finalizer.
	if len(p) > 0 {
		if fields, err = x.engine.object("spec.template", fields, p); err != nil {
			return app, err
		}
	}
	if err := decode("spec.template", fields, &app.shape); err != nil {
		return app, err
	}
	if len(p) > 0 && len(app.Metadata.Finalizers) == 0 && !x.set.Spec.SyncPolicy.PreserveResourcesOnDeletion {
		app.Metadata.Finalizers = []string{resourcesFinalizer}
	}
	spec := fields["spec"]
	if x.set.Spec.TemplatePatch != nil {
		if spec, err = x.patch(&app.shape, spec, p); err != nil {
			return app, err
		}
	}
	app.Name, app.Metadata.Namespace = app.Metadata.Name, x.set.Metadata.Namespace

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": app.Metadata, "spec": spec}); err != nil {
		return app, err
	}
	app.JSON = text.Bytes()
	if x.size += len(app.JSON); x.size > mostOutput {
		return app, tooMuchOutput()
	}
	if bytes.Contains(app.JSON, []byte(noValue)) {
		x.warn(finding.Warningf(ruleNoValue, "a template reads a key that its parameters lack, and prints %s", noValue).
			Fix("Set goTemplateOptions to [missingkey=error] to learn which, or give it a default with dig."))
	}
	return app, nil
}
