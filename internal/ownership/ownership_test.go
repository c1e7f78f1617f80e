package ownership

import (
	"slices"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func id(name string) application.ID { return application.ID{Cluster: "c", Name: name} }

func lists(names ...string) (listing Listing) {
	for _, name := range names {
		listing.Applications = append(listing.Applications, &application.Application{Name: name, Cluster: &application.Cluster{Name: "c"}})
	}
	return listing
}

var (
	files     = Owner{}
	fileSet   = Owner{Set: "argocd/set"}
	root      = Parent(id("root"))
	middle    = Parent(id("middle"))
	middleSet = Owner{Cluster: "c", Name: "middle", Set: "argocd/set"}
)

func TestWhichOwnerWins(t *testing.T) {
	for name, c := range map[string]struct {
		graph Graph
		want  Owner
	}{
		"a parent over a file":             {Graph{files: lists("x"), root: lists("x")}, root},
		"an ApplicationSet over a file":    {Graph{files: lists("x"), fileSet: lists("x")}, fileSet},
		"an ApplicationSet over a parent":  {Graph{middle: lists("x"), middleSet: lists("x")}, middleSet},
		"the last of two parents, by name": {Graph{middle: lists("x"), root: lists("x")}, root},
		"never the Application itself":     {Graph{fileSet: lists("x"), Parent(id("x")): lists("x")}, fileSet},
	} {
		if got := c.graph.Owners()[id("x")]; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAncestry(t *testing.T) {
	parents := map[string]string{"leaf": "middle", "middle": "root", "self": "self", "ping": "pong", "pong": "ping"}
	for start, want := range map[string][]string{"": nil, "root": {"root"}, "leaf": {"leaf", "middle", "root"}, "self": {"self"}, "ping": {"ping", "pong"}} {
		if got := slices.Collect(Ancestry(start, func(name string) string { return parents[name] })); !slices.Equal(got, want) {
			t.Errorf("from %q: got %q, want %q", start, got, want)
		}
	}
}

// The branch has root, which lists middle, whose ApplicationSet lists x.
func TestWhatAFailureMayExplain(t *testing.T) {
	other, failed := Parent(id("other")), Listing{Failed: true}
	for name, c := range map[string]struct {
		graph                   Graph
		unrecorded              bool
		removal, move, addition bool
	}{
		"nothing failed":                {graph: Graph{files: lists("root", "new"), root: lists("middle"), middleSet: {}}},
		"its ApplicationSet failed":     {graph: Graph{files: lists("new"), middleSet: failed}, removal: true, move: true},
		"its ApplicationSet is partial": {graph: Graph{middleSet: {BlocksRemovals: true}}, removal: true},
		"its parent failed":             {graph: Graph{files: lists("new"), middle: failed}, removal: true, move: true, addition: true},
		"its grandparent failed":        {graph: Graph{root: failed}, removal: true, move: true},
		"a file failed":                 {graph: Graph{files: failed}, removal: true, move: true},
		"another parent failed":         {graph: Graph{root: failed, middleSet: {}}, removal: true},
		"a leaf failed":                 {graph: Graph{other: failed, middleSet: {}}},
		"a likely parent failed":        {graph: Graph{other: {Failed: true, MayHideApplications: true}, middleSet: {}}, removal: true},
		"a leaf failed, with no state":  {graph: Graph{other: failed, middleSet: {}}, unrecorded: true, removal: true, move: true},
		"its parent failed elsewhere": {graph: Graph{
			root:                           {Applications: []*application.Application{{Name: "middle", Cluster: &application.Cluster{Name: "d"}}}},
			{Cluster: "d", Name: "middle"}: failed,
		}, removal: true, move: true},
	} {
		f := c.graph.Failures(Published{
			Owners:     Owners{id("root"): files, id("middle"): root, id("x"): middleSet},
			Parents:    map[application.ID]bool{{}: true, id("root"): true, id("middle"): true},
			IsRecorded: func(application.ID) bool { return !c.unrecorded },
		})
		got := [3]bool{f.MayExplainRemoval(id("x")), f.MayExplainMove(id("x")), f.MayExplainAddition(id("new"))}
		if want := [3]bool{c.removal, c.move, c.addition}; got != want {
			t.Errorf("%s: removal, move and addition are %v, want %v", name, got, want)
		}
	}
}

func TestWhatAnotherCommitMayHaveMissed(t *testing.T) {
	owners := Owners{id("root"): files, id("middle"): root, id("x"): middleSet}
	for owner, want := range map[Owner]bool{middleSet: true, middle: true, root: true, files: true, fileSet: false, Parent(id("x")): false} {
		if got := (Graph{owner: {Failed: true}}).MayHaveMissed(id("x"), owners); got != want {
			t.Errorf("after %v failed: got %t", owner, got)
		}
	}
}
