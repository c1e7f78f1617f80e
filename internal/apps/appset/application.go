package appset

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// ResourcesFinalizer makes Argo CD delete an Application's objects when the Application is deleted.
const ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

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
		app.Metadata.Finalizers = []string{ResourcesFinalizer}
	}
	spec := fields["spec"]
	if x.set.Spec.TemplatePatch != nil {
		if spec, err = x.patch(&app.typedApplication, spec, p); err != nil {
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
	if x.size += len(app.JSON); x.size > maxSetBytes {
		return app, setTooLarge()
	}
	if bytes.Contains(app.JSON, []byte(noValue)) {
		x.warn(finding.Warningf(ruleNoValue, "a template reads a key that its parameters lack, and prints %s", noValue).
			Fix("Set goTemplateOptions to [missingkey=error] to find out which key, or give the key a default with dig."))
	}
	return app, nil
}
