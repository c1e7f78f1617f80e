// Package manifest parses rendered Kubernetes objects and writes them as canonical YAML, so that equal objects have equal bytes.
package manifest

import (
	"io"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Document is the content of one object. Applications share Documents, so a Document must never be modified.
type Document struct {
	APIVersion, Kind string
	// Namespace is empty if the object doesn't set one. Name is empty if the object has only generateName.
	Namespace, Name string
	// Hook is the helm.sh/hook annotation, or else the argocd.argoproj.io/hook annotation.
	Hook string

	// Digest is the SHA-256 of YAML. It doesn't depend on how the original text was formatted.
	Digest string
	// YAML is what gets published. JSON is the same object as the API server receives it.
	YAML, JSON []byte

	// DuplicateKeys lists the duplicate keys in the text that the object was parsed from.
	DuplicateKeys []yamlfile.DuplicateKey
}

// Object is a Document as rendered by one Application.
type Object struct {
	*Document
	// File is the repository path of the template that produced the object. For a packaged chart dependency, it is the path that the
	// template would have if the package were unpacked under charts/.
	File string
	// ChangedBy is set for an object that Kustomize built. It has the kustomizations and patch files that may have changed the object, last
	// first. The first is the source's own kustomization.
	ChangedBy FileList
}

// Locate points a finding at the object's file.
func (o Object) Locate(f finding.Finding) finding.Finding {
	f.Kustomization, _, _ = strings.Cut(string(o.ChangedBy), "\t")
	return f.At(o.File, 0)
}

// FileList is paths with a tab between them. Unlike a slice, it keeps an Object comparable.
type FileList string

// NewFileList joins paths.
func NewFileList(paths []string) FileList { return FileList(strings.Join(paths, "\t")) }

// Paths splits the list.
func (l FileList) Paths() []string {
	return strings.FieldsFunc(string(l), func(r rune) bool { return r == '\t' })
}

// Group returns the API group, which is empty for the core group.
func (d *Document) Group() string {
	group, _, found := strings.Cut(d.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// Label returns "Kind/name", which identifies the object in findings and waivers.
func (d *Document) Label() string { return d.Kind + "/" + d.Name }

// Write writes objects as a YAML stream, with a --- line before each.
func Write(w io.Writer, objects []Object) error {
	for _, object := range objects {
		if _, err := io.WriteString(w, separator); err != nil {
			return err
		}
		if _, err := w.Write(object.YAML); err != nil {
			return err
		}
	}
	return nil
}

// Size returns the number of bytes that Write would write.
func Size(objects []Object) int {
	size := 0
	for _, object := range objects {
		size += len(separator) + len(object.YAML)
	}
	return size
}

const separator = "---\n"
