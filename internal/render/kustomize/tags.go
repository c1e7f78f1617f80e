package kustomize

import (
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// tagAnnotation follows a chart's object through a build, which may rename it. The library keeps this prefix from patches.
const tagAnnotation = "internal.config.kubernetes.io/sluice-tag"

// inflated is an object as its chart gave it.
type inflated struct {
	manifest.Object
	unstable []helm.Unstable
}

// tag returns one for each of a chart's objects.
func (w *walk) tag(chart helm.Result) (tags []string) {
	// These are about whether an object exists, or the chart renders, and so outlast any patch.
	isWhole := func(u helm.Unstable) bool { return len(u.Field.Path) == 0 }
	for _, u := range chart.Unstable {
		if isWhole(u) {
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	for _, object := range chart.Objects {
		own := slices.DeleteFunc(slices.Clone(chart.Unstable), func(u helm.Unstable) bool { return isWhole(u) || !u.Field.In(object.Document) })
		tag := strconv.Itoa(len(w.inflated))
		tags, w.inflated[tag] = append(tags, tag), inflated{object, own}
	}
	return tags
}

func untag(r *resource.Resource) (tag string, _ error) {
	annotations := r.GetAnnotations()
	if tag = annotations[tagAnnotation]; tag == "" {
		return "", nil
	}
	delete(annotations, tagAnnotation)
	return tag, r.SetAnnotations(annotations)
}

// trace gives a built object the template that it came from, if any, and notes the random fields that it still has.
func (w *walk) trace(tag string, built manifest.Object) manifest.Object {
	before, isChart := w.inflated[tag]
	if !isChart {
		return built
	}
	for _, u := range before.unstable {
		if field, remains := u.Field.Follow(before.Document, built.Document); remains {
			u.Field = field
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	built.File = before.File
	return built
}
