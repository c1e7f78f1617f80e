// Package outline summarises an Application's objects for the check against its AppProject. The result cache keeps the summary, so
// the objects of a reused Application need not be read.
package outline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Outline is the summary of one Application's objects.
type Outline struct {
	// Kinds has a line for each Resource, and Scopes one for each kind that a CustomResourceDefinition among the objects defines.
	Kinds  string `json:"kinds,omitempty"`
	Scopes string `json:"scopes,omitempty"`
	// HasProjects is true if ConcernsProjects is for any of the objects.
	HasProjects bool `json:"projects,omitempty"`
}

// Rendered is all that the check needs of one render.
type Rendered struct {
	Outline
	// Trees are the revisions that were read, the run's own first.
	Trees []*source.Tree
	// ProjectObjects are the objects for which ConcernsProjects is true.
	ProjectObjects []manifest.Object
}

// Resource is what an AppProject's rules see of an object. Name is empty for the kinds that are known to be namespaced, since no rule reads it.
type Resource struct{ Group, Kind, Namespace, Name string }

// Scope is that of a custom kind.
type Scope struct {
	Group, Kind string
	IsCluster   bool
}

// Of summarises objects. isNamespaced reports whether a kind is known to be namespaced.
func Of(objects []manifest.Object, isNamespaced func(group, kind string) bool) Outline {
	var kinds, scopes []string
	for _, o := range objects {
		if o.Hook == "Skip" {
			continue
		}
		name := o.Name
		if isNamespaced(o.Group(), o.Kind) {
			name = ""
		}
		kinds = append(kinds, line(o.Group(), o.Kind, o.Namespace, name))
		if scope, ok := ScopeIn(o.Document); ok {
			scopes = append(scopes, line(scope.Group, scope.Kind, map[bool]string{true: "Cluster"}[scope.IsCluster]))
		}
	}
	slices.Sort(kinds)
	return Outline{strings.Join(slices.Compact(kinds), ""), strings.Join(scopes, ""), HasProjects(objects)}
}

func line(fields ...string) string {
	for i, field := range fields {
		fields[i] = strings.Join(strings.Fields(field), "_")
	}
	return strings.Join(fields, " ") + "\n"
}

// Resources returns the distinct Resources.
func (o Outline) Resources() (resources []Resource) {
	for text := range strings.Lines(o.Kinds) {
		if f := strings.Split(strings.TrimSuffix(text, "\n"), " "); len(f) == 4 {
			resources = append(resources, Resource{f[0], f[1], f[2], f[3]})
		}
	}
	return resources
}

// Defined returns the kinds that the objects define.
func (o Outline) Defined() (scopes []Scope) {
	for text := range strings.Lines(o.Scopes) {
		if f := strings.Split(strings.TrimSuffix(text, "\n"), " "); len(f) == 3 {
			scopes = append(scopes, Scope{f[0], f[1], f[2] != ""})
		}
	}
	return scopes
}

// ScopeIn returns the kind that a CustomResourceDefinition defines. ok is false for any other object.
func ScopeIn(d *manifest.Document) (_ Scope, ok bool) {
	if d.Kind != "CustomResourceDefinition" || d.Group() != "apiextensions.k8s.io" {
		return Scope{}, false
	}
	var definition struct {
		Spec struct {
			Group, Scope string
			Names        struct{ Kind string }
		}
	}
	// The keys are sorted, so the schemas, which may take megabytes, come last.
	start, _, _ := bytes.Cut(d.JSON, []byte(`,"versions":[`))
	if json.Unmarshal(slices.Concat(start, []byte("}}")), &definition) != nil && json.Unmarshal(d.JSON, &definition) != nil {
		return Scope{}, false
	}
	return Scope{definition.Spec.Group, definition.Spec.Names.Kind, definition.Spec.Scope == "Cluster"}, definition.Spec.Scope != ""
}

// These are the names under which Argo CD keeps what adds to its AppProjects.
const (
	SettingsName, GlobalProjectsKey     = "argocd-cm", "globalProjects"
	KeysName                            = "argocd-gpg-keys-cm"
	SecretTypeLabel                     = "argocd.argoproj.io/secret-type"
	ImageUpdaterKind, ImageUpdaterGroup = "ImageUpdater", "argocd-image-updater.argoproj.io"
)

// HasProjects reports whether ConcernsProjects is true for any of the objects.
func HasProjects(objects []manifest.Object) bool {
	return slices.ContainsFunc(objects, ConcernsProjects)
}

// ConcernsProjects reports whether an object is an AppProject, or one of Argo CD's settings that change what a project allows:
// global projects, GnuPG keys, and repositories and clusters that belong to a project. An ImageUpdater is checked with them.
func ConcernsProjects(o manifest.Object) bool {
	has := func(text string) bool { return bytes.Contains(o.JSON, []byte(text)) }
	switch o.Kind {
	case "AppProject":
		return o.Group() == "argoproj.io"
	case ImageUpdaterKind:
		return o.Group() == ImageUpdaterGroup
	case "ConfigMap":
		return o.Name == SettingsName && has(`"`+GlobalProjectsKey+`":`) || o.Name == KeysName && has("PGP PUBLIC KEY")
	case "Secret", "ExternalSecret":
		return has(`"`+SecretTypeLabel+`":`) && has(`"project":`)
	}
	return false
}

// MayConcernProjects is false if a file's text shows that ConcernsProjects is false for each of its objects.
func MayConcernProjects(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has("AppProject") || has(ImageUpdaterKind) || has(GlobalProjectsKey) || has(KeysName) || has(SecretTypeLabel) && has("project")
}

// Files is what a repository's files say about AppProjects, whether or not an Application renders those files.
type Files interface {
	// Projects returns the AppProjects, and Settings the other objects for which ConcernsProjects is true.
	Projects() []manifest.Object
	Settings() []manifest.Object
	// Kustomized returns a kustomization file that may change the rules of one of Projects, and the namespace that one gives it, or "".
	Kustomized(project manifest.Object) (alteredBy, namespace string)
	// Line returns the line of an AppProject in its file, or 0.
	Line(project manifest.Object) int
	// Check returns the mistakes in an AppProject, from a file or rendered. cluster is the one that Argo CD runs in.
	Check(project manifest.Object, cluster string) []finding.Finding
	// Unreadable returns the error of a file that may define a project and can't be read, or nil.
	Unreadable(project string) error
}
