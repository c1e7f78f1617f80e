package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/scopes"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// object is one version of an object. Its content is read only when a decision needs it.
type object struct {
	branch.ObjectSummary
	// key has the namespace that the object gets on the cluster, which is none if it is cluster-scoped.
	key branch.ObjectKey

	blobs branch.Reader
	blob  string
	index int
	// document is set if the object came from a file that had to be parsed.
	document *manifest.Document
	// live is set if the object is on a staging branch, and Argo CD syncs another version.
	live *manifest.Document
}

// reader reads and caches what the stages need of the files. Many clusters have the same objects, so each is parsed once.
// After an error its methods return nothing, and Make fails with err.
type reader struct {
	err error

	summaries   map[string][]branch.ObjectSummary
	documents   map[uint64]*manifest.Document
	texts       map[string][][]byte
	textBytes   int
	parents     map[application.ID]branch.ParentObjects
	definitions map[string][]object
	defined     map[uint64]definedKind
	failed      map[application.ID]receiver
	// installed and kindsOfCRD have the APIs that the CRDs in a blob add, and that one CRD adds.
	installed  map[string][]string
	kindsOfCRD map[uint64][]string
	// These are the answers of syncedApplication, presentParent, keepsArgoFiles, renderedOwners and gatesOf.
	synced         map[application.ID]*argoApplication
	presentParents map[application.ID]branch.ParentObjects
	keepsArgoFiles map[string]bool
	rendered       map[application.ID]map[string]bool
	gates          map[application.ID]parentGates
}

func newReader() *reader {
	return &reader{
		summaries: map[string][]branch.ObjectSummary{}, documents: map[uint64]*manifest.Document{}, texts: map[string][][]byte{},
		parents: map[application.ID]branch.ParentObjects{}, definitions: map[string][]object{}, defined: map[uint64]definedKind{},
		failed: map[application.ID]receiver{}, gates: map[application.ID]parentGates{}, installed: map[string][]string{}, kindsOfCRD: map[uint64][]string{},
		synced: map[application.ID]*argoApplication{}, presentParents: map[application.ID]branch.ParentObjects{}, keepsArgoFiles: map[string]bool{}, rendered: map[application.ID]map[string]bool{},
	}
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

// once returns the value of key, which it computes the first time.
func once[K comparable, V any](cache map[K]V, key K, compute func() V) V {
	value, cached := cache[key]
	if !cached {
		value = compute()
		cache[key] = value
	}
	return value
}

// remember adds to a cache, and empties it first if it is full.
func remember[K comparable, V any](cache map[K]V, key K, value V) V {
	const maxCached = 4096
	if len(cache) == maxCached {
		clear(cache)
	}
	cache[key] = value
	return value
}

// objects lists the objects in files that Sluice wrote. namespace is the destination's.
func (r *reader) objects(blobs branch.Reader, files []branch.File, namespace string) (objects []object) {
	for _, file := range files {
		summaries, cached := r.summaries[file.Blob]
		if !cached {
			summaries = file.Objects(func() [][]byte { return r.split(blobs, file.Blob) })
			remember(r.summaries, file.Blob, summaries)
		}
		for index, summary := range summaries {
			objects = append(objects, object{ObjectSummary: summary, key: keyIn(summary.Key.Value(), namespace), blobs: blobs, blob: file.Blob, index: index})
		}
	}
	return objects
}

// parsedObjects is like objects, for files that a person may have written.
func (r *reader) parsedObjects(blobs branch.Reader, files []branch.File, namespace string) (objects []object) {
	parsed, err := branch.ParseFiles(blobs, files)
	r.fail(err)
	for _, o := range parsed {
		summary := branch.Summarize(o.Document)
		objects = append(objects, object{ObjectSummary: summary, key: keyIn(summary.Key.Value(), namespace), document: o.Document})
	}
	return objects
}

// keyIn fills in the namespace. Like Argo CD, it takes a kind of unknown scope to be namespaced.
func keyIn(key branch.ObjectKey, namespace string) branch.ObjectKey {
	key.Namespace = cmp.Or(key.Namespace, namespace)
	if scopes.IsBuiltinClusterScoped(key.Group, key.Kind) {
		key.Namespace = ""
	}
	return key
}

// split returns the YAML of each object in a blob.
func (r *reader) split(blobs branch.Reader, blob string) [][]byte {
	const maxTextBytes = 64 << 20
	return once(r.texts, blob, func() [][]byte {
		content, err := blobs.Get(blob)
		r.fail(err)
		if r.textBytes += len(content); r.textBytes > maxTextBytes {
			clear(r.texts)
			r.textBytes = len(content)
		}
		return branch.SplitObjects(content)
	})
}

// text returns an object's YAML.
func (r *reader) text(o object) []byte {
	if o.document != nil {
		return o.document.YAML
	}
	if texts := r.split(o.blobs, o.blob); o.index < len(texts) {
		return texts[o.index]
	}
	return nil
}

// parse returns nil if the text is not an object, which only a hand edit can cause.
func (r *reader) parse(o object) *manifest.Document {
	if document := cmp.Or(o.document, r.documents[o.Hash]); document != nil {
		return document
	}
	if documents, err := manifest.ParseStream(r.text(o)); err == nil && len(documents) == 1 {
		return remember(r.documents, o.Hash, documents[0])
	}
	return nil
}

// annotations returns those that tell Argo CD how to sync an object. Few objects have any, and the rest are not parsed.
func (r *reader) annotations(o object) annotations {
	var fields struct {
		Metadata struct{ Annotations annotations }
	}
	if o.live != nil {
		o.document = o.live
	}
	if text := r.text(o); bytes.Contains(text, []byte("argocd.argoproj.io/")) || bytes.Contains(text, []byte("helm.sh/")) {
		if document := r.parse(o); document != nil {
			_ = json.Unmarshal(document.JSON, &fields) // The API server refuses annotations that are not strings, so none is live.
		}
	}
	return fields.Metadata.Annotations
}

func (r *reader) parent(blobs branch.Reader, files []branch.File) branch.ParentObjects {
	parent, err := branch.ReadParent(blobs, files)
	r.fail(err)
	return parent
}

// publishedParent returns a parent as Sluice last wrote it. It is empty for one that isn't published.
func (in inputs) publishedParent(id application.ID) branch.ParentObjects {
	return once(in.read.parents, id, func() branch.ParentObjects {
		if app := in.published.Find(id); app != nil {
			return in.read.parent(in.published.Blobs, app.Manifests)
		}
		return branch.ParentObjects{}
	})
}

// presentParent is like publishedParent, but includes hand edits.
func (in inputs) presentParent(id application.ID) branch.ParentObjects {
	return once(in.read.presentParents, id, func() branch.ParentObjects {
		if app := in.published.Find(id); app != nil {
			if files, edited := in.published.Snapshot.PresentManifests(app); edited {
				return in.read.parent(in.published.Blobs, files)
			}
		}
		return in.publishedParent(id)
	})
}

// presentObjects lists the objects that the branch has for an Application, hand edits included.
func (in inputs) presentObjects(app *branch.Application, namespace string) []object {
	var objects []object
	if files, edited := in.published.Snapshot.PresentManifests(app); edited {
		objects = in.read.parsedObjects(in.published.Blobs, files, namespace)
	}
	// Argo CD prunes nothing for a folder that is missing or invalid.
	if len(objects) == 0 {
		objects = in.read.objects(in.published.Blobs, app.Manifests, namespace)
	}
	index, live := byKey(in.read.parsedObjects(in.published.Blobs, in.published.Snapshot.LiveManifests(app), namespace))
	for i, o := range objects {
		if j, isLive := index[o.key]; isLive {
			objects[i].live = live[j].document
		}
	}
	return objects
}

// byKey indexes objects, and returns them without duplicates. Of those it keeps the last, as Argo CD does.
func byKey(objects []object) (map[branch.ObjectKey]int, []object) {
	index, unique := make(map[branch.ObjectKey]int, len(objects)), make([]object, 0, len(objects))
	for _, o := range objects {
		if i, isDuplicate := index[o.key]; isDuplicate {
			unique[i] = o
		} else {
			index[o.key], unique = len(unique), append(unique, o)
		}
	}
	return index, slices.Clip(unique)
}
