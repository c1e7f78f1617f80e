package randomsync

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
)

// Cluster has the objects that Argo CD manages.
//
// Its methods are a model of Argo CD 3.2 with annotation tracking, for Applications that prune and heal automatically.
// It knows nothing of Sluice. The test against a real Argo CD checks that the two agree.
type Cluster map[Key]Object

// sync returns the cluster after Argo CD has moved it from one commit of the branch to the next.
// Applications and ApplicationSets act independently of each other, so random chooses their order.
func (c Cluster) sync(from, to Branch, random *rand.Rand) (Cluster, error) {
	next := Cluster{}
	maps.Copy(next, c)
	// Applications that share an object keep taking it from each other.
	for _, key := range sortedKeys(from.declared) {
		if versions := from.declared[key]; len(versions) > 1 {
			next.apply(pick(random, versions...), random)
		}
	}
	for _, bootstrap := range to.folders[path.Dir(BootstrapFile)] {
		next.apply(bootstrap, random)
	}
	const mostActions = 1000
	for range mostActions {
		var actions []action
		choose(random, next.owners(), func(owner Object) bool {
			actions = next.pending(owner, to)
			return len(actions) > 0
		})
		if len(actions) == 0 {
			return next, nil
		}
		// Others may act in the middle of a sync.
		for _, i := range random.Perm(len(actions))[:pick(random, 1, len(actions), len(actions))] {
			if a := actions[i]; a.deletes {
				next.delete(a.object.Key)
			} else {
				next.apply(a.object, random)
			}
		}
	}
	return nil, fmt.Errorf("the sync never ends: %w", next.Unsettled(to))
}

// Unsettled says what Argo CD has yet to do, or returns nil.
func (c Cluster) Unsettled(b Branch) error {
	var left problems
	for _, owner := range c.owners() {
		for _, a := range c.pending(owner, b) {
			left.add("%s has yet to %s %s", owner.Key, map[bool]string{true: "delete", false: "apply"}[a.deletes], a.object.Key)
		}
	}
	return left.join()
}

func (c Cluster) owners() (owners []Object) {
	for _, o := range c {
		if o.Kind == kindApplication || o.Kind == kindSet {
			owners = append(owners, o)
		}
	}
	slices.SortFunc(owners, func(a, b Object) int { return a.compare(b.Key) })
	return owners
}

// action applies or deletes one object.
type action struct {
	object  Object
	deletes bool
}

// pending returns what an Application or ApplicationSet has to do.
func (c Cluster) pending(owner Object, b Branch) (actions []action) {
	wanted, ok := b.wantedBy(owner)
	if !ok {
		return nil
	}
	for _, key := range c.prunable(owner, wanted) {
		actions = append(actions, action{object: c[key], deletes: true})
	}
	for _, want := range wanted {
		live, exists := c[want.Key]
		if !exists || want.Kind != kindCRD && (!live.sameManifest(want) || !live.belongsTo(owner)) && !c.isSharedWith(live, owner, b) {
			actions = append(actions, action{object: want})
		}
	}
	return actions
}

// isSharedWith reports whether another Application wants a workload as it is. The two would never finish, so the model stops there.
func (c Cluster) isSharedWith(live, owner Object, b Branch) bool {
	if live.Kind == kindApplication || live.Kind == kindSet || live.belongsTo(owner) {
		return false
	}
	theirs, _ := b.wantedBy(c[applicationKey(live.trackedBy)])
	return slices.ContainsFunc(theirs, live.sameManifest)
}

func (o Object) belongsTo(owner Object) bool {
	return owner.Kind == kindSet && o.ownedBy == owner.Name || owner.Kind == kindApplication && o.trackedBy == owner.Name
}

// prunable goes by the live object's annotation, which the ApplicationSet controller ignores.
func (c Cluster) prunable(owner Object, wanted []Object) (keys []Key) {
	for key, live := range c {
		if live.belongsTo(owner) && (owner.Kind == kindSet || !live.noPrune) && !slices.ContainsFunc(wanted, func(o Object) bool { return o.Key == key }) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, Key.compare)
	return keys
}

// apply keeps an owner reference, as kubectl does. The ApplicationSet controller replaces all annotations, and so the tracking one.
func (c Cluster) apply(o Object, random *rand.Rand) {
	live, exists := c[o.Key]
	if o.UID = live.UID; !exists {
		o.UID = fmt.Sprint(random.Uint64())
	}
	if o.ownedBy == "" {
		o.ownedBy = live.ownedBy
	}
	// Argo CD doesn't track a CustomResourceDefinition, so it never deletes one.
	if o.Kind == kindCRD {
		o.trackedBy = ""
	}
	c[o.Key] = o
}

func (c Cluster) delete(key Key) {
	gone, exists := c[key]
	if !exists {
		return
	}
	delete(c, key)
	for _, o := range c {
		switch {
		case gone.Kind == kindNamespace && o.Namespace == gone.Name,
			gone.Kind == kindSet && o.belongsTo(gone),
			// A finalizer ignores Prune=false.
			gone.hasFinalizer && o.belongsTo(gone) && !o.noDelete:
			c.delete(o.Key)
		}
	}
}
