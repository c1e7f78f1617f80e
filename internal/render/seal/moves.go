package seal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// A generated value belongs to a Secret on a cluster, whichever Application, name or key the repository has it under.
// This file follows it when those change.

// has reports whether the Record has any entry of e's object. r may be nil.
func (r *Record) has(e entry) bool {
	if r == nil {
		return false
	}
	object := e.objectID()
	for id := range r.Entries {
		if strings.HasPrefix(id, object) {
			return true
		}
	}
	return false
}

// HasNewObjects reports whether the Application has an object that its Record, which may be nil, lacks.
func (s *Sealed) HasNewObjects(own *Record) bool {
	return slices.ContainsFunc(s.entries, func(e entry) bool { return !own.has(e) })
}

// TakesFrom reports whether the Application has an object that another one has published, and it has not. Either Record may be nil.
func (s *Sealed) TakesFrom(other, own *Record) bool {
	return other != nil && slices.ContainsFunc(s.entries, func(e entry) bool { return !own.has(e) && other.has(e) })
}

// HasCertificateOf reports whether the same controller opens the values of a Record, which may be nil.
func (s *Sealed) HasCertificateOf(r *Record) bool {
	return r != nil && r.Certificate == s.Target.fingerprint
}

// holderOf returns a keeper for the Application that has published e's object.
func (k keeper) holderOf(e entry) keeper {
	for _, other := range k.published.Others {
		if other.Record.has(e) && !k.published.Record.has(e) {
			return k.newKeeper(other, k.key)
		}
	}
	return k
}

// renamedEntries returns the generated entries that leave a Secret which gains a generated one, as when a chart renames a key.
func (k keeper) renamedEntries(comparisons []comparison) (lost []Entry) {
	for i, e := range k.entries {
		if !e.isGenerated || comparisons[i] != added {
			continue
		}
		sealed, _ := k.findSealed(e)
		for _, e.key = range slices.Sorted(maps.Keys(sealed.Spec.EncryptedData)) {
			stays := slices.ContainsFunc(k.entries, func(other entry) bool { return other.id() == e.id() })
			if name := e.public(); !stays && k.holderOf(e).record.Entries[e.id()].Generated && !slices.Contains(lost, name) {
				lost = append(lost, name)
			}
		}
	}
	return lost
}

// Unsealed returns the generated entries that get new values, because they are now waived random fields of Secrets in clear.
// namespace is the destination's. r may be nil.
func (r *Record) Unsealed(fields []volatile.Field, namespace string) (lost []Entry) {
	for _, f := range fields {
		e := entry{namespace: cmp.Or(f.Namespace, namespace), name: f.Name, owner: "Sealed" + f.Label(), key: entryOf(f)}
		if r != nil && r.Entries[e.id()].Generated && !slices.Contains(lost, e.public()) {
			lost = append(lost, e.public())
		}
	}
	return lost
}

// Follow returns the random fields of before as a transformer's output has them. If it gives an object another name or namespace,
// the field's value shows which object that is.
func Follow(fields []volatile.Field, before, after []manifest.Object) (followed []volatile.Field) {
	for _, f := range fields {
		isIt := func(object manifest.Object) bool { return f.In(object.Document) }
		at, count := slices.IndexFunc(before, isIt), len(followed)
		if at >= 0 && !slices.ContainsFunc(after, isIt) {
			value := f.Text(before[at].Document)
			for _, object := range after {
				if moved := f; object.Kind == f.Kind && value != "" && f.Text(object.Document) == value {
					moved.Namespace, moved.Name, moved.Template = object.Namespace, object.Name, object.File
					followed = append(followed, moved)
				}
			}
		}
		if len(followed) == count {
			followed = append(followed, f)
		}
	}
	return followed
}
