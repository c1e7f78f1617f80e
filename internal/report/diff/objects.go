package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Side is the files of one Application before or after the change. It is nil if the Application doesn't exist on that side.
type Side [][]byte

// Comparison collects differences, one Application at a time.
type Comparison struct {
	entries []entry
	secrets redact.Values
	// These are caches. Most documents, and so most pairs of documents, are the same on every cluster.
	documents memo.Map[string, []*manifest.Document]
	fields    map[[2]string][]field
	manifests map[string]string
}

// entry is one difference in one Application.
type entry struct {
	id application.ID
	difference
}

// difference is an entry without its Application's ID. For a whole Application, object is zero and text lists its objects.
type difference struct {
	action      Action
	application string
	object      Object
	field       field
	text        string
}

// NewComparison returns an empty Comparison. It hides every value that contains one of secrets.
func NewComparison(secrets redact.Values) *Comparison {
	c := &Comparison{secrets: secrets, fields: map[[2]string][]field{}, manifests: map[string]string{}}
	c.documents.Budget = 64 << 20
	return c
}

// Add compares one Application. namespace is the default for objects that have none.
func (c *Comparison) Add(id application.ID, namespace string, before, after Side) error {
	old, err := c.parse(before)
	if err != nil {
		return fmt.Errorf("can't read the files of %s at the base: %w", id.Name, err)
	}
	now, err := c.parse(after)
	if err != nil {
		return err
	}
	add := func(d difference) {
		d.application = id.Name
		c.entries = append(c.entries, entry{id, d})
	}
	if after == nil {
		add(difference{action: Remove, text: objectLabels(old)})
		return nil
	}
	if before == nil {
		add(difference{action: Add, text: objectLabels(now)})
	}
	oldByKey, newByKey := index(old, namespace), index(now, namespace)
	for key, document := range newByKey {
		oldDocument := oldByKey[key]
		delete(oldByKey, key)
		if oldDocument == nil {
			add(difference{action: Add, object: identify(document), text: c.manifest(document)})
			continue
		}
		for _, f := range c.compare(oldDocument, document) {
			add(difference{action: Edit, object: identify(document), field: f})
		}
	}
	for _, document := range oldByKey {
		add(difference{action: Remove, object: identify(document)})
	}
	return nil
}

func (c *Comparison) parse(files Side) (documents []*manifest.Document, err error) {
	for _, file := range files {
		// Splitting is safe, because a line of only "---" can't be part of a YAML value.
		for text := range bytes.SplitAfterSeq(file, []byte("\n---\n")) {
			text = bytes.TrimSuffix(text, []byte("---\n"))
			parsed, err := c.documents.GetSized(string(text), len(text), func() ([]*manifest.Document, error) { return manifest.ParseStream(text) })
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

func objectLabels(documents []*manifest.Document) string {
	labels := []string{}
	for _, d := range documents {
		labels = append(labels, d.Label())
	}
	slices.Sort(labels)
	return asJSON(labels)
}

func (c *Comparison) compare(before, after *manifest.Document) []field {
	if before.Digest == after.Digest {
		return nil
	}
	key := [2]string{before.Digest, after.Digest}
	if _, done := c.fields[key]; !done {
		c.fields[key] = compareValues("", c.decode(before), c.decode(after))
	}
	return c.fields[key]
}

func (c *Comparison) manifest(d *manifest.Document) string {
	if _, done := c.manifests[d.Digest]; !done {
		c.manifests[d.Digest] = string(d.YAML)
		if text := string(d.JSON); strings.Contains(text, `"Secret"`) || c.secrets.Hide(text) != text {
			c.manifests[d.Digest] = asYAML(asJSON(c.decode(d)))
		}
	}
	return c.manifests[d.Digest]
}

func (c *Comparison) decode(d *manifest.Document) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(d.JSON))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // A Document's JSON is valid.
	hideSecrets(value)
	return hideKnown(value, c.secrets)
}
