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

// Side is the files of one Application in one state. It is nil if there is no such Application.
type Side [][]byte

// Comparison gathers the differences of Applications, one at a time.
type Comparison struct {
	entries []entry
	secrets redact.Values
	// Most documents, and so most pairs of them, are the same on every cluster.
	documents memo.Map[string, []*manifest.Document]
	fields    map[[2]string][]field
	manifests map[string]string
}

// entry is one difference in one Application.
type entry struct {
	id application.ID
	fact
}

// fact is what an entry says. For a whole Application, object is zero and text lists its objects.
type fact struct {
	action      Action
	application string
	object      Object
	field       field
	text        string
}

// NewComparison returns a Comparison with no differences. It hides the values that hold one of secrets.
func NewComparison(secrets redact.Values) *Comparison {
	c := &Comparison{secrets: secrets, fields: map[[2]string][]field{}, manifests: map[string]string{}}
	c.documents.Budget = 64 << 20
	return c
}

// Add compares one Application. namespace is that of its objects that name none.
func (c *Comparison) Add(id application.ID, namespace string, before, after Side) error {
	old, err := c.parse(before)
	if err != nil {
		return fmt.Errorf("the base's files of %s can't be read: %w", id.Name, err)
	}
	now, err := c.parse(after)
	if err != nil {
		return err
	}
	note := func(f fact) {
		f.application = id.Name
		c.entries = append(c.entries, entry{id, f})
	}
	if after == nil {
		note(fact{action: Remove, text: listing(old)})
		return nil
	}
	if before == nil {
		note(fact{action: Add, text: listing(now)})
	}
	gone, kept := index(old, namespace), index(now, namespace)
	for key, document := range kept {
		was := gone[key]
		delete(gone, key)
		if was == nil {
			note(fact{action: Add, object: identify(document), text: c.manifest(document)})
			continue
		}
		for _, f := range c.compare(was, document) {
			note(fact{action: Edit, object: identify(document), field: f})
		}
	}
	for _, document := range gone {
		note(fact{action: Remove, object: identify(document)})
	}
	return nil
}

func (c *Comparison) parse(files Side) (documents []*manifest.Document, err error) {
	for _, file := range files {
		// No YAML value can have a marker alone at the start of a line.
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

// slot tells apart the objects that Argo CD does. Of two in one slot, the later stands.
type slot struct {
	Object
	hook string
	// nameless counts those that have only generateName.
	nameless int
}

func index(documents []*manifest.Document, namespace string) map[slot]*manifest.Document {
	slots := map[slot]*manifest.Document{}
	for _, d := range documents {
		key := slot{Object: identify(d), hook: d.Hook}
		key.Namespace = cmp.Or(key.Namespace, namespace)
		for d.Name == "" && slots[key] != nil {
			key.nameless++
		}
		slots[key] = d
	}
	return slots
}

func listing(documents []*manifest.Document) string {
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
