package kustomize

import (
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// tagAnnotation identifies a chart's object throughout a build, which may rename it. Patches can't remove annotations with this prefix.
const tagAnnotation = "internal.config.kubernetes.io/sluice-tag"

// chartObject is an object as its chart rendered it, with its random fields.
type chartObject struct {
	manifest.Object
	unstable []helm.Unstable
}

// tag records a chart's objects, and returns a unique tag for each.
func (w *walk) tag(chart helm.Result) (tags []string) {
	// An empty path means that the object's existence or the chart's success is random. No patch can change that.
	isAboutWholeObject := func(u helm.Unstable) bool { return len(u.Field.Path) == 0 }
	for _, u := range chart.Unstable {
		if isAboutWholeObject(u) {
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	for _, object := range chart.Objects {
		randomFields := slices.DeleteFunc(slices.Clone(chart.Unstable), func(u helm.Unstable) bool { return isAboutWholeObject(u) || !u.Field.In(object.Document) })
		tag := strconv.Itoa(len(w.chartObjects))
		tags, w.chartObjects[tag] = append(tags, tag), chartObject{object, randomFields}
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

// traceToChart sets the template file of an object that came from a chart, and records the random fields that survived the build.
func (w *walk) traceToChart(tag string, built manifest.Object) manifest.Object {
	before, isChart := w.chartObjects[tag]
	if !isChart {
		return built
	}
	for _, u := range before.unstable {
		if field, remains := u.Field.AfterTransform(before.Document, built.Document); remains {
			u.Field = field
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	built.File = before.File
	return built
}
