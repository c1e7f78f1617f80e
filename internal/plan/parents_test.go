package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/ownership"
)

// tree is a repository with the parents root and middle, each of which may render a set, and some leaves.
type tree struct {
	// owners has each Application that is declared, though perhaps by a parent or set that isn't.
	owners map[string]ownership.Owner
	// sets has the parents that render one, and whether it is handed over.
	sets    map[string]bool
	version int
	// withoutFinalizer names an Application that has none.
	withoutFinalizer string
}

func ownerOf(parent, set string) ownership.Owner {
	if parent == "" {
		return ownership.Owner{}
	}
	return ownership.Owner{Cluster: "c", Name: parent, Set: set}
}

const theSet = "argocd/set"

func (s *tree) mutate(random *rand.Rand) {
	s.version++
	parent := []string{"root", "middle"}[random.IntN(2)]
	places := []ownership.Owner{{}, ownerOf("root", ""), ownerOf("root", theSet), ownerOf("middle", ""), ownerOf("middle", theSet)}
	switch leaf := string(rune('a' + random.IntN(4))); random.IntN(10) {
	case 0:
		delete(s.sets, parent)
	case 1, 2:
		s.sets[parent] = random.IntN(3) == 0
	case 3:
		s.owners["middle"] = places[random.IntN(3)]
	case 4:
		delete(s.owners, []string{leaf, leaf, "middle"}[random.IntN(3)])
	default:
		s.owners[leaf] = places[random.IntN(len(places))]
	}
}

func (s *tree) lists(name string) bool {
	owner, declared := s.owners[name]
	_, hasSet := s.sets[owner.Name]
	return declared && (owner.Name == "" || s.lists(owner.Name) && (owner.Set == "" || hasSet))
}

// discover does what the argocd and render tasks would. broken names an Application, or a parent's set as PARENT/set.
func (s *tree) discover(w *world, filter application.Filter, broken string) *branch.Fleet {
	f, listings := w.builder(), ownership.Graph{}
	var list func(owner ownership.Owner) (stream string)
	render := func(name string) (stream string) {
		_, hasSet := s.sets[name]
		if stream = configMap(s.version) + list(ownerOf(name, "")); hasSet {
			list(ownerOf(name, theSet))
			stream += "---\n{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: set, namespace: argocd}, spec: {}}\n"
		}
		return stream
	}
	list = func(owner ownership.Owner) (stream string) {
		listing := ownership.Listing{HandedOver: owner.Set != "" && s.sets[owner.Name]}
		listing.Failed = owner.Set != "" && broken == owner.Name+"/set"
		listing.MayHideApplications = listing.Failed
		for _, name := range slices.Sorted(maps.Keys(s.owners)) {
			if s.owners[name] != owner || listing.Failed {
				continue
			}
			i := held("c/" + name)
			if name == broken {
				listings.Add(ownerOf(name, ""), ownership.Listing{Failed: true, MayHideApplications: len(name) > 1})
			} else {
				i = rendered("c/"+name, render(name))
			}
			if name == s.withoutFinalizer {
				i.App.ArgoCD.Finalizers = nil
			}
			i.App.Parent, listing.Applications = owner.Name, append(listing.Applications, i.App)
			stream += "---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: " + name + "}, spec: {source: {path: elsewhere}}}\n"
			if filter.Has(i.App.ID()) {
				w.add(f, i)
			}
		}
		listings.Add(owner, listing)
		return stream
	}
	list(ownership.Owner{})
	return w.finish(f, listings)
}

// holders follows the branch as Argo CD would, and says what applies each Application that has manifests, and each set.
func (w *world) holders() map[string][]string {
	holders := map[string][]string{}
	published, err := w.Fleet(w.store)
	w.must(err)
	var follow func(name, holder string)
	follow = func(name, holder string) {
		app := published.Find(application.ID{Cluster: "c", Name: name})
		if app == nil || len(app.Manifests) == 0 {
			return
		}
		holders[name] = append(holders[name], holder)
		b, err := branch.ReadParent(w.store, app.Manifests)
		w.must(err)
		for _, object := range b.Objects {
			if argoapp.IsSet(object.Document) {
				holders[name+"/set"] = []string{name}
			} else if argoapp.IsApplication(object.Document) && !slices.ContainsFunc(b.Children, func(e branch.Child) bool { return e.Digest == object.Digest }) {
				w.Errorf("%s has %s with its old source", name, object.Name)
			}
		}
		for _, e := range b.Children {
			follow(e.Name, name+" "+e.Set)
		}
	}
	for id, app := range published.All {
		if app.HasArgoFile() {
			follow(id.Name, "the argocd folder")
		}
	}
	return holders
}

// TestNoChildIsLostOrMovedWithoutConsent runs random histories of edits, failures and filters.
func TestNoChildIsLostOrMovedWithoutConsent(t *testing.T) {
	for seed := range uint64(60) {
		w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
		s := &tree{sets: map[string]bool{"root": false}, owners: map[string]ownership.Owner{
			"root": {}, "middle": ownerOf("root", ""), "a": ownerOf("root", theSet), "b": ownerOf("middle", ""),
		}}
		w.apply(from(1), s.discover(w, application.Filter{}, ""))
		history := fmt.Sprint("seed ", seed)
		for n := 2; n < 10; n++ {
			s.mutate(random)
			rules, consents := from(n), random.IntN(3) == 0
			if consents {
				rules = rules.consenting()
			}
			if random.IntN(4) == 0 {
				rules.Filter.Names = []string{[]string{"root", "middle", "a", "b"}[random.IntN(4)]}
			}
			broken := []string{"", "", "", "", "root", "middle", "root/set", "middle/set", "a"}[random.IntN(9)]
			before := w.holders()
			w.apply(rules, s.discover(w, rules.Filter, broken))
			after := w.holders()
			history += fmt.Sprintf("\n%v, consent %t, only %v, broken %q\n\t-> %q", *s, consents, rules.Filter.Names, broken, after)

			for name, was := range before {
				is, parent := after[name], was[0]
				switch isSet := name == parent+"/set"; {
				case len(is) > 1:
					t.Fatalf("%s is applied twice: %s", name, history)
				case is == nil && s.lists(name):
					t.Fatalf("%s is lost: %s", name, history)
				case consents:
				case is == nil && isSet && slices.ContainsFunc(slices.Collect(maps.Values(before)), func(h []string) bool { return h[0] == parent+" "+theSet }):
					t.Fatalf("%s vanishes with Applications in it: %s", name, history)
				case is != nil && !slices.Equal(is, was):
					t.Fatalf("%s changes its owner: %s", name, history)
				}
			}
		}
		fresh := newWorld(t)
		fresh.apply(from(10), s.discover(fresh, application.Filter{}, ""))
		w.apply(from(10).consenting(), s.discover(w, application.Filter{}, ""))
		inUse := maps.Clone(w.Present)
		maps.DeleteFunc(inUse, func(at branch.FilePath, _ string) bool { return slices.Contains(w.keptFolders(), path.Dir(at.Path)) })
		if !maps.Equal(inUse, fresh.Present) {
			t.Fatalf("a clean run leaves %q, and on a new branch %q: %s", w.holders(), fresh.holders(), history)
		}
	}
}

func TestNoParentPointsAtAMissingFolder(t *testing.T) {
	const parent = "clusters/c/root/manifest.yaml"
	w, s := newWorld(t), &tree{owners: map[string]ownership.Owner{"root": {}, "a": ownerOf("root", ""), "b": ownerOf("root", "")}}
	// a may be live, so the parent can neither list it nor leave it out.
	plan := w.apply(from(1), s.discover(w, application.Filter{}, "a"))
	w.wantRules(plan, "publish-unborn root Application/a")
	w.wantFile(parent, "")
	w.wantFile("clusters/c/b/manifest.yaml", "v0")

	if plan = w.apply(from(2), s.discover(w, application.Filter{}, "")); len(plan.Changes) != 6 {
		t.Errorf("the changes are %v, want three Applications and their objects", plan.Changes)
	}
	s.owners["d"] = ownerOf("root", "")
	if plan = w.apply(from(3), s.discover(w, application.Filter{}, "d")); len(plan.Findings)+len(plan.Files.Edits) > 0 {
		t.Errorf("a new child that fails gives %v and edits %v", plan.Findings, plan.Files.Edits)
	}
}

func TestACascadeGoesThroughParentsAndSets(t *testing.T) {
	w, s := newWorld(t), &tree{sets: map[string]bool{"middle": false}, owners: map[string]ownership.Owner{
		"root": {}, "middle": ownerOf("root", ""), "a": ownerOf("middle", theSet),
	}}
	w.apply(from(1), s.discover(w, application.Filter{}, ""))
	delete(s.owners, "middle")
	w.wantChanges(w.apply(from(2).consenting(), s.discover(w, application.Filter{}, "")),
		"delete a ConfigMap/shop/c", "delete middle Application/argocd/a", "delete middle ApplicationSet/argocd/set", "delete middle ConfigMap/shop/c", "delete root Application/argocd/middle")
}

func TestASetInAParentThatMovesIsCreatedAgain(t *testing.T) {
	w, s := newWorld(t), &tree{sets: map[string]bool{"middle": false}, owners: map[string]ownership.Owner{"root": {}, "middle": ownerOf("root", "")}}
	w.apply(from(1), s.discover(w, application.Filter{}, ""))
	s.owners["middle"] = ownership.Owner{}
	w.wantChanges(w.apply(from(2).consenting(), s.discover(w, application.Filter{}, "")),
		"create middle Application/argocd/middle", "create middle ApplicationSet/argocd/set", "delete middle ApplicationSet/argocd/set",
		"create middle ConfigMap/shop/c", "delete middle ConfigMap/shop/c", "delete root Application/argocd/middle")
}

func TestASetIsNotPublishedInASecondParent(t *testing.T) {
	w, s := newWorld(t), &tree{sets: map[string]bool{"middle": false}, owners: map[string]ownership.Owner{
		"root": {}, "middle": ownerOf("root", ""), "a": ownerOf("middle", theSet),
	}}
	w.apply(from(1), s.discover(w, application.Filter{}, ""))
	s.sets, s.owners["a"] = map[string]bool{"root": false}, ownerOf("root", theSet)
	w.apply(from(2), s.discover(w, application.Filter{}, ""))
	if holders := w.holders(); holders["root/set"] != nil || holders["middle/set"] == nil {
		t.Errorf("without consent, the branch has %q", holders)
	}
	w.wantRules(w.apply(from(3).consenting(), s.discover(w, application.Filter{}, "")))
	if holders := w.holders(); holders["root/set"] == nil || holders["middle/set"] != nil {
		t.Errorf("with consent, the branch has %q", holders)
	}
}

func TestAParentThatMovesWaitsForItsHeldChild(t *testing.T) {
	w, s := newWorld(t), &tree{owners: map[string]ownership.Owner{"root": {}, "middle": ownerOf("root", ""), "a": ownerOf("middle", "")}}
	w.apply(from(1), s.discover(w, application.Filter{}, ""))
	s.owners["middle"] = ownership.Owner{}
	w.wantRules(w.apply(from(2).consenting(), s.discover(w, application.Filter{}, "a")), "publish-family middle")
}

func TestASetDeletesAnApplicationWithTheFinalizerThatItsNewOwnerAdds(t *testing.T) {
	for owner, want := range map[ownership.Owner]bool{ownerOf("root", theSet): true, ownerOf("root", ""): false} {
		w := newWorld(t)
		s := &tree{sets: map[string]bool{"root": false}, owners: map[string]ownership.Owner{"root": {}, "a": owner}, withoutFinalizer: "a"}
		w.apply(from(1), s.discover(w, application.Filter{}, ""))
		s.owners["a"], s.withoutFinalizer = ownership.Owner{}, ""
		plan := w.apply(from(2).consenting(), s.discover(w, application.Filter{}, ""))
		if deletes := slices.ContainsFunc(plan.Changes, func(c change.Change) bool { return c.Kind == "ConfigMap" && c.Action == change.Delete }); deletes != want {
			t.Errorf("from %v the changes are %v", owner, plan.Changes)
		}
	}
}
