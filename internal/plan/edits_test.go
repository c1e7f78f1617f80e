package plan

import (
	"maps"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

func (w *world) editByHand(name, old, replacement string) {
	w.Helper()
	if !strings.Contains(w.file(name), old) {
		w.Fatalf("%s has no %q", name, old)
	}
	w.Present[filePath(name)], _ = w.store.Put(w.Context(), []byte(strings.Replace(w.file(name), old, replacement, 1)))
}

func TestAHandEditStays(t *testing.T) {
	const manifest = "clusters/a/x/manifest.yaml"
	w := newWorld(t)
	w.run(from(1), rendered("a/x", configMap(1)), rendered("a/y", service))
	w.editByHand(manifest, "value: v1", "value:   'v2' # For the outage.")
	for n, value := range []int{1, 3} {
		w.wantRules(w.run(from(n+2), rendered("a/x", configMap(value)), rendered("a/y", configMap(value))), "publish-edited x")
		w.wantFile(manifest, "outage")
	}
	w.wantFile("clusters/a/y/manifest.yaml", "v3")

	plan := w.run(from(4), rendered("a/x", configMap(2)), rendered("a/y", configMap(3)))
	if w.wantChanges(plan); len(plan.Held) > 0 {
		t.Errorf("it holds %v although the source agrees", plan.Held)
	}

	w.editByHand("argocd/clusters/a/x.yaml", "project: default", "project: frozen")
	w.wantRules(w.run(from(5), rendered("a/x", configMap(2)), rendered("a/y", configMap(3))), "publish-edited x")
	o := from(6)
	o.Consent.Removals = []Removal{naming("x")}
	w.wantChanges(w.run(o, rendered("a/x", configMap(2)), rendered("a/y", configMap(3))), "update x Application/argocd/x")
}

// A revert can bring back what Sluice removed, or take away what it added, whole clusters included.
func TestARevertStays(t *testing.T) {
	small, large := []result{rendered("a/x", service)}, []result{rendered("a/x", service), rendered("b/y", service)}
	for name, c := range map[string][2][]result{"of an addition": {small, large}, "of a removal": {large, small}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			run := func(o options, results []result) Plan {
				plan := w.run(o, results...)
				w.State.Branches = map[string]branch.BranchState{"rendered": {}}
				return plan
			}
			run(from(1), c[0])
			before := maps.Clone(w.Present)
			run(from(2).consenting(), c[1])
			after := w.Present
			w.Present = maps.Clone(before)

			if plan := run(from(3), c[1]); len(plan.Held) != 1 || !maps.Equal(w.Present, before) {
				t.Errorf("it holds %v and edits %v", plan.Held, plan.Files.Edits)
			}
			if run(from(4).consenting(), c[1]); !maps.Equal(w.Present, after) {
				t.Errorf("with consent the files are %v, want %v", w.Present.Paths(), after.Paths())
			}
			w.Present = maps.Clone(before)
			if plan := run(from(5), c[0]); len(plan.Findings) > 0 || !maps.Equal(w.Written, before) {
				t.Errorf("once the source agrees it reports %v", plan.Findings)
			}
		})
	}
}

func TestAnEditedParentHoldsOnlyTheChildrenThatWouldChangeIt(t *testing.T) {
	const parent = "clusters/c/root/manifest.yaml"
	w, s := newWorld(t), &tree{owners: map[string]ownership.Owner{"root": {}, "a": ownerOf("root", "")}}
	w.apply(from(1), s.discover(w, application.Filter{}, ""))
	w.editByHand(parent, "project: default", "project: frozen")

	s.version, s.owners["b"] = 1, ownerOf("root", "")
	for _, filter := range []application.Filter{{}, {Names: []string{"a", "b"}}} {
		o := from(2)
		o.Filter = filter
		w.wantRules(w.apply(o, s.discover(w, filter, "")), "publish-edited root", "publish-family b")
		w.wantFile(parent, "frozen")
		w.wantFile("clusters/c/a/manifest.yaml", "v1")
	}
}

func TestTheObjectsOfAFolderThatWasDeletedByHandAreStillLive(t *testing.T) {
	w, other := newWorld(t), rendered("a/y", service)
	w.run(from(1), rendered("a/x", claim), other)
	delete(w.Present, filePath("clusters/a/x/manifest.yaml"))
	w.wantRules(w.run(from(2), other), "publish-edited x", "publish-removal x PersistentVolumeClaim/data")
}

func TestAChildThatWasRevertedStaysOutOfItsParent(t *testing.T) {
	w, s := newWorld(t), &tree{owners: map[string]ownership.Owner{"root": {}, "a": ownerOf("root", "")}}
	w.apply(from(1), s.discover(w, application.Filter{}, ""))
	before := maps.Clone(w.Present)
	s.owners["b"] = ownerOf("root", "")
	w.apply(from(2), s.discover(w, application.Filter{}, ""))
	w.Present = maps.Clone(before)

	o := from(3)
	o.Consent.Removals = []Removal{naming("root")}
	if w.wantRules(w.apply(o, s.discover(w, application.Filter{}, "")), "publish-edited b"); !maps.Equal(w.Present, before) {
		t.Errorf("the parent is now\n%s", w.file("clusters/c/root/manifest.yaml"))
	}
}

func TestABlockedApplicationIsHeldLikeAnyOther(t *testing.T) {
	w := newWorld(t)
	w.run(from(1), rendered("a/x", configMap(1)), rendered("a/y", configMap(1)+"\n---\n"+service), rendered("b/z", configMap(1)))
	o := from(2)
	o.Blocked = map[application.ID][]finding.Finding{{Cluster: "a", Name: "x"}: {finding.Errorf("publish-blocked", "refused")}}
	// The Service moves to the blocked Application, so the one that has it must keep it.
	w.wantRules(w.run(o, rendered("a/x", configMap(2)+"\n---\n"+service), rendered("a/y", configMap(1)), rendered("b/z", configMap(2))), "publish-blocked x", "publish-family y")
	w.wantFile("clusters/a/x/manifest.yaml", "value: v1")
	w.wantFile("clusters/a/y/manifest.yaml", "kind: Service")
	w.wantFile("clusters/b/z/manifest.yaml", "value: v2")
}
