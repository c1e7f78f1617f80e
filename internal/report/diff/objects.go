package diff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/report/hide"
)

// Side is the files of one Application before or after the change. It is nil if the Application doesn't exist on that side.
type Side [][]byte

// Comparison collects differences, one Application at a time.
type Comparison struct {
	// pairs are compared last, because one Application may hold a copy of a later one's secret.
	pairs     []pair
	wholes    []whole
	secrets   *redact.Set
	uncertain map[application.ID][]sealedEntry
	// isSplit has the Applications that were passed to Split.
	isSplit map[application.ID]bool
	// These are caches. Most documents, and so most pairs of documents, are the same on every cluster.
	documents memo.Map[string, []*manifest.Document]
	fields    map[[2]string][]field
	manifests map[string]string
}

// span says which two versions of an Application are compared.
type span int

const (
	baseToHead span = iota
	baseToBaseline
	baselineToHead
)

// pair is one object of an Application on both sides. It is nil on a side that lacks it.
type pair struct {
	id        application.ID
	namespace string
	old, now  *manifest.Document
	span      span
}

// whole is an Application that is added or removed, with the labels of its objects.
type whole struct {
	id     application.ID
	action Action
	labels []string
	span   span
}

// entry is one difference in one Application.
type entry struct {
	id         application.ID
	isExisting bool
	difference
}

// difference is an entry without its Application's ID. For a whole Application, object is zero and text lists its objects.
type difference struct {
	action Action
	object Object
	field  field
	text   string
}

// NewComparison returns an empty Comparison. It hides secrets, and adds to them those that either side holds.
func NewComparison(secrets *redact.Set) *Comparison {
	c := &Comparison{
		secrets: cmp.Or(secrets, secret.NewSet()), uncertain: map[application.ID][]sealedEntry{}, isSplit: map[application.ID]bool{},
		fields: map[[2]string][]field{}, manifests: map[string]string{},
	}
	c.documents.Budget = 64 << 20
	return c
}

// Add adds one Application. namespace is the default for objects that have none.
func (c *Comparison) Add(id application.ID, namespace string, before, after Side) error {
	return c.add(id, namespace, before, after, baseToHead)
}

// Split replaces an Application's differences with two sets: those that the baseline has already, which are Existing, and those
// that the change under review adds to them.
func (c *Comparison) Split(id application.ID, namespace string, before, baseline, after Side) error {
	c.isSplit[id] = true
	return errors.Join(c.add(id, namespace, before, baseline, baseToBaseline), c.add(id, namespace, baseline, after, baselineToHead))
}

func (c *Comparison) add(id application.ID, namespace string, before, after Side, span span) error {
	if before == nil && after == nil {
		return nil
	}
	old, err := c.parse(before)
	if err != nil {
		return fmt.Errorf("can't read the files of %s at the base: %w", id.Name, err)
	}
	now, err := c.parse(after)
	if err != nil {
		return err
	}
	if c.secrets.AddNames(id.Name, id.Cluster); after == nil {
		c.wholes = append(c.wholes, whole{id, Remove, objectLabels(old), span})
		return nil
	}
	if before == nil {
		c.wholes = append(c.wholes, whole{id, Add, objectLabels(now), span})
	}
	oldByKey, newByKey := index(old, namespace), index(now, namespace)
	for key, document := range newByKey {
		oldDocument := oldByKey[key]
		delete(oldByKey, key)
		if oldDocument == nil || oldDocument.Digest != document.Digest || document.Kind == sealedKind {
			c.pairs = append(c.pairs, pair{id, namespace, oldDocument, document, span})
		}
	}
	for _, document := range oldByKey {
		c.pairs = append(c.pairs, pair{id, namespace, document, nil, span})
	}
	return nil
}

// entries compares all that was added.
func (c *Comparison) entries() (entries []entry) {
	add := func(id application.ID, span span, d difference) {
		if span != baseToHead || !c.isSplit[id] {
			entries = append(entries, entry{id, span == baseToBaseline, d})
		}
	}
	for _, w := range c.wholes {
		labels := []string{}
		for _, label := range w.labels {
			labels = append(labels, c.secrets.HideName(label))
		}
		add(w.id, w.span, difference{action: w.action, text: asJSON(labels)})
	}
	for _, p := range c.pairs {
		object := identify(cmp.Or(p.now, p.old))
		for _, name := range []*string{&object.Group, &object.Kind, &object.Namespace, &object.Name} {
			*name = c.secrets.HideName(*name)
		}
		switch {
		case p.old == nil:
			add(p.id, p.span, difference{action: Add, object: object, text: c.manifest(p.now)})
		case p.now == nil:
			add(p.id, p.span, difference{action: Remove, object: object})
		default:
			for _, f := range c.withUncertain(c.compare(p.old, p.now), p) {
				add(p.id, p.span, difference{action: Edit, object: object, field: f})
			}
		}
	}
	return entries
}

func (c *Comparison) parse(files Side) (documents []*manifest.Document, err error) {
	for _, file := range files {
		// Splitting is safe, because a line of only "---" can't be part of a YAML value.
		for text := range bytes.SplitAfterSeq(file, []byte("\n---\n")) {
			text = bytes.TrimSuffix(text, []byte("---\n"))
			parsed, err := c.documents.GetSized(string(text), len(text), func() ([]*manifest.Document, error) {
				parsed, err := manifest.ParseStream(text)
				for _, d := range parsed {
					secret.ScanDocument(d).AddTo(c.secrets, d)
				}
				return parsed, err
			})
			if err != nil {
				return nil, err
			}
			documents = append(documents, parsed...)
		}
	}
	return documents, nil
}

func identify(d *manifest.Document) Object {
	return Object{Group: d.Group(), Kind: d.Kind, Namespace: d.Namespace, Name: d.Name}
}

// objectKey identifies an object as Argo CD does. If two objects have the same key, the later one wins.
type objectKey struct {
	Object
	hook string
	// nameless numbers the objects that have only generateName.
	nameless int
}

func index(documents []*manifest.Document, namespace string) map[objectKey]*manifest.Document {
	byKey := map[objectKey]*manifest.Document{}
	for _, d := range documents {
		key := objectKey{Object: identify(d), hook: d.Hook}
		key.Namespace = cmp.Or(key.Namespace, namespace)
		for d.Name == "" && byKey[key] != nil {
			key.nameless++
		}
		byKey[key] = d
	}
	return byKey
}

func objectLabels(documents []*manifest.Document) (labels []string) {
	for _, d := range documents {
		labels = append(labels, d.Label())
	}
	slices.Sort(labels)
	return labels
}

func (c *Comparison) compare(before, after *manifest.Document) []field {
	if before.Digest == after.Digest {
		return nil
	}
	key := [2]string{before.Digest, after.Digest}
	if _, done := c.fields[key]; !done {
		old, _ := hide.Object(before, c.secrets)
		now, _ := hide.Object(after, c.secrets)
		fields := compareValues("", old, now)
		for i, f := range fields {
			fields[i] = f.unmarked()
		}
		c.fields[key] = fields
	}
	return c.fields[key]
}

func (c *Comparison) manifest(d *manifest.Document) string {
	if _, done := c.manifests[d.Digest]; !done {
		c.manifests[d.Digest] = string(hide.YAML(d, c.secrets))
	}
	return c.manifests[d.Digest]
}
