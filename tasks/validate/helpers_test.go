package validate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// repository maps paths to file contents. A file's path is also its id.
type repository map[string]string

func (r repository) Blob(id string) ([]byte, error) { return []byte(r[id]), nil }

func (r repository) tree() *source.Tree {
	var entries []source.Entry
	for name := range r {
		entries = append(entries, source.Entry{Path: name, ID: name})
	}
	return source.NewTree(entries, r)
}

func newTask() *validateTask {
	return &validateTask{
		deps: Deps{Cache: reuse.Empty()}, op: worker.NewOp("validate", newObjectChecker().checkAll),
		crdPaths: []string{defaultCRDs}, crdsAreDefault: true, missing: "warning",
	}
}

func newResult(t testing.TB, cluster, name, stream string) task.Result {
	t.Helper()
	documents, err := manifest.ParseStream([]byte(stream))
	if err != nil {
		t.Fatal(err)
	}
	result := task.Result{Tree: repository{}.tree(), App: &application.Application{
		Name: name, Cluster: &application.Cluster{Name: cluster, KubeVersion: "1.34.0"},
		Destination: application.Destination{Name: cluster, Namespace: name},
	}}
	for _, document := range documents {
		result.Objects = append(result.Objects, manifest.Object{Document: document, File: name + ".yaml"})
	}
	return result
}

// fakeRun is a task.Run that delivers Results in order, ends their clusters, and records the task's output.
type fakeRun struct {
	task.Run
	files   repository
	results []task.Result
	// beforeEnd, if set, runs between the last Result and the first ClusterEnd.
	beforeEnd func()
	emitted   chan task.Result

	mu       sync.Mutex
	findings []finding.Finding
	reported []string
	summary  string
}

func (r *fakeRun) run(t testing.TB, v *validateTask) *fakeRun {
	t.Helper()
	r.emitted = make(chan task.Result, len(r.results))
	if err := v.Run(t.Context(), r); err != nil {
		t.Fatal(err)
	}
	slices.Sort(r.reported)
	return r
}

func (r *fakeRun) Sources() []*source.Source { return []*source.Source{{Tree: r.files.tree()}} }
func (r *fakeRun) Jobs() int                 { return 2 }

func (r *fakeRun) EndCluster(context.Context, task.ClusterEnd) error { return nil }

func (r *fakeRun) Summarize(format string, args ...any) { r.summary = fmt.Sprintf(format, args...) }

func (r *fakeRun) Emit(_ context.Context, result task.Result) error {
	r.emitted <- result
	return nil
}

func (r *fakeRun) Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error {
	return work(ctx, worker.Attempt{})
}

func (r *fakeRun) Receive(_ context.Context, handle func(task.Event) error) error {
	var clusters []string
	for _, result := range r.results {
		if err := handle(task.Event{Result: &result}); err != nil {
			return err
		}
		clusters = append(clusters, result.App.Cluster.Name)
	}
	if r.beforeEnd != nil {
		r.beforeEnd()
	}
	slices.Sort(clusters)
	for _, name := range slices.Compact(clusters) {
		if err := handle(task.Event{End: &task.ClusterEnd{Name: name}}); err != nil {
			return err
		}
	}
	return nil
}

func (r *fakeRun) Report(id application.ID, findings ...finding.Finding) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range findings {
		r.findings = append(r.findings, f)
		r.reported = append(r.reported, fmt.Sprintf("%s/%s %s %s %s", id.Cluster, id.Name, f.Severity, f.Rule, f.Object))
	}
	return finding.HasError(findings)
}

// widgetCRD returns a CRD that allows sizes up to maxSize.
func widgetCRD(maxSize int) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: %d}}}}
`, maxSize)
}

func widget(name string, size int) string {
	return fmt.Sprintf("---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}, size: %d}\n", name, size)
}

func configMap(metadata string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}}\n"
}
