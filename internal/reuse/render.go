package reuse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// Render is the record of a render that succeeded. Its objects are not in it: they are on the branch, or in the cache folder.
type Render struct {
	// Digest identifies the inputs. It is empty if the render must not be cached.
	Digest string `json:"digest"`
	// Inputs has a line for each input, so that a later run can say which one changed.
	Inputs string `json:"inputs"`
	// ValuesDigest is the task.Result's. A transformer's record has none, since its Result keeps that of the render.
	ValuesDigest string `json:"values,omitempty"`
	// SensitiveFindings has the findings about Secrets, sensitive variables and lookups, which only a run that checks reports.
	// Findings has the rest. Both include waived findings.
	Findings          []finding.Finding `json:"findings,omitempty"`
	SensitiveFindings []finding.Finding `json:"secrets,omitempty"`
	// ChildFindings are about secrets in the Argo CD Applications among the objects. They count only for those that aren't rendered.
	ChildFindings []finding.Finding `json:"child_secrets,omitempty"`
	// Omitted has the labels of the Secrets that a waiver kept off the branch.
	Omitted []string `json:"omitted,omitempty"`
	// Sealed has the labels of the Secrets that are sealed before they are published. SealedWith identifies the certificate and the scope.
	Sealed     []string `json:"sealed,omitempty"`
	SealedWith string   `json:"sealed_with,omitempty"`
	// HasRandomFields is true if the objects differ between renders.
	HasRandomFields bool `json:"varies,omitempty"`
	// Private is true if the objects hold secrets that may not be stored in clear. Neither they nor their digests are kept.
	Private bool `json:"private,omitempty"`
	// Decrypted is true if the objects depend on values from an encrypted file.
	Decrypted bool `json:"decrypted,omitempty"`
	// IsParent is true if any object is an Argo CD Application or ApplicationSet.
	IsParent bool `json:"parent,omitempty"`
	APIs     APIs `json:"apis,omitzero"`
	// Outline is what the check of AppProjects needs to know of the objects.
	Outline outline.Outline `json:"outline,omitzero"`
	// Objects has a line for each object: the start of its digest, its template, and its ChangedBy. See Index.
	Objects string `json:"objects"`
}

// APIs is what a render has to do with the APIs that CRDs add to its cluster.
type APIs struct {
	// Asked are those that its charts ask about and weren't shown, if any of those would change the objects.
	Asked []string `json:"asked,omitempty"`
	// Installs are the kinds that the CRDs among the objects define.
	Installs []string `json:"installs,omitempty"`
}

const shortDigest = 16

// Index describes objects for Render.Objects.
func Index(objects []manifest.Object) string {
	var index strings.Builder
	for _, object := range objects {
		files := strings.TrimSuffix(object.File+"\t"+string(object.ChangedBy), "\t")
		fmt.Fprintf(&index, "%s %s\n", object.Digest[:shortDigest], strings.ReplaceAll(files, "\n", " "))
	}
	return index.String()
}

// SetObjects describes the objects in r.Objects.
func (r *Render) SetObjects(objects []manifest.Object) {
	if r.Objects = Index(objects); r.Private {
		// A digest would let anyone test a guess.
		r.Objects = strings.Repeat("-\n", len(objects))
	}
}

// Count returns the number of objects.
func (r *Render) Count() int { return strings.Count(r.Objects, "\n") }

// IsComplete reports whether the stored objects are all that the render returned, exactly as it returned them.
func (r *Render) IsComplete() bool { return !r.HasRandomFields && !r.Private && len(r.Omitted) == 0 }

// InputDigest identifies all that the published objects were made from. It is empty if Digest is.
func (r *Render) InputDigest() string {
	if len(r.Omitted) == 0 && r.SealedWith == "" || r.Digest == "" {
		return r.Digest
	}
	if r.SealedWith != "" {
		return Digest(r.Digest, r.Omitted, r.SealedWith)
	}
	return Digest(r.Digest, r.Omitted)
}

// RenderKey names the record of an Application's latest render.
type RenderKey struct {
	App application.ID
	// Transformer is the name of the exec task whose output this is. It is empty for the output of a render task.
	Transformer string
}

// name can't be ambiguous, since no Application's name has a line break.
func (k RenderKey) name() string { return strings.TrimSuffix(k.App.Name+"\n"+k.Transformer, "\n") }

// Hit is a Render that was found in the cache.
type Hit struct {
	*Render
	// Load reads the objects. If it fails, they must be rendered again.
	Load func() ([]manifest.Object, error)
}

// LastRender returns the record that the last run left, whatever its inputs were, or nil. It is for telling people
// what changed. Calling it keeps the record for the next run, unless PutRender replaces it.
func (c *Cache) LastRender(key RenderKey) *Render {
	f := c.file(ClusterFile(key.App.Cluster))
	last := f.old.Renders[key.name()]
	if last != nil {
		f.update(false, func(next *records) { next.Renders[key.name()] = last })
	}
	return last
}

// GetRender looks for a render whose inputs have the given digest: first on the branch, then in the cache folder.
func (c *Cache) GetRender(key RenderKey, digest string) (hit Hit, isHit bool) {
	if c.NoCache {
		return hit, false
	}
	last := c.LastRender(key)
	isCurrent := last != nil && last.Digest == digest
	if isCurrent {
		if read := c.Backend().Manifests(key.App, last.InputDigest()); read != nil {
			return c.hit(last, read), true
		}
	}
	if record, read := c.getObjects(digest); record != nil {
		c.PutRender(key, record)
		return c.hit(record, read), true
	}
	if isCurrent && c.isTransformed(key.App) {
		// The transformer will probably hit too, and then nothing needs these objects.
		return c.hit(last, func() ([][]byte, error) { return nil, errors.New("the branch has only the transformed objects") }), true
	}
	return hit, false
}

// PutRender records a render for later runs. The record may be pushed with the branch.
func (c *Cache) PutRender(key RenderKey, r *Render) {
	f, clean := c.file(ClusterFile(key.App.Cluster)), *r
	clean.Findings = Redacted(r.Findings)
	last := f.old.Renders[key.name()]
	changed := last == nil || c.NoCache || last.InputDigest() != r.InputDigest() || last.Objects != r.Objects
	f.update(changed, func(next *records) { next.Renders[key.name()] = &clean })
}

// isTransformed reports whether the branch has a transformer's output for the Application.
func (c *Cache) isTransformed(id application.ID) bool {
	for name, record := range c.file(ClusterFile(id.Cluster)).old.Renders {
		if strings.HasPrefix(name, id.Name+"\n") && c.Backend().Manifests(id, record.InputDigest()) != nil {
			return true
		}
	}
	return false
}

// hit returns a Hit that picks r's objects out of the YAML files that read returns.
func (c *Cache) hit(r *Render, read func() ([][]byte, error)) Hit {
	return Hit{r, func() (objects []manifest.Object, err error) {
		if r.Private {
			return nil, errors.New("the objects are not stored as they were rendered")
		}
		files, err := read()
		if err != nil {
			return nil, err
		}
		byDigest, err := c.parse(files)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(r.Objects) {
			digest, files, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			template, changedBy, _ := strings.Cut(files, "\t")
			if byDigest[digest] == nil {
				return nil, errors.New("the stored objects are not those that were rendered")
			}
			objects = append(objects, manifest.Object{Document: byDigest[digest], File: template, ChangedBy: manifest.FileList(changedBy)})
		}
		return objects, nil
	}}
}

func (c *Cache) parse(files [][]byte) (byDigest map[string]*manifest.Document, err error) {
	byDigest = map[string]*manifest.Document{}
	for _, file := range files {
		// Sluice wrote these files, and in its YAML no other line starts with "---".
		for text := range bytes.SplitSeq(file, []byte("\n---\n")) {
			text := strings.TrimSuffix(string(text), "\n")
			parsed, err := c.documents.GetSized(text, len(text), func() ([]*manifest.Document, error) {
				parsed, err := manifest.Parse([]byte(text + "\n"))
				// A check may quote these objects, and they won't pass the post-render stage in this run.
				for _, d := range parsed.Documents {
					secret.ScanDocument(d).AddTo(c.Secrets, d)
				}
				return parsed.Documents, err
			})
			if err != nil {
				return nil, err
			}
			for _, document := range parsed {
				byDigest[document.Digest[:shortDigest]] = document
			}
		}
	}
	return byDigest, nil
}

// objectsHeader is the first line of a render's entry in the cache folder. The small documents and the Secrets follow it.
type objectsHeader struct {
	Render
	// Large has the digests of the large documents. Each has an entry of its own, since many Applications share them.
	Large []string `json:"large,omitempty"`
}

const largeDocument = 8 << 10

// PutObjects keeps a render's objects in the cache folder, if Options.KeepObjects is set and they can be reused as they are.
func (c *Cache) PutObjects(r *Render, objects []manifest.Object) {
	if !c.KeepObjects || !c.Folder.IsOn() || r.Digest == "" || !r.IsComplete() {
		return
	}
	header, small := objectsHeader{Render: *r}, []byte("\n")
	if header.Findings = Redacted(r.Findings); c.quotesSecret(header.Findings, r.SensitiveFindings, r.ChildFindings) {
		return
	}
	for _, object := range objects {
		if len(object.YAML) < largeDocument || object.Kind == "Secret" {
			small = append(append(small, "---\n"...), object.YAML...)
			continue
		}
		header.Large = append(header.Large, object.Digest)
		_, _ = c.written.Get(object.Digest, func() (bool, error) {
			c.Folder.Put("document "+object.Digest, object.YAML)
			return true, nil
		})
	}
	if encoded, err := json.Marshal(header); err == nil {
		c.Folder.Put("render "+r.Digest, append(encoded, small...))
	}
}

// getObjects returns what PutObjects kept, or nil.
func (c *Cache) getObjects(digest string) (record *Render, read func() ([][]byte, error)) {
	entry, ok := c.Folder.Get("render " + digest)
	end := bytes.IndexByte(entry, '\n')
	var header objectsHeader
	if !ok || end < 0 || json.Unmarshal(entry[:end], &header) != nil {
		return nil, nil
	}
	c.addSecrets(&header.Render, entry[end:])
	return &header.Render, func() ([][]byte, error) {
		files := [][]byte{entry[end:]}
		for _, digest := range header.Large {
			// If the document was evicted, Hit.Load finds an object missing.
			document, _ := c.Folder.Get("document " + digest)
			files = append(files, document)
		}
		return files, nil
	}
}

// FolderBackend keeps files in the cache folder, for a run that doesn't publish.
type FolderBackend struct {
	Folder cache.Folder
	// Checkout tells apart the checkouts that share the folder.
	Checkout string
}

// RecordFile implements Backend.
func (b FolderBackend) RecordFile(name string) []byte {
	content, _ := b.Folder.Get(Digest("file", b.Checkout, name))
	return content
}

// Manifests implements Backend. The cache folder has no published files.
func (FolderBackend) Manifests(application.ID, string) func() ([][]byte, error) { return nil }

// Save writes the files that changed.
func (b FolderBackend) Save(c *Cache) {
	files, _ := c.Changed() // A file that isn't saved is only a miss next time.
	for name, content := range files {
		b.Folder.Put(Digest("file", b.Checkout, name), content)
	}
}
