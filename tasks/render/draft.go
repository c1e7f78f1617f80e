package render

import (
	"bytes"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// draft is a render that has not been reported, so that it can still be repeated with other APIs.
type draft struct {
	*job
	// last is the record of the Application's last render, or nil.
	last *reuse.Render
	apiSummary

	// isRendered is false if the summary came from the result cache. Otherwise there is a record, unless the render failed.
	isRendered bool
	result     task.Result
	record     *reuse.Render
	failures   []finding.Finding
	// inputsDigest is empty unless the inputs were known before the render.
	inputsDigest string
}

// apiSummary is what a render has to do with its cluster's APIs. It is cached, because the record of a draft that is repeated is not.
type apiSummary struct {
	reuse.APIs
	Failed bool `json:"failed,omitempty"`
}

// newDraft renders an Application, or finds it in the result cache.
func (r *renderTask) newDraft(ctx context.Context, run task.Run, request task.Request, answers apiAnswers) *draft {
	d := &draft{job: &job{renderTask: r, run: run, request: request, answers: answers}}
	// Reading the last record also keeps it in the cache, which matters if the Application is held now.
	d.last = r.deps.Cache.LastRender(reuse.RenderKey{App: request.App.ID()})
	if request.Held {
		d.Failed = true
		return d
	}
	if sources := run.Sources(); len(sources) > 0 {
		d.upstream = sources[0]
	}
	d.render(ctx, run, true)
	return d
}

// render fills in the draft. If summaryWillDo is true, it may leave out all else for a chart that depends on the cluster's APIs.
func (d *draft) render(ctx context.Context, run task.Run, summaryWillDo bool) {
	if d.lookUpOrRender(ctx, run, summaryWillDo); d.failures != nil && d.mountSubmodules() {
		if d.lookUpOrRender(ctx, run, summaryWillDo); d.failures != nil {
			d.failures = append(d.failures, d.submodules.failures...)
		}
	}
}

func (d *draft) lookUpOrRender(ctx context.Context, run task.Run, summaryWillDo bool) {
	var inputs *inputSet
	var err error
	if d.renderers == nil {
		err = d.prepare(ctx)
	}
	if err == nil {
		inputs, err = d.findInputs(ctx)
	}
	if d.failures, d.isRendered = nil, true; err != nil {
		d.result, d.failures, d.Failed = d.emptyResult(), []finding.Finding{finding.From(err, ruleFailed)}, true
		return
	}
	if inputs != nil {
		d.inputsDigest = inputs.digest
		if d.result, d.record = d.cachedResult(run, inputs); d.record != nil {
			d.apiSummary = apiSummary{APIs: d.record.APIs}
			d.cacheSummary(inputs)
			return
		}
		if summary, isHit := reuse.Get[apiSummary](d.deps.Cache, d.summaryKey(inputs)); isHit && summaryWillDo {
			d.apiSummary, d.isRendered = summary, false
			return
		}
	}
	if d.result, d.record, d.failures = d.newResult(ctx); d.record == nil {
		d.apiSummary = apiSummary{APIs: reuse.APIs{Asked: d.askedAPIs}, Failed: true}
	} else {
		d.apiSummary, inputs = apiSummary{APIs: d.record.APIs}, d.renderedInputs
	}
	d.cacheSummary(inputs)
}

func (d *draft) summaryKey(inputs *inputSet) reuse.Key {
	return reuse.OfCluster(d.request.App.Cluster.Name, "apis", inputs.digest)
}

// cacheSummary leaves out a parent, whose objects are needed to find its children's CRDs, and whatever else can't be cached.
func (d *draft) cacheSummary(inputs *inputSet) {
	switch {
	case len(d.Asked) == 0 || inputs == nil || inputs.digest == "":
	case d.record != nil && (d.record.Digest == "" || d.isParent()):
	case d.record == nil && (len(d.renderers) > 1 || len(d.encrypted.files) > 0 || d.lookups.IsOn(d.request.App.Cluster.Name)):
	default:
		reuse.Put(d.deps.Cache, d.summaryKey(inputs), d.apiSummary)
	}
}

func (d *draft) isParent() bool { return d.record != nil && d.record.IsParent }

// installs returns the kinds that the Application's CRDs define. One that failed keeps the CRDs that it has on the branch.
func (d *draft) installs() []string {
	if !d.Failed {
		return d.Installs
	}
	read := d.deps.Cache.Published(d.request.App.ID()).Files
	if read == nil {
		return nil
	}
	// If the branch can't be read, the plan fails and says why.
	files, _ := read()
	var objects []manifest.Object
	for _, file := range files {
		if bytes.Contains(file, []byte("CustomResourceDefinition")) {
			documents, _ := manifest.ParseStream(file)
			for _, document := range documents {
				objects = append(objects, manifest.Object{Document: document})
			}
		}
	}
	return d.definedKinds(objects)
}

// definedKinds returns "group/version/Kind" for each version that the CRDs among objects serve.
func (r *renderTask) definedKinds(objects []manifest.Object) (kinds []string) {
	for _, object := range objects {
		if custom.IsDefinition(object.APIVersion, object.Kind) {
			defined, _ := r.kindsOfCRD.Get(object.Digest, func() ([]string, error) { return custom.InstalledKinds(object.Document), nil })
			kinds = append(kinds, defined...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}
