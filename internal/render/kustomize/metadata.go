package kustomize

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const (
	originAnnotation          = "config.kubernetes.io/origin"
	transformationsAnnotation = "alpha.config.kubernetes.io/transformations"
)

// correctBuildMetadata makes the labels and annotations that buildMetadata asks for what Kustomize writes. The library has written
// Sluice's version, and the paths of the virtual file system.
func (w *walk) correctBuildMetadata(r *resource.Resource, options []string) error {
	if len(options) > 0 {
		w.correctOrigins(r.YNode())
		if err := yaml.ClearEmptyAnnotations(&r.RNode); err != nil {
			return err
		}
	}
	if w.ManagedByLabel || slices.Contains(options, types.ManagedByLabelOption) {
		return r.PipeE(yaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+Version))
	}
	return nil
}

// correctOrigins looks at every map, because a patch or a replacement may have copied an object's annotations.
func (w *walk) correctOrigins(node *yaml.Node) {
	for i := len(node.Content) - 1; i >= 0; i-- {
		value := node.Content[i]
		if w.correctOrigins(value); node.Kind != yaml.MappingNode || i%2 == 0 {
			continue
		}
		var origin resource.Origin
		var all resource.Transformations
		// Each encodes what has just been decoded.
		switch key := node.Content[i-1].Value; {
		case key == originAnnotation && yaml.Unmarshal([]byte(value.Value), &origin) == nil && origin.Path+origin.ConfiguredIn != "":
			value.Value, _ = w.realOrigin(&origin).String()
		case key == transformationsAnnotation && yaml.Unmarshal([]byte(value.Value), &all) == nil && len(all) > 0:
			for j := range all {
				all[j] = w.realOrigin(all[j])
			}
			all = slices.DeleteFunc(all, func(o *resource.Origin) bool { return o == nil })
			if value.Value, _ = all.String(); len(all) == 0 {
				node.Content, i = slices.Delete(node.Content, i-1, i+1), i-1
			}
		}
	}
}

// realOrigin returns nil for a transformer that Sluice added.
func (w *walk) realOrigin(origin *resource.Origin) *resource.Origin {
	if origin == nil {
		return nil
	}
	name := filepath.ToSlash(origin.Path + origin.ConfiguredIn)
	found := resource.Origin{Repo: origin.Repo, Ref: origin.Ref, Path: name}
	steps := strings.Split(name, "/")
	for i, step := range steps {
		if m, isMount := w.files.mounts[step]; isMount && m.stage == 0 {
			found = resource.Origin{Repo: m.url, Ref: m.revision, Path: path.Join(steps[i+1:]...)}
		} else if isMount && w.added[path.Base(name)] == nil {
			return nil
		}
	}
	if added := w.added[path.Base(name)]; added != nil {
		found = added.origin.Copy()
	}
	if origin.ConfiguredIn != "" {
		found.Path, found.ConfiguredIn, found.ConfiguredBy = "", found.Path, origin.ConfiguredBy
	}
	return &found
}
