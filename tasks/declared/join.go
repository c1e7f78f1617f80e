package declared

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/check/kube/scopes"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

type groupKind struct{ group, kind string }

func kindOf(d *manifest.Document) groupKind { return groupKind{d.Group(), d.Kind} }

// joining makes one file for kubectl of several Applications, doing what Argo CD does as it syncs each.
type joining struct {
	objects []manifest.Object
	scopes  scopes.Known
}

// join returns the objects of rendered parts, in an order that an empty cluster accepts.
func join(parts []task.Result, file string, onlyDefinitions bool) ([]manifest.Object, error) {
	var all []manifest.Object
	for _, part := range parts {
		all = append(all, part.Objects...)
	}
	known, err := scopes.Of(all)
	if err != nil {
		return nil, err
	}
	j := &joining{scopes: known}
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
	slices.SortStableFunc(j.objects, func(a, b manifest.Object) int { return cmp.Compare(rank(a.Document), rank(b.Document)) })
	return slices.DeleteFunc(j.objects, func(o manifest.Object) bool { return onlyDefinitions && rank(o.Document) >= 0 }), nil
}

func isDefinition(d *manifest.Document) bool {
	return kindOf(d) == groupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}
}

func isNamespace(d *manifest.Document) bool { return kindOf(d) == groupKind{"", "Namespace"} }

// add gives an object the name and namespace that kubectl needs.
func (j *joining) add(object manifest.Object, namespace string) error {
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

// runsOnInstall is false for a hook that must wait for its occasion, such as one that cleans up after a deletion.
func runsOnInstall(hook string) bool {
	return hook == "" || slices.ContainsFunc(strings.Split(hook, ","), func(phase string) bool {
		return slices.Contains([]string{"crd-install", "pre-install", "post-install", "PreSync", "Sync", "PostSync"}, strings.TrimSpace(phase))
	})
}

// addNamespaces adds those that objects are in, unless one of the objects, or every cluster, has them.
func (j *joining) addNamespaces(file string) error {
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

// rank is Helm's order of installation, but for a few kinds. It is negative for what must exist before the rest is read.
func rank(d *manifest.Document) int {
	known := len(releaseutil.InstallOrder)
	switch {
	case isNamespace(d):
		return -2
	case isDefinition(d):
		return -1
	case kindOf(d) == groupKind{"argoproj.io", "Application"}:
		return known + 1
	case d.Group() == "admissionregistration.k8s.io" || d.Group() == "apiregistration.k8s.io":
		// Until its Pod runs, a webhook refuses every object that it is asked about.
		return known + 2
	case slices.Contains(releaseutil.InstallOrder, d.Kind):
		return slices.Index(releaseutil.InstallOrder, d.Kind)
	}
	return known
}
