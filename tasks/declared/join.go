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
	known, err := scopes.Of(all)
	if err != nil {
		return nil, err
	}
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
