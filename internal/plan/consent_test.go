package plan

import (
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
		"an omitted object": {nil, func(_ *world, r *run) { r.x.Omitted, r.x.Objects = r.x.Objects, objects(claim) }, "waiver"},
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
				b := w.add(w.builder(), rendered("a/root", ""))
				if !r.gone {
					w.add(b, r.x)
					r.listings.Add(r.owner, ownership.Listing{Applications: []*application.Application{r.x.App}})
				}
				return w.apply(o, w.finish(b, r.listings))
			}
			publish(from(1), c.before)

			o := from(2)
			o.Consent.Removals = []application.Filter{{Names: []string{"another"}}}
			plan := publish(o, c.after)
			if needed := c.want != ""; plan.LacksConsent != needed || needed != (len(plan.Held) == 1) || needed && !strings.Contains(plan.Findings[0].Message, c.want) {
				t.Fatalf("it holds %v with %v, want %q", plan.Held, plan.Findings, c.want)
			}
			o.Consent.Removals = []application.Filter{{Names: []string{"x"}}}
			if plan = publish(o, c.after); plan.LacksConsent || len(plan.Held) > 0 {
				t.Errorf("with consent it holds %v with %v", plan.Held, plan.Findings)
			}
		})
	}
}
