// Package argoapp reads Argo CD's Application manifests.
package argoapp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	kubejson "sigs.k8s.io/json"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// RuleInvalid is the rule for an Application that Argo CD would refuse or could not sync.
const RuleInvalid = "argocd-invalid"

// DefaultNamespace is where Argo CD's own instructions install it.
const DefaultNamespace = "argocd"

const group = "argoproj.io"

// IsApplication reports whether d is an Argo CD Application.
func IsApplication(d *manifest.Document) bool { return d.Kind == "Application" && d.Group() == group }

// IsSet reports whether d is an ApplicationSet.
func IsSet(d *manifest.Document) bool { return d.Kind == "ApplicationSet" && d.Group() == group }

// Gives reports whether o is either.
func Gives(o manifest.Object) bool { return IsApplication(o.Document) || IsSet(o.Document) }

// SetName is a set as ownership.Owner names it.
func SetName(d *manifest.Document) string { return d.Namespace + "/" + d.Name }

// Root is an Application that the configuration gives, because no file does.
type Root struct {
	// JSON is its manifest.
	JSON []byte
	// Instance names the Argo CD that it is in, and may be empty.
	Instance string
	File     string
	Line     int
}

// Namespaces are those that decide where an Application is.
type Namespaces struct {
	// ArgoCD is Argo CD's own.
	ArgoCD string
	// Default is for a manifest that names none. If this is empty too, it is in Argo CD's.
	Default string
}

type written struct {
	Metadata struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
		Finalizers  []string          `json:"finalizers"`
	} `json:"metadata"`
	Spec struct {
		Project        string               `json:"project"`
		Source         *application.Source  `json:"source"`
		Sources        []application.Source `json:"sources"`
		SourceHydrator *struct {
			DrySource application.Source `json:"drySource"`
		} `json:"sourceHydrator"`
		Destination       application.Destination `json:"destination"`
		SyncPolicy        json.RawMessage         `json:"syncPolicy"`
		IgnoreDifferences json.RawMessage         `json:"ignoreDifferences"`
	} `json:"spec"`
}

// Decode reads an Application from its JSON. The caller sets its Cluster and File.
// An error is a finding with no position. The Application comes with it, as far as it could be read, if its name is valid.
func Decode(text []byte, in Namespaces) (*application.Application, error) {
	var w written
	// A field of the wrong type doesn't stop the others from being read.
	mistyped := kubejson.UnmarshalCaseSensitivePreserveInts(text, &w)
	name := w.Metadata.Name
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, finding.Errorf(RuleInvalid, "%q is not a name that an Application can have", name).
			Fix("Set metadata.name to at most 253 lower-case letters, digits, dashes and dots.")
	}
	namespace := cmp.Or(w.Metadata.Namespace, in.Default)
	rest, err := withoutSources(text, namespace)
	if err != nil {
		return nil, finding.Errorf(RuleInvalid, "the Application can't be read: %v", err)
	}
	app := &application.Application{Name: name, Sources: w.sources(), Destination: w.Spec.Destination, ArgoCD: application.ArgoCD{
		Project: w.Spec.Project, Labels: w.Metadata.Labels, Annotations: w.Metadata.Annotations, Finalizers: w.Metadata.Finalizers,
		SyncPolicy: w.Spec.SyncPolicy, IgnoreDifferences: w.Spec.IgnoreDifferences, Manifest: rest,
	}}
	if namespace != in.ArgoCD {
		app.ArgoCD.Namespace = namespace
	}
	if mistyped != nil {
		return app, Mistyped(mistyped, "")
	}
	return app, checkSources(app.Sources)
}

func (w *written) sources() []application.Source {
	sources := w.Spec.Sources
	if w.Spec.SourceHydrator != nil {
		sources = []application.Source{w.Spec.SourceHydrator.DrySource}
	} else if len(sources) == 0 && w.Spec.Source != nil {
		sources = []application.Source{*w.Spec.Source}
	}
	for i := range sources {
		// Argo CD drops such blocks, so they don't decide the source's type.
		s := &sources[i]
		s.Helm, s.Kustomize, s.Directory = unlessEmpty(s.Helm), unlessEmpty(s.Kustomize), unlessEmpty(s.Directory)
	}
	return sources
}

func unlessEmpty[T any](block *T) *T {
	if text, _ := json.Marshal(block); string(text) == "{}" || string(text) == `{"jsonnet":{}}` {
		return nil
	}
	return block
}

func checkSources(sources []application.Source) error {
	if len(sources) == 0 {
		return finding.Errorf(RuleInvalid, "the Application has no source").Fix("Set spec.source or spec.sources.")
	}
	for _, s := range sources {
		switch {
		case s.Chart != "" && s.RepoURL == "":
			return finding.Errorf(RuleInvalid, "the chart %s has no repoURL", s.Chart).Fix("Set it to the chart's repository or registry.")
		case s.Path == "" && s.Chart == "" && len(sources) == 1:
			return finding.Errorf(RuleInvalid, "the source has neither a path nor a chart").Fix(`Set one. The repository's root is the path ".".`)
		case s.Chart != "" && s.TargetRevision == "":
			return finding.Errorf(RuleInvalid, "the chart %s has no targetRevision", s.Chart).Fix("Set it to a version or a range.")
		}
	}
	return nil
}

// Mistyped describes an error in decoding the JSON at a path. It leaves out the value, which may be secret.
func Mistyped(err error, path string) finding.Finding {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return finding.Errorf(RuleInvalid, "the Application has a field of the wrong type")
	}
	given, _, _ := strings.Cut(wrong.Value, " ")
	wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list"}[wrong.Type.Kind()]
	f := finding.Errorf(RuleInvalid, "%s must be %s, and is of type %s", strings.Trim(path+"."+wrong.Field, "."), cmp.Or(wanted, "a map"), given)
	if wrong.Type.Kind() == reflect.String {
		return f.Fix("Put the value in quotes.")
	}
	return f
}

// withoutSources also drops what an export from a cluster has, and no manifest should.
func withoutSources(text []byte, namespace string) ([]byte, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, err
	}
	for _, path := range [][]string{
		{"spec", "source"}, {"spec", "sources"}, {"spec", "sourceHydrator"}, {"status"}, {"operation"},
		{"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "generation"}, {"metadata", "creationTimestamp"},
		{"metadata", "managedFields"}, {"metadata", "ownerReferences"},
		{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"},
		{"metadata", "annotations", "argocd.argoproj.io/tracking-id"},
	} {
		unstructured.RemoveNestedField(fields, path...)
	}
	if namespace != "" {
		if err := unstructured.SetNestedField(fields, namespace, "metadata", "namespace"); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}
