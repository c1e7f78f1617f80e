package plan

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// receiver is an Application that doesn't go out, and that objects may have moved to.
type receiver struct {
	id        application.ID
	namespace string
	// isNew is true if it has never been synced from the branch, so that it may be another Application under a new name.
	isNew bool
	// objects is nil if it failed before it had any. Its files are then the only evidence.
	objects map[branch.ObjectKey]bool
	files   func() branch.SourceFiles
	// gains reports whether it has an object, in any namespace, that it doesn't have on the branch.
	gains func(branch.ObjectKey) bool
}

func anyNamespace(key branch.ObjectKey) branch.ObjectKey {
	key.Namespace = ""
	return key
}

// receivers has the Applications of each cluster that don't go out.
type receivers map[string][]receiver

// of returns those that a step's objects may have moved to. A removed Application may also be back, under a new name, on another cluster.
func (all receivers) of(s step) []receiver {
	found := slices.Clone(all[s.ID.Cluster])
	if s.isRemoval() {
		for _, cluster := range slices.Sorted(maps.Keys(all)) {
			found = append(found, slices.DeleteFunc(slices.Clone(all[cluster]), func(r receiver) bool { return !r.isNew || cluster == s.ID.Cluster })...)
		}
	}
	return slices.DeleteFunc(found, func(r receiver) bool { return r.id == s.ID })
}

// failedApplications returns the Applications that failed or that a failure hides. It is nil if no object leaves any Application.
func (in inputs) failedApplications(d draft) receivers {
	if !slices.ContainsFunc(d.steps, func(s step) bool { return len(s.leaving) > 0 }) {
		return nil
	}
	failed := receivers{}
	for name, cluster := range in.desired.Clusters {
		for _, app := range slices.Sorted(maps.Keys(cluster.Held)) {
			held := cluster.Held[app]
			failed[name] = append(failed[name], once(in.read.failed, held.Spec.ID(), func() receiver { return in.newReceiver(held) }))
		}
	}
	for _, id := range d.hidden {
		if app := in.syncedApplication(id); app != nil {
			spec := &application.Application{Name: id.Name, Cluster: &application.Cluster{Name: id.Cluster}, Destination: app.Spec.Destination}
			failed[id.Cluster] = append(failed[id.Cluster], in.newReceiver(branch.HeldApplication{Spec: spec}))
		}
	}
	return failed
}

func (in inputs) newReceiver(held branch.HeldApplication) receiver {
	id := held.Spec.ID()
	r := receiver{id: id, namespace: held.Spec.Destination.Namespace, isNew: in.syncedApplication(id) == nil, files: func() (none branch.SourceFiles) { return none }}
	if held.Files != nil {
		r.files = sync.OnceValue(held.Files)
	}
	if held.Objects != nil {
		r.objects = map[branch.ObjectKey]bool{}
	}
	rendered := map[branch.ObjectKey]bool{}
	for _, key := range held.Objects {
		r.objects[keyIn(key, r.namespace)], rendered[anyNamespace(key)] = true, true
	}
	published := sync.OnceValue(func() map[branch.ObjectKey]bool {
		keys := map[branch.ObjectKey]bool{}
		if app := in.published.Find(id); app != nil {
			for _, o := range in.presentObjects(app, "") {
				keys[anyNamespace(o.key)] = true
			}
		}
		return keys
	})
	r.gains = func(key branch.ObjectKey) bool {
		return (rendered[anyNamespace(key)] || r.objects == nil && spellsOut(r.files().Contents, key)) && !published()[anyNamespace(key)]
	}
	return r
}

// spellsOut reports whether one document of the files has an object's kind and name, however broken the files are otherwise.
func spellsOut(files [][]byte, key branch.ObjectKey) bool {
	has := func(document []byte, field, value string) bool {
		return bytes.Contains(document, []byte(value)) && regexp.MustCompile(`\b`+field+`["']?:\s*["']?`+regexp.QuoteMeta(value)+`(["',}\s]|$)`).Match(document)
	}
	for _, file := range files {
		for document := range bytes.SplitSeq(file, []byte("\n---")) {
			if has(document, "kind", key.Kind) && has(document, "name", key.Name) {
				return true
			}
		}
	}
	return false
}

// mayHave reports whether an Application that failed to render may have an object of this kind or name.
func (r receiver) mayHave(text string) bool {
	if r.objects != nil {
		return false
	}
	files := r.files()
	return !files.Complete || slices.ContainsFunc(files.Contents, func(file []byte) bool { return bytes.Contains(file, []byte(text)) })
}

// deletions returns the objects that a step deletes for good.
func (s step) deletions() (objects []leavingObject) {
	for _, o := range s.leaving {
		if o.deletion != kept && !hasNewHash(o.key, s.applied) {
			objects = append(objects, o)
		}
	}
	return objects
}

// mayBeRenamed reports whether r may be the removed Application of s under a new name. A release's name is often part
// of its objects' names, so it is enough that r has most of their kinds.
func (r receiver) mayBeRenamed(s step) bool {
	if !s.isRemoval() || !r.isNew || r.id.Cluster != s.ID.Cluster {
		return false
	}
	kinds, shared := map[string]bool{}, 0
	for key := range r.objects {
		kinds[key.Kind] = true
	}
	for _, o := range s.leaving {
		if kinds[o.key.Kind] || r.mayHave(o.key.Kind) {
			shared++
		}
	}
	return 2*shared >= len(s.leaving)
}

// takesOver returns why r has, or very likely has, what s deletes. No consent lifts that.
func (r receiver) takesOver(s step, deletions []leavingObject) (reason string) {
	mayBeRenamed := len(deletions) > 0 && r.mayBeRenamed(s)
	for _, o := range deletions {
		switch {
		case r.objects[o.key], r.gains(o.key):
			return fmt.Sprintf("an object moves from it to %q, which is held", r.id.Name)
		case o.key.Namespace != r.namespace || r.namespace == "" || r.id.Cluster != s.ID.Cluster:
		case mayBeRenamed:
			reason = fmt.Sprintf("%q is held, and may be this Application under a new name", r.id.Name)
		case r.mayHave(o.key.Name):
			reason = fmt.Sprintf("an object leaves it, and may have moved to %q, which has the same namespace and failed to render", r.id.Name)
		}
	}
	return reason
}

// possibleMoves objects to deletions that could be moves to a failed Application in another namespace. That is unlikely,
// so consent lifts it.
func (in inputs) possibleMoves(s step, failed receivers) (all []objection) {
	if len(failed) == 0 || len(s.leaving) == 0 {
		return nil
	}
	deletions := s.deletions()
	if len(deletions) == 0 || slices.ContainsFunc(failed.of(s), func(r receiver) bool { return r.takesOver(s, deletions) != "" }) {
		return nil
	}
	record, _ := in.published.Snapshot.State.Application(s.ID)
	for _, r := range failed[s.ID.Cluster] {
		remedy := fmt.Sprintf("Fix %q, and run again.", r.id.Name)
		if r.mayBeRenamed(s) {
			return []objection{{finding.Errorf(ruleRemoval, "a new Application is held, and may be this one under another name, so removing this one needs consent").Fix("%s", remedy), theApplication}}
		}
		for _, o := range deletions {
			// An object that takes its namespace from the destination would be another object there. A chart's usually do, even if they name it.
			followsDestination := o.key.Namespace != "" && (o.Key.Value().Namespace == "" || record.ValuesDigest != "" && o.key.Namespace == s.oldApp.Spec.Destination.Namespace)
			if !followsDestination && r.mayHave(o.key.Name) {
				all = append(all, objection{finding.Errorf(ruleRemoval, "an object may have moved to an Application that failed to render, so deleting it needs consent").About(o.key.Label()).Fix("%s", remedy), theObject})
			}
		}
		if len(all) > 0 {
			break
		}
	}
	return all
}
