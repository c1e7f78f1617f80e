package plan

import (
	"maps"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/ownership"
)

// TestConsentRules publishes a/root and a/x, changes something about a/x, and expects it to be held until it has consent.
func TestConsentRules(t *testing.T) {
	type run struct {
		x        result
		owner    ownership.Owner
		listings ownership.Graph
		gone     bool
	}
	root, set := ownership.Owner{Cluster: "a", Name: "root"}, ownership.Owner{Set: "argocd/set"}
	for name, c := range map[string]struct {
		before, after func(*world, *run)
		// want is part of the message. It is empty if no consent is needed.
		want string
	}{
		"an update":        {after: func(_ *world, r *run) { r.x = rendered("a/x", configMap(2)) }},
		"one removal":      {after: func(_ *world, r *run) { r.gone = true }},
		"from file to set": {after: func(_ *world, r *run) { r.owner = set }},
		"a whole cluster": {
			func(_ *world, r *run) { r.x = rendered("b/x", configMap(1)) },
			func(_ *world, r *run) { r.gone = true }, "whole cluster",
		},
		"a lifecycle Application": {
			func(_ *world, r *run) { r.x.App.Lifecycle = true },
			func(_ *world, r *run) { r.gone = true }, "lifecycle",
		},
		"no record": {nil, func(w *world, r *run) { r.gone = true; delete(w.State.Clusters["a"].Applications, "x") }, "no record"},
		"skipped": {nil, func(_ *world, r *run) {
			r.gone = true
			r.listings.Add(ownership.Owner{}, ownership.Listing{Skipped: []string{"x"}})
		}, "skip"},
		"new parent": {nil, func(_ *world, r *run) { r.owner = root }, "to the parent root"},
		"a set that never deletes": {
			func(_ *world, r *run) { r.owner = set },
			func(_ *world, r *run) { r.gone = true; r.listings.Add(set, ownership.Listing{NeverDeletes: true}) }, "applicationsSync",
		},
		"an omitted object":    {nil, func(_ *world, r *run) { r.x.Omitted, r.x.Objects = r.x.Objects, objects(claim) }, "waiver"},
		"emptied by its files": {nil, func(_ *world, r *run) { r.x = rendered("a/x", "") }, "renders nothing"},
		"emptied by its templates": {
			func(_ *world, r *run) { r.x.ValuesDigest = "on" },
			func(_ *world, r *run) { r.x = rendered("a/x", ""); r.x.ValuesDigest = "on" }, "renders nothing",
		},
		"turned off by its values": {
			func(_ *world, r *run) { r.x.ValuesDigest = "on" },
			func(_ *world, r *run) { r.x = rendered("a/x", ""); r.x.ValuesDigest = "off" }, "",
		},
		"an object of a lifecycle Application": {
			func(_ *world, r *run) { r.x = rendered("a/x", configMap(1)+service); r.x.App.Lifecycle = true },
			func(_ *world, r *run) { r.x.App.Lifecycle = true }, "leaves a lifecycle",
		},
		"another hub": {
			func(_ *world, r *run) { r.x = rendered("b/x", ""); r.x.App.Cluster.Instance = "east" },
			func(_ *world, r *run) { r.x = rendered("b/x", ""); r.x.App.Cluster.Instance = "west" }, "hub east to hub west",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			publish := func(o options, change func(*world, *run)) Plan {
				r := run{x: rendered("a/x", configMap(1)), listings: ownership.Graph{}}
				if change != nil {
					change(w, &r)
				}
				b := w.add(w.builder(), rendered("a/root", ""), rendered("a/other", service))
				if !r.gone {
					w.add(b, r.x)
					r.listings.Add(r.owner, ownership.Listing{Applications: []*application.Application{r.x.App}})
				}
				return w.apply(o, w.finish(b, r.listings))
			}
			publish(from(1), c.before)

			o := from(2)
			o.Consent.Removals = []Removal{naming("another")}
			plan := publish(o, c.after)
			if needed := c.want != ""; needed != (len(plan.Held) == 1) || needed && !strings.Contains(plan.Findings[0].Message, c.want) {
				t.Fatalf("it holds %v with %v, want %q", plan.Held, plan.Findings, c.want)
			}
			o.Consent.Removals = []Removal{naming("x")}
			if plan = publish(o, c.after); len(plan.Held) > 0 {
				t.Errorf("with consent it holds %v with %v", plan.Held, plan.Findings)
			}
		})
	}
}

func naming(application string, objects ...string) Removal {
	removal := Removal{Objects: objects, File: "sluice.hcl", Line: 3}
	removal.Applications.Names = []string{application}
	return removal
}

func TestABlockCoversOnlyWhatItWasFirstPublishedWith(t *testing.T) {
	w, n := newWorld(t), 0
	run := func(x, y string, removals ...Removal) Plan {
		n++
		o := from(n)
		o.Consent.Removals = removals
		return w.run(o, rendered("a/x", configMap(1)+x), rendered("b/x", configMap(1)+y))
	}
	const warning = "publish-drops-data x PersistentVolumeClaim/data"
	run(claim+secret("key"), claim)
	w.wantRules(run("", claim, naming("x", "PersistentVolumeClaim/*")), "publish-removal x Secret/key")
	// The block was published for b/x, and not for a/x, which was held.
	w.wantRules(run(secret("key"), claim, naming("x", "PersistentVolumeClaim/*")), warning)
	plan := run(secret("key"), "", naming("x", "PersistentVolumeClaim/*"))
	w.wantRules(plan, "publish-removal x PersistentVolumeClaim/data")
	if remedy := plan.Findings[0].Remedy; !strings.Contains(remedy, "sluice.hcl:3 was published before") {
		t.Errorf("the remedy is %q", remedy)
	}
	w.wantRules(run(secret("key"), "", naming("x", "PersistentVolumeClaim/*"), naming("x", "PersistentVolumeClaim/*")), warning)
}

func TestABlockWithGlobsEndsWithItsCommit(t *testing.T) {
	glob, exact := naming("x*"), naming("x")
	for name, c := range map[string]struct {
		removal Removal
		// first is the run that the block is first published with.
		first         func(*world, options)
		second, holds int
	}{
		"another shard of the commit": {glob, onlyB, 2, 0},
		"a later commit":              {glob, onlyB, 3, 1},
		"a later commit, and a name":  {exact, onlyB, 3, 0},
		"after a failure":             {glob, func(w *world, o options) { w.run(o, held("a/x"), rendered("b/y", service)) }, 3, 1},
		"after the loss had to wait": {glob, func(w *world, o options) {
			w.run(o, rendered("a/x", service), rendered("a/z", claim).failing(), rendered("b/y", service))
		}, 3, 0},
		"after the record was lost": {exact, func(w *world, o options) {
			w.run(o, rendered("a/x", service+claim), rendered("b/y", service))
			w.State.Removals = nil
		}, 3, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.run(from(1), rendered("a/x", service+claim), rendered("b/y", service))
			c.removal.Text = "{ the block }"
			with := func(n int) options {
				o := from(n)
				o.Consent = Consent{Removals: []Removal{c.removal}, ReadFile: func(at, _ string) string { return map[string]string{commit(2): c.removal.Text}[at] }}
				return o
			}
			c.first(w, with(2))
			if plan := w.run(with(c.second), rendered("a/x", service), rendered("b/y", service)); len(plan.Held) != c.holds {
				t.Errorf("it holds %v, want %d", plan.Held, c.holds)
			}
		})
	}
}

func onlyB(w *world, o options) {
	o.Filter.Clusters = []string{"b"}
	w.run(o, rendered("b/y", service))
}

func TestAnObjectThatWasNotPrunedStillGoesWithItsApplication(t *testing.T) {
	for options, want := range map[string][]string{"Prune=false": {"publish-removal x PersistentVolumeClaim/data"}, "Prune=false,Delete=false": nil} {
		w, other := newWorld(t), rendered("a/y", configMap(1))
		w.run(from(1), rendered("a/x", service+withOptions(claim, options)), other)
		w.wantRules(w.run(from(2), rendered("a/x", service), other))
		w.wantRules(w.run(from(3), rendered("a/x", service), other))
		w.wantRules(w.run(from(4), other), want...)
	}
}

func TestOtherValuesDoNotReleaseAnEmptiedApplication(t *testing.T) {
	w := newWorld(t)
	for n, c := range []struct{ objects, values string }{{service, "a"}, {"", "a"}, {"", "b"}} {
		x := rendered("a/x", c.objects)
		x.ValuesDigest = c.values
		if plan := w.run(from(n+1), x, rendered("a/y", configMap(1))); len(plan.Held) != min(n, 1) {
			t.Errorf("run %d holds %v", n+1, plan.Held)
		}
	}
}

func TestAProtectionCountsOnlyOnTheLiveBranch(t *testing.T) {
	w := newWorld(t)
	w.run(from(1), rendered("a/x", service+claim))
	w.Live = maps.Clone(w.Present)
	w.run(from(2), rendered("a/x", service+withOptions(claim, "Prune=false")))
	w.wantRules(w.run(from(3), rendered("a/x", service)), "publish-removal x PersistentVolumeClaim/data")
}

func TestOneBlockIsPrintedForAChangeToTheFleet(t *testing.T) {
	w := newWorld(t)
	w.run(from(1), rendered("a/x", configMap(1)+claim), rendered("b[1]/${y}", configMap(1)+claim))
	plan := w.run(from(2), rendered("a/x", configMap(1)), rendered("b[1]/${y}", configMap(1)))
	const want = `:

removal {
  clusters     = ["a", "b\\[1]"]
  applications = ["$${y}", "x"]
  objects      = ["PersistentVolumeClaim/data"]
}`
	if len(plan.Findings) != 2 || plan.Findings[0].Finding != plan.Findings[1].Finding || !strings.HasSuffix(plan.Findings[0].Remedy, want) {
		t.Errorf("the findings are %+v", plan.Findings[0].Remedy)
	}
}

func TestRemovingMostNeedsConsent(t *testing.T) {
	for _, c := range []struct {
		before, after string
		held          int
	}{
		{"a/1 a/2", "a/1", 0},
		{"a/1 a/2 a/3", "a/1", 2},
		{"a/1 a/2 a/3 a/4", "a/1 a/2", 0},
		{"a/1 a/2 a/3 b/1 b/2 b/3 b/4", "a/1 b/1 b/2 b/3", 2},
		{"a/1 a/empty", "a/empty", 1},
		{"a/1 a/empty", "a/1", 0},
	} {
		w := newWorld(t)
		var plan Plan
		for n, ids := range []string{c.before, c.after} {
			var results []result
			for id := range strings.FieldsSeq(ids) {
				results = append(results, rendered(id, map[bool]string{false: configMap(1)}[id == "a/empty"]))
			}
			plan = w.run(from(n+1), results...)
		}
		if len(plan.Held) != c.held {
			t.Errorf("from %s to %s it holds %v, want %d", c.before, c.after, plan.Held, c.held)
		}
	}
}
