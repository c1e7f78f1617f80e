package declared

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/check/kube/scopes"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/task"
)

// bootstrapApps returns a cluster's bootstrap and its -crds Application, or nil if the cluster has no bootstrap.
// kubectl looks up every kind in a file before it applies any object, so CRDs need a file of their own.
func (l *lister) bootstrapApps(c *fleet.Cluster, apps []*clusterApp, root *parent) []*clusterApp {
	if l.bootstrap == nil || !l.wantsBootstrap() {
		return nil
	}
	crdsBlock := *l.bootstrap
	crdsBlock.name += "-crds"
	full, crds := l.instantiate(l.bootstrap, c), l.instantiate(&crdsBlock, c)
	if full == nil {
		return nil
	}
	full.app.Description = "For kubectl apply: all that takes an empty cluster to a self-managing Argo CD."
	crds.app.Description = "For kubectl apply, before the bootstrap: its namespaces and definitions."
	for _, a := range []*clusterApp{full, crds} {
		a.app.Parent, a.app.Destination.Server = a.app.Name, inventory.LocalServer
		a.request = func() (task.Request, []finding.Finding) { return a.bootstrapRequest(apps, root, a == crds) }
	}
	return []*clusterApp{full, crds}
}

// wantsBootstrap is true when listing, or if --app names the bootstrap. It repeats other Applications' objects, so it is never published.
func (l *lister) wantsBootstrap() bool {
	return l.deps.Listing || !l.deps.Publishing && slices.ContainsFunc(l.deps.Filter.Names, func(glob string) bool { return strings.HasPrefix(glob, l.bootstrap.name) })
}

// bootstrapRequest returns a Request that combines the Applications that set in_bootstrap.
func (a *clusterApp) bootstrapRequest(apps []*clusterApp, root *parent, onlyCRDs bool) (request task.Request, findings []finding.Finding) {
	request = a.newRequest()
	a.requireKnown(apps)
	request.Combine = &task.Combination{}
	for _, app := range apps {
		if app.isKnown && app.inBootstrap {
			part, partFindings := app.request()
			request.Combine.Parts, findings, a.errs = append(request.Combine.Parts, part), append(findings, partFindings...), slices.Concat(a.errs, app.allErrors())
		}
	}
	var last []task.Result
	if root != nil {
		takeover, err := root.takeoverObjects(a.app.File)
		if last, a.errs = []task.Result{takeover}, slices.Concat(a.errs, root.allErrors()); err != nil {
			a.errs = append(a.errs, finding.From(err, ruleIncomplete))
		}
		findings = append(findings, root.warnings()...)
	} else {
		findings = append(findings, finding.Warningf(ruleIncomplete, "the cluster has no app-of-apps, so nothing takes over after its bootstrap").
			At(a.block.Position("")).Fix("Use the same clusters and enable settings in the app_of_apps and bootstrap blocks."))
	}
	request.Combine.Join = func(parts []task.Result) ([]manifest.Object, error) {
		return join(slices.Concat(parts, last), a.app.File, onlyCRDs)
	}
	return request, findings
}

// takeoverObjects returns the objects that make the cluster's own Argo CD start syncing the app-of-apps.
func (p *parent) takeoverObjects(file string) (task.Result, error) {
	var overlays []application.Overlay
	name := p.cluster.Name
	if slices.ContainsFunc(p.children, func(child *clusterApp) bool { return child.app.Destination.Name == name }) && name != fleet.InCluster {
		// Without this Secret, Argo CD knows its own cluster only as in-cluster. It contains no credentials.
		secret, _ := json.Marshal(map[string]any{
			"apiVersion": "v1", "kind": "Secret",
			"metadata":   map[string]any{"name": "cluster-" + name, "labels": map[string]string{"argocd.argoproj.io/secret-type": "cluster"}},
			"stringData": map[string]string{"name": name, "server": inventory.LocalServer},
		})
		overlays = append(overlays, application.Overlay{JSON: secret, File: file})
	}
	// The source settings for one file per object work with either layout of the branch.
	layout := p.layout
	layout.FilePerObject = true
	objects, err := overlay.Apply(nil, append(overlays, p.applicationManifest(layout, p.app)))
	return task.Result{App: p.app, Objects: objects}, err
}

type groupKind struct{ group, kind string }

func kindOf(d *manifest.Document) groupKind { return groupKind{d.Group(), d.Kind} }

// joiner merges several Applications into one file for kubectl. It does what Argo CD would do when it syncs each of them.
type joiner struct {
	objects []manifest.Object
	scopes  scopes.Known
}

// join returns the objects of all parts, in an order that an empty cluster accepts. onlyCRDs keeps just CRDs and Namespaces.
func join(parts []task.Result, file string, onlyCRDs bool) ([]manifest.Object, error) {
	var all []manifest.Object
	for _, part := range parts {
		all = append(all, part.Objects...)
	}
	known := scopes.Of(all)
	j := &joiner{scopes: known}
	for _, part := range parts {
		for _, object := range part.Objects {
			if err := j.add(object, part.App.Destination.Namespace); err != nil {
				return nil, err
			}
		}
	}
	if err := j.addNamespaces(file); err != nil {
		return nil, err
	}
	slices.SortStableFunc(j.objects, func(a, b manifest.Object) int { return cmp.Compare(installRank(a.Document), installRank(b.Document)) })
	return slices.DeleteFunc(j.objects, func(o manifest.Object) bool { return onlyCRDs && installRank(o.Document) >= 0 }), nil
}

func isNamespace(d *manifest.Document) bool { return kindOf(d) == groupKind{"", "Namespace"} }

// add adds an object, and fills in the name and namespace that kubectl needs.
func (j *joiner) add(object manifest.Object, namespace string) error {
	if !runsOnInstall(object.Hook) {
		return nil
	}
	needsNamespace := object.Namespace == "" && !j.scopes.IsClusterScoped(object.Document)
	if needsNamespace || object.Name == "" {
		fields, err := object.Fields()
		if err != nil {
			return err
		}
		edited := unstructured.Unstructured{Object: fields}
		if needsNamespace {
			edited.SetNamespace(namespace)
		}
		if object.Name == "" && edited.GetGenerateName() != "" {
			edited.SetName(edited.GetGenerateName() + "bootstrap")
		}
		if object.Document, err = manifest.New(fields); err != nil {
			return err
		}
	}
	j.objects = append(j.objects, object)
	return nil
}

// runsOnInstall is false for a hook that must not run at installation, such as one that cleans up after a deletion.
func runsOnInstall(hook string) bool {
	return hook == "" || slices.ContainsFunc(strings.Split(hook, ","), func(phase string) bool {
		return slices.Contains([]string{"crd-install", "pre-install", "post-install", "PreSync", "Sync", "PostSync"}, strings.TrimSpace(phase))
	})
}

// addNamespaces adds each Namespace that an object needs, unless it is already among the objects or exists on every cluster.
func (j *joiner) addNamespaces(file string) error {
	missing := map[string]bool{}
	for _, object := range j.objects {
		if object.Namespace != "" && !j.scopes.IsClusterScoped(object.Document) {
			missing[object.Namespace] = true
		}
	}
	for _, object := range j.objects {
		if isNamespace(object.Document) {
			delete(missing, object.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		if slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, name) {
			continue
		}
		document, err := manifest.New(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}})
		if err != nil {
			return err
		}
		j.objects = append(j.objects, manifest.Object{Document: document, File: file})
	}
	return nil
}

// installRank follows Helm's install order, except for a few kinds. It is negative for the kinds that must be applied separately first.
func installRank(d *manifest.Document) int {
	known := len(releaseutil.InstallOrder)
	switch {
	case isNamespace(d):
		return -2
	case kindOf(d) == groupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}:
		return -1
	case kindOf(d) == groupKind{"argoproj.io", "Application"}:
		return known + 1
	case d.Group() == "admissionregistration.k8s.io" || d.Group() == "apiregistration.k8s.io":
		// A webhook rejects every object that it applies to until its Pod is running.
		return known + 2
	case slices.Contains(releaseutil.InstallOrder, d.Kind):
		return slices.Index(releaseutil.InstallOrder, d.Kind)
	}
	return known
}
