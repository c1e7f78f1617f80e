package reuse

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
)

// page is one file of records: those of one cluster, or those that all clusters share.
// Its first line is a checksum of the rest, so that a damaged page is never used. The second has the renders.
// Each other record has a line of its own, "NAME JSON", so that it is parsed only if a task asks for it.
type page struct {
	read sync.Once
	// content is the file as it was found, and old is its records.
	content []byte
	old     records

	mu sync.Mutex
	// next has the records that this run used or made. The others are dropped, so that a page doesn't grow forever.
	next    records
	changed bool
}

type records struct {
	// Renders are keyed by RenderKey.name, and Others by Cache.recordName.
	Renders map[string]*Render `json:"renders,omitempty"`
	Others  map[string][]byte  `json:"-"`
}

const (
	sharedPage = "shared.json"
	// maxUnusedRecords bounds a page under runs that always have a filter, and so never drop a record.
	maxUnusedRecords = 10_000
)

// ClusterPage returns the name of a cluster's page.
func ClusterPage(cluster string) string { return "clusters/" + url.PathEscape(cluster) + ".json" }

// IsPageNeeded reports whether a page is still needed by a fleet whose clusters have the given pages.
func IsPageNeeded(name string, clusterPages map[string]bool) bool {
	return name == sharedPage || clusterPages[name]
}

func (c *Cache) page(name string) *page {
	c.mu.Lock()
	p := c.pages[name]
	if p == nil {
		p = &page{next: records{map[string]*Render{}, map[string][]byte{}}}
		c.pages[name] = p
	}
	c.mu.Unlock()
	p.read.Do(func() {
		p.content = c.Backend().Page(name)
		p.old = decodePage(p.content)
	})
	return p
}

// decodePage returns no records for a page that is damaged.
func decodePage(content []byte) (decoded records) {
	checksum, rest, _ := bytes.Cut(content, []byte("\n"))
	renders, others, _ := bytes.Cut(rest, []byte("\n"))
	if string(checksum) != fmt.Sprintf("%x", sha256.Sum256(rest)) || json.Unmarshal(renders, &decoded) != nil {
		return records{}
	}
	decoded.Others = map[string][]byte{}
	for line := range bytes.Lines(others) {
		name, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		decoded.Others[string(name)] = value
	}
	return decoded
}

// update edits the records that the run leaves. changed is false if the edit only keeps an old record.
func (p *page) update(changed bool, edit func(next *records)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.next)
	p.changed = p.changed || changed
}

// Changed returns the pages that must be written to the Backend, by name.
func (c *Cache) Changed() (map[string][]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := map[string][]byte{}
	for name, p := range c.pages {
		content, err := p.encode(len(c.Filter.Names) > 0 || name == sharedPage && !c.Filter.IsZero())
		if err != nil {
			return nil, err
		}
		if content != nil && !bytes.Equal(content, p.content) {
			changed[name] = content
		}
	}
	return changed, nil
}

// encode returns nil for a page with no new record. keepUnused is for a run whose filter covers only part of the page.
func (p *page) encode(keepUnused bool) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.changed {
		return nil, nil
	}
	if keepUnused {
		addMissing(p.next.Renders, p.old.Renders)
		if len(p.old.Others) < maxUnusedRecords {
			addMissing(p.next.Others, p.old.Others)
		}
	}
	encoded, err := json.Marshal(p.next)
	for _, name := range slices.Sorted(maps.Keys(p.next.Others)) {
		encoded = fmt.Appendf(encoded, "\n%s %s", name, p.next.Others[name])
	}
	return append(fmt.Appendf(nil, "%x\n", sha256.Sum256(encoded)), encoded...), err
}

func addMissing[V any](to, from map[string]V) {
	for key, value := range from {
		if _, exists := to[key]; !exists {
			to[key] = value
		}
	}
}
