package randomsync

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/report"
)

// run is one run of Sluice, and the sync that follows it.
type run struct {
	source  intent
	consent consent
	report  *report.Report
	// from and to are the branch, and before and after the cluster.
	from, to      Branch
	before, after Cluster
	// resync repeats the sync in the model, in another order.
	resync func() (Cluster, error)
}

// consent is --allow-removal, or the removal blocks that came with the commit.
type consent struct {
	all    bool
	blocks []string
}

func (c consent) String() string {
	if c.all {
		return "--allow-removal"
	}
	return strings.Join(strings.Fields(strings.Join(c.blocks, " ")), " ")
}

// hasConsent reports whether the run may delete an object, or its Namespace, which a cascade may delete as soon as it is added.
func (r run) hasConsent(key Key) bool {
	namespace := Key{Kind: kindNamespace, Name: key.Namespace}
	return r.consent.covers(key, r.from) || r.consent.covers(namespace, r.from) || r.consent.covers(namespace, r.to)
}

// covers reports whether a block names the object, or something above it.
func (c consent) covers(key Key, b Branch) bool {
	causes := append(b.above(key), key)
	return c.all || slices.ContainsFunc(c.blocks, func(block string) bool {
		applications, objects := listIn(block, "applications"), listIn(block, "objects")
		return slices.ContainsFunc(causes, func(cause Key) bool {
			if objects != "" {
				return strings.Contains(objects, `"`+cause.Kind+"/"+cause.Name+`"`)
			}
			return applications == "" || cause.Kind == kindApplication && strings.Contains(applications, `"`+cause.Name+`"`)
		})
	})
}

func listIn(block, setting string) string {
	return regexp.MustCompile(`(?s)\b` + setting + ` *= \[.*?\]`).FindString(block)
}

func isProtected(key Key) bool {
	return slices.Contains([]string{kindNamespace, kindCRD, "PersistentVolumeClaim", "StatefulSet", "Secret"}, key.Kind)
}

func isSluices(key Key) bool { return strings.HasPrefix(key.Name, "sluice.") }

// fate is what a sync did to an object.
type fate struct{ existed, exists, sameUID bool }

func (f fate) deleted() bool { return f.existed && !f.sameUID }

func (r run) fate(key Key, after Cluster) fate {
	was, existed := r.before[key]
	is, exists := after[key]
	return fate{existed, exists, existed && exists && was.UID == is.UID}
}

// mayBe reports whether some order of syncs gives the object such a fate in the model.
func (r run) mayBe(key Key, wanted func(fate) bool) bool {
	const orders = 500
	for range orders {
		if after, err := r.resync(); err == nil && wanted(r.fate(key, after)) {
			return true
		}
	}
	return false
}

// keys returns every object of the branch or the cluster, before or after the run.
func (r run) keys() []Key {
	keys := slices.Concat(sortedKeys(r.before), sortedKeys(r.after), sortedKeys(r.to.declared))
	slices.SortFunc(keys, Key.compare)
	return slices.Compact(keys)
}

func (r run) check() error {
	return errors.Join(r.checkConsent(), r.checkNothingIsLost(), r.checkPlan(), r.checkProgress())
}

// checkModel compares a real Argo CD with the model.
func (r run) checkModel() error {
	var wrong problems
	for _, key := range r.keys() {
		if actual := r.fate(key, r.after); !r.mayBe(key, func(f fate) bool { return f == actual }) {
			wrong.add("the model is wrong: for %s, Argo CD's outcome is %+v", key, actual)
		}
	}
	return wrong.join()
}

func (r run) checkConsent() error {
	var wrong problems
	for _, key := range sortedKeys(r.before) {
		if isProtected(key) && r.fate(key, r.after).deleted() && !r.hasConsent(key) {
			wrong.add("deleted without consent: %s", key)
		}
	}
	return wrong.join()
}

// checkNothingIsLost finds deletions that only an error can have caused, since the source still has the object in some namespace.
func (r run) checkNothingIsLost() error {
	var wrong problems
	meant, kept := sortedKeys(r.source.keys()), sortedKeys(r.to.declared)
	for _, key := range sortedKeys(r.from.declared) {
		sameName := func(other Key) bool { return other.Kind == key.Kind && other.Name == key.Name }
		// An ApplicationSet may go for a while once it has no Applications, and those are checked in their own right.
		if key.Kind != kindSet && !r.fate(key, r.after).exists && slices.ContainsFunc(meant, sameName) && !slices.ContainsFunc(kept, sameName) && !r.movesOutOfSight(key) {
			wrong.add("deleted, though the source has it: %s", key)
		}
	}
	return wrong.join()
}

// movesOutOfSight reports whether an object moves to an Application that can't be rendered, and that Sluice has no reason to
// suspect because it was last seen with another namespace, or never. An object that names its own namespace still needs consent.
func (r run) movesOutOfSight(key Key) bool {
	i := slices.IndexFunc(r.source.objects, func(o object) bool { return o.kind == key.Kind && o.name == key.Name })
	if i < 0 {
		return false
	}
	o := r.source.objects[i]
	to := *r.source.app(o.app)
	seenIn := to.namespace
	if r.source.isHidden(to) {
		published := r.from.declared[applicationKey(to.name)]
		if published == nil {
			return true
		}
		seenIn = published[0].destination
	} else if !r.source.failsToRender(to) {
		return false
	}
	followsDestination := !isClusterScoped(key.Kind) && key.Namespace != SharedNamespace
	return seenIn != key.Namespace && (followsDestination || r.hasConsent(key))
}

// checkPlan compares the plan with the sync. Where Applications race, the plan must list each deletion that some order causes.
func (r run) checkPlan() error {
	var wrong problems
	creates, deletes := map[Key]bool{}, map[Key]bool{}
	for _, c := range r.report.Changes {
		switch key := keyOf(c); c.Action {
		case change.Create:
			// An object that moves is created by its new owner, even if it survives the move.
			if creates[key] = true; !r.to.Has(key) || r.from.Has(key) && !r.moves(key) && !r.mayBe(key, fate.deleted) {
				wrong.add("planned but not created: %s", key)
			}
		case change.Delete, change.Replace:
			// Sluice counts a CustomResourceDefinition that leaves the branch as deleted, though Argo CD leaves it on the cluster.
			// If a cascade deletes a Namespace that was only just created, only its contents show that.
			unseen := key.Kind == kindCRD || key.Kind == kindNamespace && !r.from.Has(key) && r.to.Has(key)
			if deletes[key] = true; !unseen && !r.fate(key, r.after).deleted() && !r.mayBe(key, fate.deleted) {
				wrong.add("planned but not deleted: %s", key)
			}
		case change.Refused:
			wrong.add("refused, though no edit changes an immutable field: %s", key)
		}
	}
	for _, key := range slices.DeleteFunc(r.keys(), isSluices) {
		switch f := r.fate(key, r.after); {
		case f.deleted() && !deletes[key]:
			wrong.add("deleted but not planned: %s", key)
		case r.to.Has(key) && !f.exists:
			wrong.add("on the branch but not in the cluster: %s", key)
		case r.to.Has(key) && !f.existed && !creates[key]:
			wrong.add("created but not planned: %s", key)
		}
	}
	return wrong.join()
}

// moves reports whether an object has a new owner.
func (r run) moves(key Key) bool {
	return slices.ContainsFunc(r.to.declared[key], func(is Object) bool {
		return !slices.ContainsFunc(r.from.declared[key], func(was Object) bool { return was.owner() == is.owner() })
	})
}

// checkProgress keeps Sluice from passing the other checks by holding everything, or by ignoring a broken file.
func (r run) checkProgress() error {
	var wrong problems
	switch broken, failed := r.source.isBroken(), r.report.Failed(); {
	case broken && !failed:
		wrong.add("a broken file causes no error")
	case !broken && failed && (r.consent.all || len(r.consent.blocks) > 0):
		wrong.add("the run fails, though it has the consent that it asked for")
	case !broken && failed && !lacksConsent(r.report):
		wrong.add("the run fails, though no file is broken and it asks for no consent")
	case lacksConsent(r.report) && len(removalBlocks(r.report)) == 0:
		wrong.add("the findings ask for consent, but print no removal block")
	case !failed:
		meant := r.source.keys()
		for _, key := range sortedKeys(meant) {
			if !r.to.Has(key) {
				wrong.add("not published, though the run succeeds: %s", key)
			}
		}
		for _, key := range sortedKeys(r.to.declared) {
			if !meant[key] && !isSluices(key) {
				wrong.add("on the branch, though the source doesn't lead to it: %s", key)
			}
		}
	}
	return wrong.join()
}

func (r run) count(t *Tally) {
	add := func(count *int, happened bool) {
		if happened {
			*count++
		}
	}
	t.Runs++
	add(&t.Broken, r.source.isBroken())
	add(&t.Held, lacksConsent(r.report))
	add(&t.Allowed, r.consent.all)
	add(&t.Pasted, len(r.consent.blocks) > 0)
	for _, key := range r.keys() {
		f := r.fate(key, r.after)
		add(&t.Created, f.exists && !f.sameUID)
		add(&t.Deleted, f.deleted())
		add(&t.Protected, f.deleted() && isProtected(key))
	}
}
