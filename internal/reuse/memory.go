// Package reuse is what one run leaves for the next, so that the cost of a run follows what changed.
// Every record names all that it was made from, so one that is stale or missing is only ever a miss.
package reuse

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// Backend is where an earlier run left its pages: beside the branch, or in the cache folder.
type Backend interface {
	// Page returns nil for one that isn't there.
	Page(name string) []byte
	// Manifests returns a way to read the files that were published from an input digest, or nil.
	Manifests(id application.ID, inputDigest string) func() ([][]byte, error)
}

// Options say where a Cache looks, and what it may use.
type Options struct {
	// Build identifies this Sluice. Nothing that another build recorded is used.
	Build string
	// Backend is called once, when it is first needed.
	Backend func() Backend
	// Folder holds renders by their digest. They are added to it only if Stock is set.
	Folder cache.Folder
	Stock  bool
	// NoCache uses no record, though it makes new ones.
	NoCache bool
	Filter  application.Filter
	// Context identifies whatever else decides a check's verdict, such as the waivers.
	Context string
}

// Cache is safe for concurrent use.
type Cache struct {
	Options

	mu        sync.Mutex
	pages     map[string]*book
	documents documents
	stocked   memo.Map[string, bool]
}

// New returns a Cache that has read nothing yet.
func New(options Options) *Cache {
	m := &Cache{Options: options, pages: map[string]*book{}}
	m.Backend = sync.OnceValue(options.Backend)
	m.documents.Budget = 32 << 20
	return m
}

// Digest identifies its parts, which are printed with %q.
func Digest(parts ...any) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", parts)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// page is the records of one cluster, or those that all share.
type page struct {
	Renders map[string]*Render         `json:"renders,omitempty"`
	Checks  map[string]*check          `json:"checks,omitempty"`
	Notes   map[string]json.RawMessage `json:"notes,omitempty"`
}

// book is a page as it was found, and as this run leaves it. What the run doesn't ask for is dropped.
type book struct {
	open  sync.Once
	found []byte
	old   page

	mu      sync.Mutex
	next    page
	changed bool
}

const (
	sharedPage = "shared.json"
	mostNotes  = 10_000
)

// ClusterPage names the page of a cluster.
func ClusterPage(cluster string) string { return "clusters/" + url.PathEscape(cluster) + ".json" }

// Keeps reports whether a page is of use to a fleet that has just the pages of these clusters.
func Keeps(name string, clusterPages map[string]bool) bool {
	return name == sharedPage || clusterPages[name]
}

func (m *Cache) book(name string) *book {
	m.mu.Lock()
	b := m.pages[name]
	if b == nil {
		b = &book{next: page{map[string]*Render{}, map[string]*check{}, map[string]json.RawMessage{}}}
		m.pages[name] = b
	}
	m.mu.Unlock()
	b.open.Do(func() {
		b.found = m.Backend().Page(name)
		// The first line is a digest of the rest, so that a damaged page is never believed.
		digest, content, _ := bytes.Cut(b.found, []byte("\n"))
		if string(digest) != fmt.Sprintf("%x", sha256.Sum256(content)) || json.Unmarshal(content, &b.old) != nil {
			b.old = page{}
		}
	})
	return b
}

func (b *book) update(changed bool, edit func(*page)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(&b.next)
	b.changed = b.changed || changed
}

// Changed returns the pages that differ from those on the shelf.
func (m *Cache) Changed() (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed := map[string][]byte{}
	for name, b := range m.pages {
		partial := len(m.Filter.Names) > 0 || name == sharedPage && !m.Filter.IsZero()
		content, err := b.encode(partial)
		if err != nil {
			return nil, err
		}
		if content != nil && !bytes.Equal(content, b.found) {
			changed[name] = content
		}
	}
	return changed, nil
}

// encode returns nil for a page that gained nothing. A partial run keeps what it didn't ask for.
func (b *book) encode(partial bool) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.changed {
		return nil, nil
	}
	if partial {
		keep(b.next.Renders, b.old.Renders)
		keep(b.next.Checks, b.old.Checks)
		// Notes are keyed by content, so they would pile up under runs that are always partial.
		if len(b.old.Notes) < mostNotes {
			keep(b.next.Notes, b.old.Notes)
		}
	}
	content, err := json.Marshal(b.next)
	return append(fmt.Appendf(nil, "%x\n", sha256.Sum256(content)), content...), err
}

func keep[V any](next, old map[string]V) {
	for key, value := range old {
		if _, replaced := next[key]; !replaced {
			next[key] = value
		}
	}
}

// Get returns the note that Put left under key, in this build. With NoCache there is none.
func Get[T any](m *Cache, k Key) (value T, ok bool) {
	key, b := m.noteKey(k), m.book(sharedPage)
	encoded := b.old.Notes[key]
	if m.NoCache || encoded == nil || json.Unmarshal(encoded, &value) != nil {
		return value, false
	}
	b.update(false, func(p *page) {
		if p.Notes[key] == nil {
			p.Notes[key] = encoded
		}
	})
	return value, true
}

// Put records a result that all clusters share. key must name all that it depends on.
func Put[T any](m *Cache, k Key, value T) {
	if encoded, err := json.Marshal(value); err == nil {
		key, b := m.noteKey(k), m.book(sharedPage)
		b.update(!bytes.Equal(encoded, b.old.Notes[key]), func(p *page) { p.Notes[key] = encoded })
	}
}

func (m *Cache) noteKey(key Key) string { return Digest(m.Build, key)[:32] }

// redacted returns findings as they may be stored.
func redacted(findings []finding.Finding) (clean []finding.Finding) {
	for _, f := range findings {
		f.Message, f.Remedy, f.Excerpt = redact.URLs(f.Message), redact.URLs(f.Remedy), redact.URLs(f.Excerpt)
		clean = append(clean, f)
	}
	return clean
}

// Empty returns a Cache that has nothing from earlier runs, and leaves nothing for later ones.
func Empty() *Cache { return New(Options{Backend: func() Backend { return FolderBackend{} }}) }

// Key identifies a record.
type Key string

// Shared is the key of a record that all clusters share. parts must name all that it depends on.
func Shared(parts ...any) Key { return Key(Digest(parts...)) }
