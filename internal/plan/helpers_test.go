package plan

import (
	"context"
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
)

// memoryStore is a branch.Store that counts reads.
type memoryStore struct {
	blobs map[string][]byte
	reads int
}

func (*memoryStore) ID(content []byte) string { return fmt.Sprintf("%x", sha1.Sum(content)) }

func (m *memoryStore) Put(_ context.Context, content []byte) (string, error) {
	m.blobs[m.ID(content)] = slices.Clone(content)
	return m.ID(content), nil
}

func (m *memoryStore) PutWithHint(ctx context.Context, _ string, content []byte) (string, error) {
	return m.Put(ctx, content)
}

func (m *memoryStore) Get(id string) ([]byte, error) {
	if m.reads++; m.blobs[id] == nil {
		return nil, fmt.Errorf("no blob %q", id)
	}
	return m.blobs[id], nil
}

func (*memoryStore) Flush() error { return nil }

// linearHistory is a history in which commits are numbers.
type linearHistory struct{ source string }

func commit(n int) string { return fmt.Sprintf("%07d%033d", n, 0) }

func (h linearHistory) Newer(_ context.Context, other string) (bool, error) {
	return other > h.source, nil
}

func (linearHistory) PinNewer(_ context.Context, _, ours, theirs string) (bool, error) {
	return theirs > ours, nil
}

// world is a branch, and the runs that follow one another on it.
type world struct {
	*testing.T
	branch.Snapshot
	store  *memoryStore
	layout branch.Layout
}

func newWorld(t *testing.T) *world {
	return &world{
		T: t, store: &memoryStore{blobs: map[string][]byte{}}, Snapshot: branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}},
		layout: branch.Layout{Branch: "rendered", BootstrapSettings: branch.BootstrapSettings{RepoURL: "https://git.example.com/fleet.git", Namespace: "argocd", Project: "default"}},
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// result is a rendered or held Application.
type result struct {
	branch.Rendered
	Held bool
}

func (w *world) add(b *branch.Builder, results ...result) *branch.Builder {
	w.Helper()
	for _, r := range results {
		if r.Count = len(r.Objects); r.Held {
			b.Hold(r.Rendered)
		} else {
			w.must(b.Add(w.Context(), r.Rendered, w.layout.Branch, w.layout.Branch))
		}
	}
	return b
}

func (w *world) builder() *branch.Builder { return branch.NewBuilder(w.layout, w.store) }

func (w *world) finish(b *branch.Builder, listings ownership.Graph) *branch.Fleet {
	w.Helper()
	fleet, err := b.Finish(w.Context(), listings, func(*application.Cluster) string { return w.layout.Branch })
	w.must(err)
	return fleet
}

func (w *world) fleet(results ...result) *branch.Fleet {
	w.Helper()
	return w.finish(w.add(w.builder(), results...), nil)
}

// options are those of one run.
type options struct {
	branch.Run
	Rules
}

func from(n int) options {
	return options{branch.Run{SourceCommit: commit(n), History: linearHistory{commit(n)}}, Rules{MaxRemovals: 5}}
}

func (o options) consenting() options {
	o.Consent.All = true
	return o
}

func (w *world) plan(o options, desired *branch.Fleet) (Plan, error) {
	w.Helper()
	published, err := w.Fleet(w.store)
	w.must(err)
	o.Rules.Scope, err = o.Run.Scope(w.Context(), &w.Snapshot, published, desired)
	w.must(err)
	return Make(Side{Fleet: published, Blobs: w.store, Snapshot: &w.Snapshot}, Side{Fleet: desired, Blobs: w.store}, o.Rules)
}

func (w *world) run(o options, results ...result) Plan {
	w.Helper()
	return w.apply(o, w.fleet(results...))
}

// apply makes a plan and commits it.
func (w *world) apply(o options, desired *branch.Fleet) Plan {
	w.Helper()
	plan, err := w.plan(o, desired)
	w.must(err)
	w.must(plan.Files.PendingBlobs.Store(w.Context(), w.store))
	maps.Copy(w.Present, plan.Files.Edits)
	maps.DeleteFunc(w.Present, func(_ branch.FilePath, blob string) bool { return blob == "" })
	stored, err := plan.State.Encode()
	w.must(err)
	w.State, err = branch.DecodeState(stored)
	w.must(err)
	w.Written = plan.Files.Written
	return plan
}

func filePath(name string) branch.FilePath { return branch.FilePath{Branch: "rendered", Path: name} }

func manifestFile(id application.ID) string {
	return "clusters/" + id.Cluster + "/" + id.Name + "/manifest.yaml"
}

func argoFile(id application.ID) string {
	return "argocd/clusters/" + id.Cluster + "/" + id.Name + ".yaml"
}

func (w *world) file(name string) string { return string(w.store.blobs[w.Present[filePath(name)]]) }

func (w *world) wantFile(name, text string) {
	w.Helper()
	if got := w.file(name); !strings.Contains(got, text) || text == "" && got != "" {
		w.Errorf("%s is\n%s\nwant %q", name, got, text)
	}
}

func (w *world) wantRules(plan Plan, want ...string) {
	w.Helper()
	var got []string
	for _, f := range plan.Findings {
		got = append(got, strings.TrimSpace(f.Rule+" "+f.ID.Name+" "+f.Object))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Errorf("findings are %q, want %q", got, want)
	}
}

func objects(stream string) (objects []manifest.Object) {
	documents, err := manifest.ParseStream([]byte(stream))
	if err != nil {
		panic(err)
	}
	for _, document := range documents {
		objects = append(objects, manifest.Object{Document: document, File: "templates/" + document.Name + ".yaml"})
	}
	return objects
}

func configMap(value int) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {value: v" + strconv.Itoa(value) + "}}\n"
}

const (
	claim   = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}\n"
	service = "---\n{apiVersion: v1, kind: Service, metadata: {name: web}}\n"
)

func secret(name string) string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}}\n"
}

// rendered takes "cluster/name".
func rendered(id, stream string) result {
	cluster, name, _ := strings.Cut(id, "/")
	return result{Rendered: branch.Rendered{Objects: objects(stream), InputDigest: fmt.Sprintf("%.4x", sha1.Sum([]byte(stream))), App: &application.Application{
		Name: name, Cluster: &application.Cluster{Name: cluster}, Destination: application.Destination{Name: cluster, Namespace: "shop"},
		ArgoCD: application.ArgoCD{Finalizers: []string{application.ResourcesFinalizer}},
	}}}
}

func pinned(i result, at int) result {
	i.Trees = []*source.Tree{{Pin: "stable", Ref: "refs/heads/stable", Commit: commit(at)}}
	return i
}

func held(id string) result {
	i := rendered(id, "")
	i.Held = true
	return i
}
