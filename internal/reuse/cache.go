// Package reuse is the result cache. It keeps what one run worked out for the next, so that a run costs as much as what changed.
//
// A record's key identifies all that the record was made from, so a stale or missing record is only ever a miss.
// Get and Put serve every kind of record except renders, whose objects are stored apart: see GetRender.
package reuse

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// Backend is where earlier runs left their records: beside the branch, or in the cache folder.
type Backend interface {
	// RecordFile returns the content of one file of records, or nil if there is none.
	RecordFile(name string) []byte
	// Manifests returns a function that reads an Application's published files, or nil unless they were made from inputDigest.
	Manifests(id application.ID, inputDigest string) func() ([][]byte, error)
}

// Published is an Application as the branch has it.
type Published struct {
	// APIs are those of CRDs that its charts were shown.
	APIs []string
	// Files reads its manifests. It is nil if there is no branch.
	Files func() ([][]byte, error)
}

// Published is zero unless the Backend is a branch. It is no cached result, so NoCache doesn't hide it.
func (c *Cache) Published(id application.ID) Published {
	if branch, isBranch := c.Backend().(interface {
		Published(id application.ID) Published
	}); isBranch {
		return branch.Published(id)
	}
	return Published{}
}

// Options configure a Cache.
type Options struct {
	// NoCache makes every lookup miss. New records are still written. It is the result cache's only off switch.
	NoCache bool
	// Build identifies this build of Sluice. The records of any other build are misses.
	Build string
	// Backend is called once, when it is first needed.
	Backend func() Backend
	// Folder is the cache folder of this machine. It has the Local records.
	Folder cache.Folder
	// KeepObjects also puts rendered objects in Folder. A run that publishes doesn't need that, since the branch has them.
	KeepObjects bool
	// Filter is the run's selection. The records of what it leaves out are kept.
	Filter application.Filter
	// Waivers identifies the run's waivers, which decide whether a check passes. If it is empty, no check is cached.
	Waivers string
	// Secrets is the command's set. A record that quotes one is not stored, and those of the objects that are loaded are added.
	Secrets *redact.Set
}

// Cache is the result cache of one run. Call Open before any other use. It is safe for concurrent use.
type Cache struct {
	Options

	mu    sync.Mutex
	files map[string]*recordFile
	// documents parses each distinct YAML document once, and written has the digests of those that were put in Folder.
	documents memo.Map[string, []*manifest.Document]
	written   memo.Map[string, bool]
}

// Open configures the Cache and returns it. It reads nothing yet. It is separate from making
// the Cache because tasks are decoded, and given the Cache, before it is known which of them provides the Backend.
func (c *Cache) Open(options Options) *Cache {
	c.Options, c.files, c.documents.Budget = options, map[string]*recordFile{}, 32<<20
	c.Backend = sync.OnceValue(options.Backend)
	return c
}

// New returns an open Cache.
func New(options Options) *Cache { return new(Cache).Open(options) }

// Empty returns a Cache that has nothing from earlier runs, and leaves nothing for later ones.
func Empty() *Cache { return New(Options{Backend: func() Backend { return FolderBackend{} }}) }

// Key says where a record is kept and what it was made from. The parts of a key must identify all of the record's inputs.
type Key struct {
	// file is empty for a Local record.
	file, digest string
}

// Shared is the key of a record that any cluster may use. It may be pushed with the branch, so it must hold no secret.
func Shared(parts ...any) Key { return Key{sharedFile, Digest(parts...)} }

// OfCluster is like Shared, but the record is read only with its cluster, and is deleted with it.
func OfCluster(cluster string, parts ...any) Key { return Key{ClusterFile(cluster), Digest(parts...)} }

// Local is the key of a record that stays in this machine's cache folder. Use it for what is large, or must not be pushed.
func Local(parts ...any) Key { return Key{"", Digest(parts...)} }

// Digest returns a hash of parts, which must be printable with %q.
func Digest(parts ...any) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", parts)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (c *Cache) recordName(key Key) string { return Digest(c.Build, key.digest)[:32] }

// Get returns the record that an earlier run put under key.
func Get[T any](c *Cache, key Key) (value T, isHit bool) {
	if c.NoCache {
		return value, false
	}
	name := c.recordName(key)
	if key.file == "" {
		encoded, ok := c.Folder.Get("record " + name)
		isHit = ok && gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value) == nil
		return value, isHit
	}
	f := c.file(key.file)
	encoded := f.old.Others[name]
	if encoded == nil || json.Unmarshal(encoded, &value) != nil {
		return value, false
	}
	f.update(false, func(next *records) {
		if next.Others[name] == nil {
			next.Others[name] = encoded
		}
	})
	return value, true
}

// Put records value for later runs. A Local record may be binary, so it is encoded with gob. The others are JSON.
func Put[T any](c *Cache, key Key, value T) {
	name := c.recordName(key)
	if key.file == "" {
		var encoded bytes.Buffer
		if c.Folder.IsOn() && gob.NewEncoder(&encoded).Encode(value) == nil {
			c.Folder.Put("record "+name, encoded.Bytes())
		}
	} else if encoded, err := json.Marshal(value); err == nil {
		f := c.file(key.file)
		f.update(!bytes.Equal(encoded, f.old.Others[name]), func(next *records) { next.Others[name] = encoded })
	}
}

// Redacted returns findings without the credentials in their URLs, so that they can be stored. See also dropSecrets.
func Redacted(findings []finding.Finding) (clean []finding.Finding) {
	for _, f := range findings {
		f.Message, f.Remedy, f.Excerpt, f.Value = redact.URLs(f.Message), redact.URLs(f.Remedy), redact.URLs(f.Excerpt), redact.URLs(f.Value)
		clean = append(clean, f)
	}
	return clean
}
