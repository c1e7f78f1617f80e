package kustomize

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// correctBuildMetadata makes the labels and annotations that buildMetadata asks for what Kustomize writes. The library has written
// Sluice's version, and the paths of the virtual file system.
func (w *walk) correctBuildMetadata(r *resource.Resource, options []string) error {
	if slices.Contains(options, types.ManagedByLabelOption) {
		if err := r.PipeE(yaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+Version)); err != nil {
			return err
		}
	}
	if len(options) == 0 {
		return nil
	}
	origin, err := r.GetOrigin()
	if err != nil {
		return err
	}
	transformations, err := r.GetTransformations()
	if err != nil {
		return err
	}
	var corrected resource.Transformations
	for _, transformation := range transformations {
		if transformation = w.realOrigin(transformation); transformation != nil {
			corrected = append(corrected, transformation)
		}
	}
	if err := errors.Join(r.SetOrigin(w.realOrigin(origin)), r.ClearTransformations()); err != nil || len(corrected) == 0 {
		return err
	}
	text, err := corrected.String()
	if err != nil {
		return err
	}
	return r.PipeE(yaml.SetAnnotation(transformationsAnnotation, text))
}

const transformationsAnnotation = "alpha.config.kubernetes.io/transformations"

// realOrigin returns nil for a transformer that Sluice added.
func (w *walk) realOrigin(origin *resource.Origin) *resource.Origin {
	if origin == nil {
		return nil
	}
	name := filepath.ToSlash(origin.Path + origin.ConfiguredIn)
	found := resource.Origin{Path: name}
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
