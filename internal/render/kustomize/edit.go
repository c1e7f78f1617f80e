package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// edit makes the changes that Argo CD makes with `kustomize edit`.
func (w *walk) edit(k *kustomization) error {
	e := w.Edits
	k.NamePrefix, k.NameSuffix, k.Namespace = cmp.Or(e.NamePrefix, k.NamePrefix), cmp.Or(e.NameSuffix, k.NameSuffix), cmp.Or(e.Namespace, k.Namespace)
	for _, step := range []func(*kustomization) error{w.setImages, w.setReplicas, w.addLabels, w.addAnnotations, w.addPatches, w.addComponents} {
		if err := step(k); err != nil {
			return err
		}
	}
	return nil
}

func overrideError(k *kustomization, format string, args ...any) finding.Finding {
	return finding.Errorf("kustomize-override", format, args...).At(k.file.path, 0).Fix("Correct the source's kustomize settings.")
}

func (w *walk) setImages(k *kustomization) error {
	if len(w.Edits.Images) == 0 {
		return nil
	}
	images := map[string]types.Image{}
	for _, entry := range w.Edits.Images {
		from, to, renames := strings.Cut(entry, "=")
		if !renames {
			from, to = "", entry
		}
		image := types.Image{Name: from}
		if image.NewName, image.NewTag, image.Digest = util.SplitImageName(to); image.NewName == entry {
			return overrideError(k, "the image %q has no new name, tag or digest", entry)
		}
		if from == "" {
			image.Name, image.NewName = image.NewName, ""
		}
		images[image.Name] = image
	}
	for _, old := range k.Images {
		if image, ok := images[old.Name]; ok {
			old = resolveWildcards(image, old)
		}
		images[old.Name] = old
	}
	k.Images = nil
	for _, name := range slices.Sorted(maps.Keys(images)) {
		k.Images = append(k.Images, resolveWildcards(images[name], types.Image{}))
	}
	return nil
}

// resolveWildcards replaces each part of image that is "*" with its value in old.
func resolveWildcards(image, old types.Image) types.Image {
	for part, before := range map[*string]string{&image.NewName: old.NewName, &image.NewTag: old.NewTag, &image.Digest: old.Digest} {
		if *part == "*" {
			*part = before
		}
	}
	return image
}

func (w *walk) setReplicas(k *kustomization) error {
	for _, replica := range w.Edits.Replicas {
		count, err := replica.Count.Int64()
		if err != nil {
			return overrideError(k, "the replica count of %s is not a whole number", replica.Name)
		}
		k.Replicas = slices.DeleteFunc(k.Replicas, func(old types.Replica) bool { return old.Name == replica.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: replica.Name, Count: count})
	}
	return nil
}

func (w *walk) addLabels(k *kustomization) error {
	e := w.Edits
	switch {
	case len(e.CommonLabels) == 0:
		return nil
	case e.LabelIncludeTemplates && !e.LabelWithoutSelector:
		return overrideError(k, "labelIncludeTemplates needs labelWithoutSelector")
	case !e.LabelWithoutSelector:
		return addPairs(k, &k.CommonLabels, e.CommonLabels, e.ForceCommonLabels, "forceCommonLabels") //nolint:staticcheck // Argo CD still writes it.
	}
	at := slices.IndexFunc(k.Labels, func(l types.Label) bool { return !l.IncludeSelectors && l.IncludeTemplates == e.LabelIncludeTemplates })
	if at < 0 {
		at, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: e.LabelIncludeTemplates})
	}
	return addPairs(k, &k.Labels[at].Pairs, e.CommonLabels, e.ForceCommonLabels, "forceCommonLabels")
}

func (w *walk) addAnnotations(k *kustomization) error {
	return addPairs(k, &k.CommonAnnotations, w.Edits.CommonAnnotations, w.Edits.ForceCommonAnnotations, "forceCommonAnnotations")
}

func addPairs(k *kustomization, to *map[string]string, pairs map[string]string, force bool, forceName string) error {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, taken := (*to)[key]; taken && !force {
			return overrideError(k, "the kustomization already has %s", key).Fix("Remove one of the two, or set %s.", forceName)
		}
		if *to == nil {
			*to = map[string]string{}
		}
		// `kustomize edit` strips the quotes around a value.
		value := pairs[key]
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		(*to)[key] = value
	}
	return nil
}

func (w *walk) addPatches(k *kustomization) error {
	for i, encoded := range w.Edits.Patches {
		var patch types.Patch
		if err := json.Unmarshal(encoded, &patch); err != nil {
			return overrideError(k, "patches[%d] is not a patch: %v", i, err)
		}
		k.Patches = append(k.Patches, patch)
	}
	return nil
}

func (w *walk) addComponents(k *kustomization) error {
	var failures []error
	for _, component := range w.Edits.Components {
		if w.Edits.IgnoreMissingComponents {
			missing, err := w.isMissing(k.dir().join(component))
			if failures = append(failures, err); missing {
				continue
			}
		}
		if !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	return errors.Join(failures...)
}

// isMissing reports whether ignoreMissingComponents skips a component. As in Argo CD, a URL counts as a missing path.
func (w *walk) isMissing(component repoPath) (bool, error) {
	if !fs.ValidPath(component.path) {
		return true, nil
	}
	if w.SkipBareComponents {
		found, err := w.kustomizationFiles(component)
		return len(found) == 0, err
	}
	_, err := w.files.stat(component)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}
