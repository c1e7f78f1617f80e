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

// recordFile is one file of records: those of one cluster, or those that all clusters share.
// Its first line is a checksum of the rest, so that a damaged file is never used. The second has the renders.
// Each other record has a line of its own, "NAME JSON", so that it is parsed only if a task asks for it.
type recordFile struct {
	read sync.Once
	// content is the file as it was found, and old is its records.
	content []byte
	old     records

	mu sync.Mutex
	// next has the records that this run used or made. The others are dropped, so that a file doesn't grow forever.
	next    records
	changed bool
}

type records struct {
	// Renders are keyed by RenderKey.name, and Others by Cache.recordName.
	Renders map[string]*Render `json:"renders,omitempty"`
	Others  map[string][]byte  `json:"-"`
}

const (
	sharedFile = "shared.json"
	// maxUnusedRecords bounds a file under runs that always have a filter, and so never drop a record.
	maxUnusedRecords = 10_000
)

// ClusterFile returns the name of a cluster's file.
func ClusterFile(cluster string) string { return "clusters/" + url.PathEscape(cluster) + ".json" }

// IsFileNeeded reports whether a file is still needed by a fleet whose clusters have the given files.
func IsFileNeeded(name string, clusterFiles map[string]bool) bool {
	return name == sharedFile || clusterFiles[name]
}

func (c *Cache) file(name string) *recordFile {
	c.mu.Lock()
	f := c.files[name]
	if f == nil {
		f = &recordFile{next: records{map[string]*Render{}, map[string][]byte{}}}
		c.files[name] = f
	}
	c.mu.Unlock()
	f.read.Do(func() {
		f.content = c.Backend().RecordFile(name)
		f.old = decodeRecords(f.content)
	})
	return f
}

// decodeRecords returns no records for a file that is damaged.
func decodeRecords(content []byte) (decoded records) {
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
func (f *recordFile) update(changed bool, edit func(next *records)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit(&f.next)
	f.changed = f.changed || changed
}

// Changed returns the files that must be written to the Backend, by name.
func (c *Cache) Changed() (map[string][]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := map[string][]byte{}
	for name, f := range c.files {
		c.dropSecrets(f)
		content, err := f.encode(len(c.Filter.Names) > 0 || name == sharedFile && !c.Filter.IsZero())
		if err != nil {
			return nil, err
		}
		if content != nil && !bytes.Equal(content, f.content) {
			changed[name] = content
		}
	}
	return changed, nil
}

// encode returns nil for a file with no new record. keepUnused is for a run whose filter covers only part of the file.
func (f *recordFile) encode(keepUnused bool) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.changed {
		return nil, nil
	}
	if keepUnused {
		addMissing(f.next.Renders, f.old.Renders)
		if len(f.old.Others) < maxUnusedRecords {
			addMissing(f.next.Others, f.old.Others)
		}
	}
	encoded, err := json.Marshal(f.next)
	for _, name := range slices.Sorted(maps.Keys(f.next.Others)) {
		encoded = fmt.Appendf(encoded, "\n%s %s", name, f.next.Others[name])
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
