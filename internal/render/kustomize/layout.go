package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// layout is what the library will read in one build, in its order. Unlike the walk, it has a base once for each time that it is included:
// a chart's output depends on the namespace that it inherits, and the limits depend on the repeats.
type layout struct {
	*walk
	root *kustomization
	// readings has each reading of a kustomization file, and inputs each object that enters the build.
	readings []*reading
	inputs   []*input
	usage    usage
	// objects has the objects of each file that has been counted, and seen each kustomization.
	objects map[repoPath][]input
	seen    map[*kustomization]bool
}

// reading is one reading of a kustomization file.
type reading struct {
	*kustomization
	// files has an item for each of its resources.
	files     []resourceFile
	generated []*input
	// idChecks are validators that are added for this reading.
	idChecks []string
}

// resourceFile is an entry of resources, with the objects in it if it is a file.
type resourceFile struct {
	*entry
	inputs []*input
}

// accumulated is what a kustomization has gathered so far. Its components add to it.
type accumulated struct {
	inputs []*input
	copies copyCounts
}

func (w *walk) layOut(ctx context.Context, root *kustomization) (*layout, error) {
	l := &layout{walk: w, root: root, objects: map[repoPath][]input{}, seen: map[*kustomization]bool{}}
	if err := l.addKustomization(ctx, root, "", &accumulated{copies: copyCounts{}}); err != nil {
		return nil, err
	}
	if finding.HasError(w.result.Findings) {
		return nil, errChartFailed
	}
	return l, nil
}

// addKustomization follows a kustomization as the library does. namespace is that of the nearest kustomization that includes it and has one.
func (l *layout) addKustomization(ctx context.Context, k *kustomization, namespace string, into *accumulated) error {
	if err := l.count(k); err != nil {
		return err
	}
	namespace = cmp.Or(k.Namespace, namespace)
	r := &reading{kustomization: k}
	l.readings = append(l.readings, r)
	for _, e := range k.resources {
		before := len(into.inputs)
		file, err := l.addEntry(ctx, k, e, namespace, into)
		if r.files = append(r.files, file); err != nil {
			return err
		}
		if e.folder != nil && e.folder.isChart() && !l.customSchema {
			r.idChecks = append(r.idChecks, idChecks(into.inputs[:before], into.inputs[before:])...)
		}
	}
	r.generated = l.addInputs(k.generated, into)
	if err := l.addPlugins(ctx, k, k.generators, namespace); err != nil {
		return err
	}
	for _, e := range k.components {
		if e.folder == nil {
			continue
		}
		if err := l.addKustomization(ctx, e.folder, namespace, into); err != nil {
			return err
		}
	}
	if err := l.addPlugins(ctx, k, slices.Concat(k.transformers, k.validators), namespace); err != nil {
		return err
	}
	return l.addChanges(k, into)
}

func (l *layout) count(k *kustomization) error {
	text, _ := l.files.read(k.file)
	err := l.usage.add(k.file.String(), len(text), k.aliasBytes, 1, l.seen[k])
	l.seen[k] = true
	return err
}

func (l *layout) addEntry(ctx context.Context, k *kustomization, e *entry, namespace string, into *accumulated) (resourceFile, error) {
	if e.folder != nil {
		base := &accumulated{copies: copyCounts{}}
		err := l.addKustomization(ctx, e.folder, namespace, base)
		into.inputs = append(into.inputs, base.inputs...)
		into.copies.include(base.copies)
		return resourceFile{entry: e}, err
	}
	objects, isRepeat := l.objects[e.file]
	switch {
	case e.chart != nil:
		var err error
		isRepeat = e.chart.isRendered
		if e, objects, err = l.renderChart(ctx, k, e, namespace); err != nil {
			return resourceFile{}, err
		}
	case e.file == (repoPath{}):
		return resourceFile{entry: e}, nil
	case !isRepeat:
		objects = objectsIn(l.textOf(e))
		l.objects[e.file] = objects
	}
	added, err := aliasBytes(e.label, l.textOf(e))
	inputs := l.addInputs(objects, into)
	for _, in := range inputs {
		in.label, in.origin = cmp.Or(in.label, e.label), e.origin
	}
	return resourceFile{e, inputs}, cmp.Or(err, l.usage.add(e.label, len(l.textOf(e)), added, len(objects), isRepeat))
}

func (l *layout) addInputs(objects []input, into *accumulated) (inputs []*input) {
	for _, object := range objects {
		object.index = len(l.inputs)
		l.inputs, inputs = append(l.inputs, &object), append(inputs, &object)
	}
	into.inputs = append(into.inputs, inputs...)
	return inputs
}

// addPlugins follows the entries that configure plugins. Their objects don't reach the output.
func (l *layout) addPlugins(ctx context.Context, k *kustomization, entries []*entry, namespace string) error {
	configs := &accumulated{copies: copyCounts{}}
	for _, e := range entries {
		if _, err := l.addEntry(ctx, k, e, namespace, configs); err != nil {
			return err
		}
	}
	for _, config := range configs.inputs {
		config.isLocal = true
	}
	return nil
}

func (l *layout) addChanges(k *kustomization, into *accumulated) error {
	for _, c := range l.changesOf(k) {
		// The kustomization has counted the aliases of its inline patches.
		if c.path != "" {
			if err := l.usage.add(c.label, 0, c.aliasBytes, 0, false); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(c.copies, func(each fieldCopy) bool { return !into.copies.add(each) }) {
			return finding.Errorf(ruleFailed, "patches or replacements copy a field into itself so often that it would hold more than the limit of %d copies", maxCopies).
				At(c.label, c.line()).Fix("Copy a field that doesn't contain the earlier copies: each such copy doubles the size.")
		}
	}
	if k.file.stage == 0 {
		for _, in := range into.inputs {
			in.through = append(in.through, k)
		}
	}
	return nil
}

// write puts the rewritten kustomization files where the library will read them.
func (l *layout) write(withTags bool) error {
	l.files.kustomizations, l.files.checked = map[repoPath][][]byte{}, map[repoPath]bool{}
	names := func(entries []*entry) (all []string) {
		for _, e := range entries {
			all = append(all, e.name)
		}
		return all
	}
	for _, r := range l.readings {
		k := *r.Kustomization
		k.Resources, k.Components, k.Generators = nil, names(r.components), names(r.generators)
		k.Transformers, k.Validators = names(r.transformers), append(names(r.validators), r.idChecks...)
		for _, file := range r.files {
			if withTags && len(file.inputs) > 0 {
				file.entry = l.addFile(r.kustomization, tagObjects(l.textOf(file.entry), file.inputs), file.label, nil)
			}
			k.Resources = append(k.Resources, file.name)
		}
		if withTags {
			tagGenerators(&k, r.generated)
			k.BuildMetadata = nil
		}
		// This avoids the library's deprecation warning. It differs only under configurations, and in transformer annotations.
		if labels := k.CommonLabels; len(labels) > 0 && !l.customFields && len(l.root.BuildMetadata) == 0 { //nolint:staticcheck // Argo CD still writes it.
			k.Labels, k.CommonLabels = append(slices.Clip(k.Labels), types.Label{Pairs: labels, IncludeSelectors: true}), nil //nolint:staticcheck // As above.
		}
		text, err := json.Marshal(k)
		if err != nil {
			return err
		}
		l.files.kustomizations[r.file] = append(l.files.kustomizations[r.file], text)
	}
	return nil
}
