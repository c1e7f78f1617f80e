package render

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// Origin describes the sources and files that an Application is rendered from.
type Origin struct {
	// Sources leaves out those that are only a ref.
	Sources []Inspection
	// Reads has every path that was looked up in each tree, including missing paths and folder listings.
	Reads map[*source.Tree]source.Reads
}

// Inspection describes one source.
type Inspection struct {
	// Source is the source after its Overrides, the .argocd-source files, were merged into it.
	Source    application.Source
	Overrides []source.Content
	// Index is the source's place in the Application's Sources.
	Index int
	// Type is helm, kustomize, directory or plugin.
	Type string
	// Tree is nil for a remote chart.
	Tree *source.Tree
	// Downloads are the chart archives that the source uses. For a remote chart, the first is the chart itself.
	Downloads []helm.Download

	// Layers are a chart's values files, lowest precedence first. Request and Files are what a worker would receive.
	Layers  []Layer
	Request helm.Request
	Files   worker.Files

	ops ops
}

// Layer is a values file.
type Layer struct {
	// Tree is nil for the Application's defaults, a URL and a file in a remote chart.
	Tree *source.Tree
	// Path is the path in Tree. Label is the helm.Layer's Path, which is empty for the defaults.
	Path, Label string
	// Absent is true if the file is missing and optional. Path may then be a glob.
	Absent  bool
	Content []byte
}

// Inspect returns the Origin of an Application, for `sluice explain`. It runs no templates of a Helm source.
// It builds Kustomize and Jsonnet sources in this process, because only a build shows which files they read.
// deps.Cache must be open. Never call it inside Run.Do.
func Inspect(ctx context.Context, deps Deps, upstream *source.Source, request task.Request) (*Origin, error) {
	// Only the names of the files that a build reads matter here, so none is decrypted.
	deps.SOPS = withoutDecryption(deps.SOPS)
	j := &job{renderTask: &renderTask{deps: deps, ops: newOps()}, run: inProcess{}, upstream: upstream, request: request, reads: map[*source.Tree][]source.Reads{}}
	origin, err := j.inspect(ctx)
	if err != nil && j.mountSubmodules() {
		return j.inspect(ctx)
	}
	return origin, err
}

func withoutDecryption(settings SOPS) SOPS {
	return SOPS{Program: settings.Program, Refusal: "Nothing is decrypted for an explanation."}
}

func (j *job) inspect(ctx context.Context) (*Origin, error) {
	if err := j.prepare(ctx); err != nil {
		return nil, err
	}
	origin := &Origin{}
	for _, renderer := range j.renderers {
		inspection := Inspection{Source: renderer.resolved().Source, Overrides: renderer.resolved().overrides, Index: renderer.resolved().index, Tree: renderer.resolved().tree, ops: j.ops}
		if err := renderer.inspect(ctx, &inspection); err != nil {
			return nil, err
		}
		origin.Sources = append(origin.Sources, inspection)
	}
	origin.Reads = j.allReads()
	return origin, nil
}

func (j *job) allReads() map[*source.Tree]source.Reads {
	all := map[*source.Tree]source.Reads{}
	for tree, records := range j.reads {
		all[tree] = source.Reads{}
		for _, reads := range records {
			maps.Copy(all[tree], reads)
		}
	}
	return all
}

// Paths lists the files that were read in a tree, sorted.
func (o *Origin) Paths(tree *source.Tree) (paths []string) {
	reader := tree.Reader()
	for _, name := range slices.Sorted(maps.Keys(o.Reads[tree])) {
		if entry, err := reader.Stat(name); err == nil && entry.Kind != source.Dir {
			paths = append(paths, name)
		}
	}
	return paths
}

// inProcess is a tool.Host that does all work directly in this process.
type inProcess struct{}

func (inProcess) Container() runtimes.Container { return runtimes.Container{} }

func (inProcess) Image() string { return "" }

func (inProcess) Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error {
	_, err := task.Retryable(work(ctx, worker.Attempt{}))
	return err
}

// recordReads keeps a live record of reads for Inspect. It does nothing in a normal render.
func (j *job) recordReads(tree *source.Tree, reads source.Reads) {
	if j.reads != nil && tree != nil {
		j.reads[tree] = append(j.reads[tree], reads)
	}
}

func (j *job) readerOf(tree *source.Tree) *source.Reader {
	reader := tree.Reader()
	j.recordReads(tree, reader.Reads)
	return reader
}

func (h *helmSource) inspect(ctx context.Context, into *Inspection) error {
	v, err := h.packAndFindValues(ctx)
	if err != nil {
		return err
	}
	into.Type, into.Downloads, into.Request = "helm", h.packed.Downloads, v.request(h.settings, h.packed.ID)
	into.Files, err = v.read(worker.Files{h.packed.ID: h.packed.Data})
	if err == nil {
		h.hideEncrypted(into)
	}
	for _, file := range v.layers {
		into.Layers = append(into.Layers, Layer{Tree: file.tree, Path: file.name, Label: file.label, Absent: file.absent, Content: into.Files[file.id]})
	}
	return err
}

func (k *kustomizeSource) inspect(ctx context.Context, into *Inspection) error {
	_, server, err := k.build(ctx)
	into.Type = "kustomize"
	for _, chart := range server.charts {
		into.Downloads = append(into.Downloads, chart.Downloads...)
	}
	return err
}

func (d *directorySource) inspect(ctx context.Context, into *Inspection) (err error) {
	if into.Type = "directory"; d.hasJsonnet {
		_, _, err = d.render(ctx)
	}
	return err
}

// RendersWith reports whether a chart renders any object with one extra parameter.
func (i Inspection) RendersWith(ctx context.Context, run task.Run, extra helm.Parameter) bool {
	request := i.Request
	request.Parameters, request.FindUnstable = append(slices.Clip(request.Parameters), extra), false
	var result helm.Result
	err := run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		result, err = i.ops.helm.Call(ctx, attempt.Runtime, request, i.Files)
		return err
	})
	return err == nil && len(result.Objects) > 0
}
