package plan

import (
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Change is what happens to one object.
type Change struct {
	// App is the Application that has the object, or had it. Its cluster is the destination.
	App application.ID
	// To is the Application that takes the object over. It is set only for a Move.
	To application.ID
	// Object has the destination's namespace if the manifest names none. That is unknown for a removed Application.
	Object branch.ObjectKey
	Action Action
	// Before is zero for an Add, and After for a Delete.
	Before, After ObjectRef
}

// Action is a kind of Change.
type Action string

// The actions. Move means that the object leaves one Application and joins another on the same cluster.
const (
	Add    Action = "add"
	Update Action = "update"
	Delete Action = "delete"
	Move   Action = "move"
)

// ObjectRef refers to one version of an object, which is read only when Parse is called.
type ObjectRef struct {
	branch.ObjectSummary
	blobs branch.Reader
	blob  string
	index int
}

// Parse reads the object.
func (r ObjectRef) Parse() (*manifest.Document, error) {
	content, err := r.blobs.Get(r.blob)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.ParseStream(branch.SplitObjects(content)[r.index])
	if err == nil && len(documents) == 1 {
		return documents[0], nil
	}
	return nil, fmt.Errorf("%s in blob %s is not one valid object", r.Key.Value().Label(), r.blob)
}

// Objects lists the changes to the objects in the manifests for one cluster. It reads the Applications that change there.
// Make doesn't call it, so a run that only publishes pays nothing for the list.
func (p Plan) Objects(cluster string) ([]Change, error) {
	steps := slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return s.ID.Cluster != cluster })
	return newComparer(p.before, p.Files.PendingBlobs).cluster(steps)
}

// comparer finds the changes to objects. It caches the objects of each blob, since many clusters have the same files.
type comparer struct {
	before, after branch.Reader
	cache         map[string][]branch.ObjectSummary
}

func newComparer(before, after branch.Reader) comparer {
	return comparer{before, after, map[string][]branch.ObjectSummary{}}
}

// cluster returns the changes that the steps of one cluster make.
func (c comparer) cluster(steps []step) (changes []Change, err error) {
	for _, s := range steps {
		more, err := c.application(s)
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}
	deleted := map[branch.ObjectKey]*Change{}
	for i, change := range changes {
		if change.Action == Delete {
			deleted[change.Object] = &changes[i]
		}
	}
	for i, change := range changes {
		if from := deleted[change.Object]; change.Action == Add && from != nil && from.Action == Delete {
			from.Action, from.To, from.After, changes[i].Action = Move, change.App, change.After, ""
		}
	}
	return slices.DeleteFunc(changes, func(change Change) bool { return change.Action == "" }), nil
}

func (c comparer) application(s step) (changes []Change, err error) {
	if s.Before != nil && s.After != nil && slices.EqualFunc(s.Before.Manifests, s.After.Manifests, func(a, b branch.File) bool { return a.Blob == b.Blob }) {
		return nil, nil
	}
	// The new files come first. Their objects are usually known already, and then no equal old file is read.
	after, afterKeys, err := c.objects(c.after, s.After, s.namespace())
	if err != nil {
		return nil, err
	}
	before, beforeKeys, err := c.objects(c.before, s.Before, s.namespace())
	for _, key := range beforeKeys {
		if next, stays := after[key]; !stays {
			changes = append(changes, Change{App: s.ID, Object: key, Action: Delete, Before: before[key]})
		} else if next.Hash != before[key].Hash {
			changes = append(changes, Change{App: s.ID, Object: key, Action: Update, Before: before[key], After: next})
		}
	}
	for _, key := range afterKeys {
		if _, existed := before[key]; !existed {
			changes = append(changes, Change{App: s.ID, Object: key, Action: Add, After: after[key]})
		}
	}
	return changes, err
}

// objects returns an Application's objects by key, and the keys in order. Of duplicates it keeps the last, as Argo CD does.
func (c comparer) objects(blobs branch.Reader, app *branch.Application, namespace string) (refs map[branch.ObjectKey]ObjectRef, keys []branch.ObjectKey, err error) {
	const maxCached = 4096
	refs = map[branch.ObjectKey]ObjectRef{}
	for i := 0; app != nil && i < len(app.Manifests); i++ {
		file := app.Manifests[i]
		objects, cached := c.cache[file.Blob]
		if !cached {
			if objects, err = file.Objects(blobs); err != nil {
				return nil, nil, err
			}
			if len(c.cache) == maxCached {
				clear(c.cache)
			}
			c.cache[file.Blob] = objects
		}
		for index, object := range objects {
			key := object.Key.Value().In(namespace)
			if _, isDuplicate := refs[key]; !isDuplicate {
				keys = append(keys, key)
			}
			refs[key] = ObjectRef{object, blobs, file.Blob, index}
		}
	}
	return refs, keys, nil
}

// namespace is the one that objects without a namespace are applied to. The branch doesn't record the old one.
func (s step) namespace() string {
	if s.isRemoval() {
		return ""
	}
	return s.After.Spec.Destination.Namespace
}

// deletions is what a step takes away.
type deletions struct {
	// losesAllObjects is true if the Application is removed, or had objects and now has none.
	losesAllObjects bool
	// leaving has a Delete or a Move for each object that leaves the Application. A parent is compared before
	// rewriteParents, so the Applications of a handed-over ApplicationSet are in it although they stay.
	leaving []Change
	// omitted are the published objects that a waiver now keeps off the branch.
	omitted []branch.ObjectKey
}

// findDeletions sets each step's deletions. It compares with the files as Sluice wrote them, and ignores hand edits.
func (in inputs) findDeletions(d draft, blobs branch.Reader) (draft, error) {
	d.steps = slices.Clone(d.steps)
	c, steps := newComparer(in.published.Blobs, blobs), d.byID()
	changed := map[string][]step{}
	for _, s := range d.steps {
		// Nothing can be deleted from a cluster that is new, so a first publish compares nothing.
		if in.published.Clusters[s.ID.Cluster] != nil && !in.published.Snapshot.SameManifests(s.Replacement) {
			changed[s.ID.Cluster] = append(changed[s.ID.Cluster], s)
		}
	}
	for _, cluster := range changed {
		changes, err := c.cluster(cluster)
		if err != nil {
			return d, err
		}
		for _, change := range changes {
			if change.Action == Delete || change.Action == Move {
				steps[change.App].leaving = append(steps[change.App].leaving, change)
			}
		}
		for _, proposed := range cluster {
			s := steps[proposed.ID]
			if s.losesAllObjects = s.isRemoval() || s.After.Empty && len(s.leaving) > 0; s.isRemoval() || len(s.After.Omitted) == 0 {
				continue
			}
			// An omitted object may have a duplicate that stays, so leaving alone doesn't tell.
			_, published, err := c.objects(c.before, s.Before, s.namespace())
			if err != nil {
				return d, err
			}
			s.omitted = slices.DeleteFunc(published, func(key branch.ObjectKey) bool {
				return !slices.ContainsFunc(s.After.Omitted, func(o branch.ObjectKey) bool { return o.In(s.namespace()) == key })
			})
		}
	}
	return d, nil
}
