package opa

import (
	"path"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Context describes the cluster and Application that an object belongs to.
type Context struct {
	Cluster     Cluster
	Application Application
}

// Cluster appears as data.sluice.cluster.
type Cluster struct {
	Name        string
	KubeVersion string
	Labels      map[string]string
}

// Application appears as data.sluice.application.
type Application struct {
	Name string
	// Namespace is the default namespace for objects that set none.
	Namespace string
	Labels    map[string]string
	// File is the path of its manifests in the branch, for data.conftest.file.
	File string
}

// contextRoots are the documents that Sluice supplies.
func contextRoots() []ast.Ref {
	at := func(parent, name string) ast.Ref {
		return ast.Ref{ast.DefaultRootDocument, ast.StringTerm(parent), ast.StringTerm(name)}
	}
	return []ast.Ref{at("sluice", "cluster"), at("sluice", "application"), at("sluice", "settings"), at("conftest", "file")}
}

// View returns the part of a context that a scope's rules can read, for use in a cache key. Equal inputs with equal views have equal
// results. It is empty if the rules read no context.
func (p *Policy) View(scope Scope, at Context) string {
	if len(p.reads[scope]) == 0 {
		return ""
	}
	var view strings.Builder
	visible := at.documents(scope)
	for _, read := range p.reads[scope] {
		if value, err := visible.Find(read); err == nil {
			view.WriteString(value.String())
		}
		view.WriteByte('\n')
	}
	return view.String()
}

// root returns the whole data document, except for the parts that rules define.
func (p *Policy) root(scope Scope, at Context) ast.Object {
	// loadData rejects data under the context roots, so this merge can't conflict.
	root, _ := p.data.Merge(at.documents(scope))
	return root
}

func withSettings(data ast.Object, options Options) ast.Object {
	merged, _ := data.Merge(toObject(fields{"sluice": fields{"settings": fields{"allowed_registries": options.AllowedRegistries}}}))
	return merged
}

func (c Context) documents(scope Scope) ast.Object {
	if scope == ClusterScope {
		return toObject(fields{"sluice": fields{"cluster": c.Cluster.object()}})
	}
	return toObject(fields{
		"sluice":   fields{"cluster": c.Cluster.object(), "application": c.Application.object()},
		"conftest": fields{"file": fields{"name": path.Base(c.Application.File), "dir": path.Dir(c.Application.File)}},
	})
}

func (c Cluster) object() ast.Object {
	// Without the "v", semver.compare accepts the version.
	return toObject(fields{"name": c.Name, "kube_version": strings.TrimPrefix(c.KubeVersion, "v"), "labels": c.Labels})
}

func (a Application) object() ast.Object {
	return toObject(fields{"name": a.Name, "namespace": a.Namespace, "labels": a.Labels})
}

// fields is a Rego object written as Go values.
type fields = map[string]any

func toObject(f fields) ast.Object { return ast.MustInterfaceToValue(f).(ast.Object) }
