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
	registries := make([]*ast.Term, len(options.AllowedRegistries))
	for i, registry := range options.AllowedRegistries {
		registries[i] = ast.StringTerm(registry)
	}
	settings := ast.ObjectTerm(item("allowed_registries", ast.ArrayTerm(registries...)))
	merged, _ := data.Merge(ast.NewObject(item("sluice", ast.ObjectTerm(item("settings", settings)))))
	return merged
}

func (c Context) documents(scope Scope) ast.Object {
	cluster := item("cluster", ast.NewTerm(c.Cluster.object()))
	if scope == ClusterScope {
		return ast.NewObject(item("sluice", ast.ObjectTerm(cluster)))
	}
	file := ast.ObjectTerm(
		item("name", ast.StringTerm(path.Base(c.Application.File))),
		item("dir", ast.StringTerm(path.Dir(c.Application.File))),
	)
	return ast.NewObject(
		item("sluice", ast.ObjectTerm(cluster, item("application", ast.NewTerm(c.Application.object())))),
		item("conftest", ast.ObjectTerm(item("file", file))),
	)
}

func (c Cluster) object() ast.Object {
	return ast.NewObject(
		item("name", ast.StringTerm(c.Name)),
		// Without the "v", semver.compare accepts it.
		item("kube_version", ast.StringTerm(strings.TrimPrefix(c.KubeVersion, "v"))),
		item("labels", labelsTerm(c.Labels)),
	)
}

func (a Application) object() ast.Object {
	return ast.NewObject(
		item("name", ast.StringTerm(a.Name)),
		item("namespace", ast.StringTerm(a.Namespace)),
		item("labels", labelsTerm(a.Labels)),
	)
}

func labelsTerm(labels map[string]string) *ast.Term {
	items := make([][2]*ast.Term, 0, len(labels))
	for key, value := range labels {
		items = append(items, item(key, ast.StringTerm(value)))
	}
	return ast.ObjectTerm(items...)
}

func item(key string, value *ast.Term) [2]*ast.Term {
	return ast.Item(ast.StringTerm(key), value)
}
