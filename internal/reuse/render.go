package reuse

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Render is the record of a render that succeeded.
type Render struct {
	// Digest identifies its inputs. Inputs has a line for each, to tell which changed.
	Digest string `json:"digest"`
	Inputs string `json:"inputs"`
	// Findings and Secrets are as they were before any waiver.
	Findings []finding.Finding `json:"findings,omitempty"`
	Secrets  []finding.Finding `json:"secrets,omitempty"`
	// Omitted has the labels of the Secrets that were left out.
	Omitted []string `json:"omitted,omitempty"`
	// Varies is whether the objects have random fields.
	Varies bool `json:"varies,omitempty"`
	// Parent is whether any object is an Argo CD Application or ApplicationSet.
	Parent bool `json:"parent,omitempty"`
	// Objects has a line for each object: the start of its digest, and its template.
	Objects string `json:"objects"`
}

const shortDigest = 16

// Index describes objects for Render.Objects.
func Index(objects []manifest.Object) string {
	var index strings.Builder
	for _, object := range objects {
		fmt.Fprintf(&index, "%s %s\n", object.Digest[:shortDigest], strings.ReplaceAll(object.File, "\n", " "))
	}
	return index.String()
}

// Count is the number of objects.
func (r *Render) Count() int { return strings.Count(r.Objects, "\n") }

// InputDigest identifies all that the published objects follow from. It is empty if Digest is.
func (r *Render) InputDigest() string {
	if len(r.Omitted) == 0 || r.Digest == "" {
		return r.Digest
	}
	return Digest(r.Digest, r.Omitted)
}

// Loader reads the objects of a Render.
type Loader func() ([]manifest.Object, error)

// Last returns the record that the last run left of an Application, or nil. The record stays unless Remember replaces it.
func (m *Cache) Last(id application.ID) *Render {
	b := m.book(ClusterPage(id.Cluster))
	last := b.old.Renders[id.Name]
	if last != nil {
		b.update(false, func(p *page) { p.Renders[id.Name] = last })
	}
	return last
}

// Find returns the record of a render with this digest, if its objects can be had.
func (m *Cache) Find(id application.ID, digest string) (*Render, Loader) {
	if m.NoCache {
		return nil, nil
	}
	last := m.Last(id)
	isCurrent := last != nil && last.Digest == digest
	if isCurrent {
		if read := m.Backend().Manifests(unstaged(id), last.InputDigest()); read != nil {
			return last, m.loader(last, read)
		}
	}
	record, read := m.inFolder(digest)
	if record == nil && isCurrent && m.transformed(id) {
		return last, notKept
	}
	if record == nil {
		return nil, nil
	}
	m.Remember(id, record)
	return record, m.loader(record, read)
}

// Remember records an Application's render.
func (m *Cache) Remember(id application.ID, r *Render) {
	b, clean := m.book(ClusterPage(id.Cluster)), *r
	clean.Findings = redacted(r.Findings)
	last := b.old.Renders[id.Name]
	b.update(last == nil || m.NoCache || last.InputDigest() != r.InputDigest() || last.Objects != r.Objects, func(p *page) { p.Renders[id.Name] = &clean })
}

// documents parses each distinct text once.
type documents struct {
	memo.Map[string, []*manifest.Document]
}

var errAltered = errors.New("the stored objects are not those that were rendered")

func (m *Cache) loader(r *Render, read func() ([][]byte, error)) Loader {
	return func() (objects []manifest.Object, err error) {
		files, err := read()
		if err != nil {
			return nil, err
		}
		byDigest := map[string]*manifest.Document{}
		for _, file := range files {
			// In the canonical form nothing else starts a line with a marker.
			for text := range bytes.SplitSeq(file, []byte("\n---\n")) {
				text := strings.TrimSuffix(string(text), "\n")
				parsed, err := m.documents.GetSized(text, len(text), func() ([]*manifest.Document, error) {
					parsed, err := manifest.Parse([]byte(text + "\n"))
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
		for line := range strings.Lines(r.Objects) {
			digest, template, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			if byDigest[digest] == nil {
				return nil, errAltered
			}
			objects = append(objects, manifest.Object{Document: byDigest[digest], File: template})
		}
		return objects, nil
	}
}
