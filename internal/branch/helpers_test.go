package branch

import (
	"context"
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/task"
)

type memory map[string][]byte

func (m memory) Put(_ context.Context, content []byte) (string, error) {
	id := fmt.Sprintf("%x", sha1.Sum(content))
	m[id] = append([]byte(nil), content...)
	return id, nil
}

func (m memory) Get(id string) ([]byte, error) {
	if m[id] == nil {
		return nil, fmt.Errorf("no file %q", id)
	}
	return m[id], nil
}

func (memory) Flush() error { return nil }

// line is a history in which commits are numbers.
type line struct{ source string }

func commit(n int) string { return fmt.Sprintf("%07d%033d", n, 0) }

func (l line) Newer(_ context.Context, other string) (bool, error) { return other > l.source, nil }

func (line) PinNewer(_ context.Context, _, ours, theirs string) (bool, error) {
	return theirs > ours, nil
}

// world is a branch, and the runs that follow one another on it.
type world struct {
	*testing.T
	Snapshot
	store  memory
	layout Layout
}

func newWorld(t *testing.T) *world {
	return &world{
		T: t, store: memory{}, Snapshot: Snapshot{Present: Files{}, Written: Files{}},
		layout: Layout{Branch: "rendered", Site: Site{RepoURL: "https://git.example.com/fleet.git", Namespace: "argocd", Project: "default"}},
	}
}

func (w *world) fleet(items ...task.Result) *Fleet {
	w.Helper()
	f := NewFleet(w.layout, w.store)
	for _, item := range items {
		if item.Held {
			f.Hold(item)
		} else if err := f.Add(w.Context(), item, w.layout.Branch, w.layout.Branch); err != nil {
			w.Fatal(err)
		}
	}
	return f
}

func from(n int) Rules {
	return Rules{Source: commit(n), History: line{commit(n)}, MaxRemovals: 5, Consents: func(application.ID) bool { return false }}
}

func (r Rules) consenting() Rules {
	r.Consents = func(application.ID) bool { return true }
	return r
}

func (w *world) run(rules Rules, items ...task.Result) *Plan {
	w.Helper()
	return w.apply(rules, w.fleet(items...))
}

func (w *world) apply(rules Rules, f *Fleet) *Plan {
	w.Helper()
	plan, err := f.Plan(w.Context(), &w.Snapshot, rules)
	if err != nil {
		w.Fatal(err)
	}
	maps.Copy(w.Present, plan.Edits)
	maps.DeleteFunc(w.Present, func(_ Place, id string) bool { return id == "" })
	stored, err := plan.State.Encode()
	if err != nil {
		w.Fatal(err)
	}
	if w.State, err = DecodeState(stored); err != nil {
		w.Fatal(err)
	}
	w.Written = plan.Written
	return plan
}

func (w *world) file(name string) string {
	return string(w.store[w.Present[Place{w.layout.Branch, name}]])
}

func (w *world) wantFile(name, text string) {
	w.Helper()
	if got := w.file(name); !strings.Contains(got, text) || text == "" && got != "" {
		w.Errorf("%s is\n%s\nwant %q", name, got, text)
	}
}

func (w *world) wantRules(plan *Plan, want ...string) {
	w.Helper()
	var got []string
	for _, note := range plan.Notes {
		got = append(got, strings.TrimSpace(note.Finding.Rule+" "+note.ID.Name+" "+note.Finding.Object))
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

// item takes "cluster/name".
func item(id, stream string) task.Result {
	cluster, name, _ := strings.Cut(id, "/")
	return task.Result{Objects: objects(stream), InputDigest: fmt.Sprintf("%.4x", sha1.Sum([]byte(stream))), App: &application.Application{
		Name: name, Cluster: &application.Cluster{Name: cluster}, Destination: application.Destination{Name: cluster, Namespace: "shop"},
	}}
}

func pinned(i task.Result, at int) task.Result {
	i.Tree = &source.Tree{Pin: "stable", Ref: "refs/heads/stable", Commit: commit(at)}
	return i
}

func held(id string) task.Result {
	i := item(id, "")
	i.Held = true
	return i
}

func (m memory) PutLike(ctx context.Context, _ string, content []byte) (string, error) {
	return m.Put(ctx, content)
}
