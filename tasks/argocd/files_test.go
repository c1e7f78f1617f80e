package argocd

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
)

func TestTopmost(t *testing.T) {
	leaf := func(file string) *candidate { return &candidate{file: file} }
	parent := func(file string, includes ...string) *candidate {
		return &candidate{file: file, includes: includes, likelyParent: true}
	}
	altered := func(c *candidate) *candidate {
		c.base = argoapp.Base{AlteredBy: "kustomization.yaml"}
		return c
	}
	for _, test := range []struct {
		name    string
		waiting []*candidate
		want    []string
	}{
		{"nothing is waiting", nil, nil},
		{"unrelated Applications go together", []*candidate{leaf("b"), leaf("a")}, []string{"a", "b"}},
		{"only the top of a chain", []*candidate{leaf("c"), parent("b", "c"), parent("a", "b")}, []string{"a"}},
		{"likely parents go before the others", []*candidate{leaf("a"), parent("b"), parent("c", "d")}, []string{"b", "c"}},
		{"a root may include itself", []*candidate{parent("a", "a", "b"), leaf("b")}, []string{"a"}},
		{"a cycle starts where the most is included", []*candidate{parent("a", "b"), parent("b", "a", "c"), leaf("c")}, []string{"b"}},
		{"an even cycle starts with its first file", []*candidate{parent("a", "b"), parent("b", "a")}, []string{"a"}},
		{"a cycle goes before unrelated Applications", []*candidate{leaf("a"), parent("b", "c"), parent("c", "b")}, []string{"b"}},
		{"a likely parent goes before a cycle", []*candidate{parent("a"), parent("b", "c"), parent("c", "b")}, []string{"a"}},
		{"a manifest that a kustomization changes is left out", []*candidate{altered(leaf("a")), leaf("b")}, []string{"b"}},
		{"unless it builds that kustomization itself", []*candidate{altered(parent("a", "a"))}, []string{"a"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			for _, c := range slices.SortedFunc(maps.Keys(topmost(test.waiting)), compareCandidates) {
				got = append(got, c.file)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
