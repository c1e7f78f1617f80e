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

// Origin is what an Application is made from.
type Origin struct {
	// Sources leaves out those that are only a ref.
	Sources []Inspection
	// Reads has all that was asked of each tree, absent paths and listings too.
	Reads map[*source.Tree]source.Reads
}

// Inspection is one source.
type Inspection struct {
	// Source has had its Overrides merged in.
	Source    application.Source
	Overrides []source.Content
	// Type is helm, kustomize, directory or plugin.
	Type string
	// Tree is nil for a remote chart.
	Tree *source.Tree
	// Downloads are the chart archives that go into it. A remote chart's own is the first.
	Downloads []helm.Download

	// Layers are a chart's values files, weakest first. Request and Files are what would be rendered.
	Layers  []Layer
	Request helm.Request
	Files   worker.Files

	ops ops
}

// Layer is a values file.
type Layer struct {
	// Tree is nil for the Application's defaults, a URL and a file in a remote chart.
	Tree *source.Tree
	// Path is the one in Tree. Label is the Path of its helm.Layer, which is empty for the defaults.
	Path, Label string
	// Absent is whether it was skipped. Then Path may be a glob.
	Absent  bool
	Content []byte
}

// Inspect says what an Item is made from, whether it was rendered, reused or neither. It runs no template of a Helm
// source. Kustomize and Jsonnet sources are built in this process, since only that tells which files they read.
// deps.Cache must be open. Never call it inside Run.Do.
func Inspect(ctx context.Context, deps Deps, from *source.Source, item task.Request) (*Origin, error) {
	j := &job{render: &render{deps: deps, ops: newOps()}, run: inProcess{}, from: from, item: item, reads: map[*source.Tree][]source.Reads{}}
	origin, err := j.inspect(ctx)
	if err != nil && j.mountSubmodules() {
		return j.inspect(ctx)
	}
	return origin, err
}

func (j *job) inspect(ctx context.Context) (*Origin, error) {
	if err := j.plan(ctx); err != nil {
		return nil, err
	}
	origin := &Origin{Reads: map[*source.Tree]source.Reads{}}
	for _, p := range j.parts {
		inspection := Inspection{Source: p.base().Source, Overrides: p.base().overrides, Tree: p.base().tree, Type: "plugin", ops: j.ops}
		if err := p.inspect(ctx, &inspection); err != nil {
			return nil, err
		}
		origin.Sources = append(origin.Sources, inspection)
	}
	for tree, records := range j.reads {
		origin.Reads[tree] = source.Reads{}
		for _, reads := range records {
			maps.Copy(origin.Reads[tree], reads)
		}
	}
	return origin, nil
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

type inProcess struct{}

func (inProcess) Container() runtimes.Container { return runtimes.Container{} }

func (inProcess) Image() string { return "" }

func (inProcess) Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error {
	_, err := task.Retryable(work(ctx, worker.Attempt{}))
	return err
}

// record keeps what was read, or will be, if the job is being inspected.
func (j *job) record(tree *source.Tree, reads source.Reads) {
	if j.reads != nil && tree != nil {
		j.reads[tree] = append(j.reads[tree], reads)
	}
}

func (j *job) readerOf(tree *source.Tree) *source.Reader {
	reader := tree.Reader()
	j.record(tree, reader.Reads)
	return reader
}

func (c *chart) inspect(ctx context.Context, into *Inspection) error {
	v, err := c.gather(ctx)
	if err != nil {
		return err
	}
	into.Type, into.Downloads, into.Request = "helm", c.packed.Downloads, v.request(c.settings, c.packed.ID)
	into.Files, err = v.read(c.packed)
	for _, file := range v.layers {
		into.Layers = append(into.Layers, Layer{Tree: file.tree, Path: file.name, Label: file.label, Absent: file.absent, Content: into.Files[file.id]})
	}
	return err
}

func (k *kustomization) inspect(ctx context.Context, into *Inspection) error {
	_, d, err := k.build(ctx)
	into.Type = "kustomize"
	for _, chart := range d.charts {
		into.Downloads = append(into.Downloads, chart.Downloads...)
	}
	return err
}

func (f *folder) inspect(ctx context.Context, into *Inspection) (err error) {
	if into.Type = "directory"; f.hasJsonnet {
		_, _, err = f.render(ctx)
	}
	return err
}

// RendersWith reports whether a chart gives any object with one more parameter.
func (i Inspection) RendersWith(ctx context.Context, run task.Run, more helm.Parameter) bool {
	request := i.Request
	request.Parameters, request.Guard = append(slices.Clip(request.Parameters), more), false
	var result helm.Result
	err := run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		result, err = i.ops.helm.Call(ctx, attempt.Runtime, request, i.Files)
		return err
	})
	return err == nil && len(result.Objects) > 0
}
