package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// However runs are filtered and shuffled, each Application ends as the newest run that covered it had it.
func TestRunsInAnyOrderEndAsTheNewestSays(t *testing.T) {
	ids := []application.ID{{Cluster: "a", Name: "x-a"}, {Cluster: "a", Name: "y-a"}, {Cluster: "b", Name: "x-b"}, {Cluster: "b", Name: "y-b"}}
	filters := []application.Filter{{}, {}, {Clusters: []string{"a"}}, {Clusters: []string{"b"}}, {Names: []string{"x-*"}}, {Clusters: []string{"b"}, Names: []string{"y-*"}}}
	for seed := range uint64(300) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		// Value 0 is an Application that the commit lacks.
		values := make([]map[application.ID]int, 6)
		for n := 1; n < len(values); n++ {
			values[n] = map[application.ID]int{}
			for _, id := range ids {
				values[n][id] = random.IntN(3)
			}
		}
		newest := map[application.ID]int{}
		for range 10 {
			n := 1 + random.IntN(5)
			rules := from(n).consenting()
			rules.Filter = filters[random.IntN(len(filters))]
			f := w.builder()
			for _, id := range ids {
				if values[n][id] > 0 {
					f.EndCluster(id.Cluster, false)
				}
				if !rules.Filter.Has(id) {
					continue
				}
				if values[n][id] > 0 {
					w.add(f, rendered(id.Cluster+"/"+id.Name, configMap(values[n][id])))
				}
				// A filtered run leaves no record of what neither it nor the branch has heard of.
				state, known := w.State.Clusters[id.Cluster]
				if len(rules.Filter.Names) > 0 {
					known = values[n][id] > 0 || state.LaterRuns[id.Name].SourceCommit != "" || w.file(argoFile(id)) != ""
				} else if !known {
					known = rules.Filter.IsZero() || slices.ContainsFunc(ids, func(other application.ID) bool { return other.Cluster == id.Cluster && values[n][other] > 0 })
				}
				if known {
					newest[id] = max(newest[id], n)
				}
			}
			w.apply(rules, w.finish(f, nil))
			for _, id := range ids {
				got, want := w.file(manifestFile(id)), values[newest[id]][id]
				if want == 0 && got != "" || want > 0 && !strings.Contains(got, fmt.Sprint("value: v", want)) {
					t.Fatalf("seed %d: after commit %d with %v, %v is %q, want value %d of commit %d", seed, n, rules.Filter, id, got, want, newest[id])
				}
			}
		}
	}
}

func TestPins(t *testing.T) {
	w, manifest := newWorld(t), "clusters/a/x/manifest.yaml"
	w.run(from(1), pinned(rendered("a/x", configMap(2)), 2), pinned(rendered("a/y", configMap(2)), 2))

	w.wantRules(w.run(from(1), pinned(rendered("a/x", configMap(1)), 1)), "publish-superseded x", "publish-superseded y")
	w.wantFile(manifest, "v2")

	plan := w.run(from(2), pinned(rendered("a/x", configMap(1)), 1), pinned(rendered("a/y", configMap(1)), 1))
	w.wantRules(plan, "publish-pin-moved x", "publish-pin-moved y")
	w.wantFile(manifest, "v2")

	// This run can't know whether y is gone, or its pin is stale.
	rules, f := from(2), w.builder()
	rules.Filter.Names = []string{"y"}
	f.EndCluster("a", false)
	w.apply(rules, w.finish(f, nil))
	w.wantFile("clusters/a/y/manifest.yaml", "v2")

	w.wantRules(w.run(from(2), pinned(rendered("a/x", configMap(3)), 3), pinned(rendered("a/y", configMap(3)), 3)))
	w.wantFile(manifest, "v3")
}

func TestAnOlderRunDoesNotChangeTheSiteSettings(t *testing.T) {
	w := newWorld(t)
	w.run(from(2), rendered("a/x", configMap(1)))
	w.layout.RepoURL = "https://old.example.com/fleet.git"
	if plan := w.run(from(1), rendered("a/x", configMap(1))); len(plan.Files.Edits) > 0 {
		t.Errorf("it edits %v", plan.Files.Edits.Paths())
	}
}

func TestRemovalLimit(t *testing.T) {
	var full []result
	for i := range 13 {
		full = append(full, rendered(fmt.Sprint("a/x", i), configMap(1)))
		full[i].ValuesDigest = "on"
	}
	lifecycle := rendered("a/lifecycle", configMap(1))
	lifecycle.App.Lifecycle = true
	rest := []result{lifecycle, rendered("b/y", configMap(1))}
	emptied := []result{rendered("a/x0", ""), rendered("a/x1", ""), rendered("a/x2", "")}

	for i := range emptied {
		emptied[i].ValuesDigest = "off"
	}
	failed := []result{held("a/x0"), held("a/x1")}
	for i := range failed {
		failed[i].App.Destination.Namespace = "elsewhere"
	}

	for name, c := range map[string]struct {
		items         []result
		held, changed int
	}{
		"five go":                 {slices.Concat(full[5:], rest), 0, 5},
		"six go":                  {slices.Concat(full[6:], rest), 6, 0},
		"three go, three empty":   {slices.Concat(emptied, full[6:], rest), 6, 0},
		"two go, three empty":     {slices.Concat(emptied, full[5:], rest), 0, 5},
		"a lifecycle goes":        {slices.Concat(full[1:], rest[1:]), 1, 1},
		"a cluster goes":          {slices.Concat(full, rest[:1]), 1, 0},
		"everything goes":         {nil, 15, 0},
		"failures are no removal": {slices.Concat(failed, full[7:], rest), 0, 5},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.run(from(1), slices.Concat(full, rest)...)
			before := maps.Clone(w.Present)
			plan := w.run(from(2), c.items...)
			if len(plan.Held) != c.held || len(plan.Applications) != c.changed {
				t.Fatalf("it holds %v and changes %v", plan.Held, plan.Applications)
			}
			for _, id := range plan.Held {
				for _, name := range []string{manifestFile(id), argoFile(id), "argocd/root/" + id.Cluster + ".yaml"} {
					if at := filePath(name); w.Present[at] != before[at] {
						t.Errorf("%s changed", name)
					}
				}
			}
			if plan = w.run(from(2).consenting(), c.items...); len(plan.Held) != 0 || len(plan.Applications) != c.held {
				t.Errorf("with consent it holds %v and changes %v", plan.Held, plan.Applications)
			}
		})
	}
}

func TestChangesThatMakeArgoCDDeleteNeedConsent(t *testing.T) {
	under := func(hub string) result {
		i := rendered("a/x", configMap(1))
		i.App.Cluster.Instance = hub
		return i
	}
	w := newWorld(t)
	w.run(from(1), under("east"))
	w.wantRules(w.run(from(2), under("")))
	w.wantRules(w.run(from(3), under("west")), "publish-removal x")
	w.wantFile("argocd/root/east/a.yaml", "path: argocd/clusters/a")

	w.run(from(3).consenting(), under("west"))
	w.wantFile("argocd/root/west/a.yaml", "path: argocd/clusters/a")
	w.wantFile("argocd/root/east/a.yaml", "")
	w.wantFile("argocd/root/east/_empty.yaml", "no clusters")
	w.wantFile("argocd/hubs/east/manifest.yaml", "path: argocd/root/east")

	w.layout.Namespace = "gitops"
	if _, err := w.plan(from(4), w.fleet(under("west"))); err == nil || !strings.Contains(err.Error(), "from argocd to gitops") {
		t.Errorf("a new namespace returns %v", err)
	}
}

func TestOmittedAndDataHoldingObjects(t *testing.T) {
	const (
		secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: '123', namespace: shop}}\n"
		claim  = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {name: other}}}\n"
		// Text that only looks like an object.
		decoy = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {name: \"---\\nkind: Namespace\\n\"}}\n"
	)
	for _, perObject := range []bool{false, true} {
		w := newWorld(t)
		w.layout.FilePerObject = perObject
		w.run(from(1), rendered("a/x", secret+claim+decoy))

		omitting := rendered("a/x", claim+decoy)
		omitting.Omitted = objects(strings.Replace(secret, ", namespace: shop", "", 1))
		w.wantRules(w.run(from(2), omitting), "publish-removal x Secret/123")
		w.wantRules(w.run(from(2).consenting(), omitting))
		w.wantRules(w.run(from(3), omitting))

		w.wantRules(w.run(from(4), rendered("a/x", strings.Replace(claim, "name: data", "name: data, namespace: shop", 1))))
		w.wantRules(w.run(from(5).consenting(), rendered("a/x", decoy)), "publish-drops-data x PersistentVolumeClaim/data")
	}
}

// A run that loses a race plans again, and must keep the values that the winner published.
func TestRandomValuesComeFromTheCurrentBranch(t *testing.T) {
	w := newWorld(t)
	random := rendered("a/x", configMap(9))
	random.Random = volatile.Compare(random.Objects, rendered("a/x", configMap(8)).Objects)
	loser := w.fleet(random)
	if _, err := w.plan(from(2), loser); err != nil {
		t.Fatal(err)
	}
	w.run(from(1), rendered("a/x", configMap(1)))
	if plan := w.apply(from(2), loser); len(plan.Files.Edits) > 0 {
		t.Errorf("it edits %v", plan.Files.Edits.Paths())
	}
	w.wantFile("clusters/a/x/manifest.yaml", "v1")
}

func TestFifteenThousandApplicationsOnOneCluster(t *testing.T) {
	w, one := newWorld(t), objects(configMap(1))
	var items []result
	for i := range 15_000 {
		items = append(items, rendered(fmt.Sprintf("a/x%05d", i), ""))
		items[i].Objects = one
	}
	w.wantRules(w.run(from(1), items...))
	sizes := map[string]int{}
	for at, id := range w.Present {
		if strings.HasPrefix(at.Path, "argocd/clusters/") {
			sizes[path.Dir(at.Path)] += len(w.store.blobs[id])
		}
	}
	if largest := slices.Max(slices.Collect(maps.Values(sizes))); len(sizes) != 15 || largest > 1_000_000 {
		t.Errorf("there are %d groups, the largest of %d bytes", len(sizes), largest)
	}
	w.wantFile("argocd/root/a.yaml", "path: argocd/clusters/a/15\n")

	// One that sorts first must push no other into the next group.
	plan := w.run(from(2), append(items[:10:10], append(w.heldFrom(items[10:]), rendered("a/first", configMap(1)))...)...)
	if len(plan.Applications) != 1 {
		t.Errorf("%d Applications change", len(plan.Applications))
	}
	w.wantFile("argocd/clusters/a/16/first.yaml", "name: first")
}

func (w *world) heldFrom(items []result) []result {
	items = slices.Clone(items)
	for i := range items {
		items[i].Held = true
	}
	return items
}

func TestForeignFilesInTheWay(t *testing.T) {
	for _, name := range []string{"clusters", "clusters/a/x", "clusters/a/x/manifest.yaml", "clusters/a/x/manifest.yaml/notes", "argocd/bootstrap/manifest.yaml"} {
		w := newWorld(t)
		w.Present[filePath(name)], _ = w.store.Put(t.Context(), []byte("mine"))
		if _, err := w.plan(from(1), w.fleet(rendered("a/x", ""))); err == nil || !strings.HasPrefix(err.Error(), name+" is in the way") {
			t.Errorf("%s returns %v", name, err)
		}
	}
}
