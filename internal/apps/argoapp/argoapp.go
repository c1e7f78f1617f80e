// Package argoapp finds Argo CD's Application and ApplicationSet manifests in a repository, and decodes Applications.
package argoapp

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	kubejson "sigs.k8s.io/json"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// RuleInvalid is the rule for an Application that Argo CD would refuse or could not sync.
const RuleInvalid = "argocd-invalid"

// DefaultNamespace is the namespace of a default Argo CD installation, and OpenShiftNamespace that of OpenShift GitOps.
const DefaultNamespace, OpenShiftNamespace = "argocd", "openshift-gitops"

const group = "argoproj.io"

// IsApplication reports whether d is an Argo CD Application.
func IsApplication(d *manifest.Document) bool { return d.Kind == "Application" && d.Group() == group }

// IsSet reports whether d is an ApplicationSet.
func IsSet(d *manifest.Document) bool { return d.Kind == "ApplicationSet" && d.Group() == group }

// IsProject reports whether d is an AppProject.
func IsProject(d *manifest.Document) bool { return d.Kind == "AppProject" && d.Group() == group }

// IsApplicationOrSet reports whether o is an Application or an ApplicationSet.
func IsApplicationOrSet(o manifest.Object) bool {
	return IsApplication(o.Document) || IsSet(o.Document)
}

// DefinesSources reports whether a field of an object is part of an Application's sources, or of what an ApplicationSet makes its
// Applications from. Those fields are replaced on the branch.
func DefinesSources(d *manifest.Document, path []string) bool {
	if len(path) < 2 || path[0] != "spec" {
		return false
	}
	return IsApplication(d) && slices.Contains([]string{"source", "sources", "sourceHydrator"}, path[1]) ||
		IsSet(d) && slices.Contains([]string{"generators", "template", "templatePatch"}, path[1])
}

// MayReachPlugin reports whether a field of an object may become a setting of an Application's plugin.
func MayReachPlugin(d *manifest.Document, path []string) bool {
	return DefinesSources(d, path) && (IsSet(d) || slices.Contains(path, "plugin"))
}

// SetName returns an ApplicationSet's "namespace/name", as used in ownership.Owner.
func SetName(d *manifest.Document) string { return d.Namespace + "/" + d.Name }

// Root is a top-level Application that is declared in the configuration, because the repository has no manifest for it.
type Root struct {
	// JSON is the Application's manifest.
	JSON []byte
	// Instance is the name of the Argo CD instance that the Application belongs to. It may be empty.
	Instance string
	File     string
	Line     int
	// InSources returns the position of a value below spec.sources. It is nil for a root that is not declared.
	InSources func(keys ...string) (file string, line int)
}

// Namespaces determines the namespace of an Application object.
type Namespaces struct {
	// ArgoCD is the namespace that Argo CD runs in.
	ArgoCD string
	// Default applies to a manifest that sets no namespace. If Default is empty, such a manifest is in Argo CD's namespace.
	Default string
}

type applicationJSON struct {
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

// Decode decodes an Application from JSON. The caller must set its Cluster and File.
// An error is a finding with no position. If the name is valid, the partly decoded Application is returned with the error.
func Decode(text []byte, in Namespaces) (*application.Application, error) {
	var decoded applicationJSON
	// A field of the wrong type doesn't stop the others from being read.
	typeErr := kubejson.UnmarshalCaseSensitivePreserveInts(text, &decoded)
	name := decoded.Metadata.Name
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, finding.Errorf(RuleInvalid, "%q is not a valid Application name", name).
			Fix("Set metadata.name to at most 253 lower-case letters, digits, dashes and dots.")
	}
	namespace := cmp.Or(decoded.Metadata.Namespace, in.Default)
	rest, err := withoutSources(text, namespace)
	if err != nil {
		return nil, finding.Errorf(RuleInvalid, "the Application can't be read: %v", err)
	}
	app := &application.Application{Name: name, Sources: decoded.sources(), Destination: decoded.Spec.Destination, ArgoCD: application.ArgoCD{
		Project: decoded.Spec.Project, Labels: decoded.Metadata.Labels, Annotations: decoded.Metadata.Annotations, Finalizers: decoded.Metadata.Finalizers,
		SyncPolicy: decoded.Spec.SyncPolicy, IgnoreDifferences: decoded.Spec.IgnoreDifferences, Manifest: rest,
	}}
	if namespace != in.ArgoCD {
		app.ArgoCD.Namespace = namespace
	}
	if typeErr != nil {
		return app, typeError(typeErr)
	}
	return app, checkSources(app.Sources)
}

func (a *applicationJSON) sources() []application.Source {
	sources := a.Spec.Sources
	if a.Spec.SourceHydrator != nil {
		sources = []application.Source{a.Spec.SourceHydrator.DrySource}
	} else if len(sources) == 0 && a.Spec.Source != nil {
		sources = []application.Source{*a.Spec.Source}
	}
	for i := range sources {
		// Argo CD drops empty blocks, so they must not decide the source's type.
		s := &sources[i]
		s.Helm, s.Kustomize, s.Directory = nilIfEmpty(s.Helm), nilIfEmpty(s.Kustomize), nilIfEmpty(s.Directory)
	}
	return sources
}

func nilIfEmpty[T any](block *T) *T {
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
			return finding.Errorf(RuleInvalid, "the source has neither a path nor a chart").Fix(`Set path or chart. For the repository's root, use the path ".".`)
		case s.Chart != "" && s.TargetRevision == "":
			return finding.Errorf(RuleInvalid, "the chart %s has no targetRevision", s.Chart).Fix("Set it to a version or a range.")
		}
	}
	return nil
}

// typeError converts an error from decoding an Application to a finding. It leaves out the value, which may be secret.
func typeError(err error) finding.Finding {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return finding.Errorf(RuleInvalid, "the Application has a field of the wrong type")
	}
	given, _, _ := strings.Cut(wrong.Value, " ")
	wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list"}[wrong.Type.Kind()]
	f := finding.Errorf(RuleInvalid, "%s must be %s, but is of type %s", wrong.Field, cmp.Or(wanted, "a map"), given)
	if wrong.Type.Kind() == reflect.String {
		return f.Fix("Put the value in quotes.")
	}
	return f
}

// withoutSources removes an Application's sources, and the server-set fields that a manifest exported from a cluster has.
func withoutSources(text []byte, namespace string) ([]byte, error) {
	var fields map[string]any
	if err := plainjson.Decode(text, &fields); err != nil {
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
