// Package manifest holds rendered Kubernetes objects in one canonical form.
package manifest

import (
	"io"
	"strings"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Document is the content of one object. Documents are shared between
// Applications and are never changed.
type Document struct {
	APIVersion, Kind string
	// Namespace is empty when the object names none, and Name when it has only generateName.
	Namespace, Name string
	// Hook is the helm.sh/hook annotation, or else Argo CD's.
	Hook string

	// Digest identifies the content, whatever its spelling was.
	Digest string
	// YAML is what gets published. JSON is the same object as the API server receives it.
	YAML, JSON []byte

	// Repeats are the keys that stood twice in the text that it was parsed from.
	Repeats []yamlfile.Repeat
}

// Object is a Document in one Application.
type Object struct {
	*Document
	// File is the template that produced it: a path in the repository, or for a
	// packaged dependency the path that it would have unpacked under charts/.
	File string
}

// Group is the API group, empty for the core group.
func (d *Document) Group() string {
	group, _, found := strings.Cut(d.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// Label names the object in findings and waivers.
func (d *Document) Label() string { return d.Kind + "/" + d.Name }

// Write writes objects as a YAML stream, each after a document marker.
func Write(w io.Writer, objects []Object) error {
	for _, object := range objects {
		if _, err := io.WriteString(w, marker); err != nil {
			return err
		}
		if _, err := w.Write(object.YAML); err != nil {
			return err
		}
	}
	return nil
}

// Size is the number of bytes that Write writes.
func Size(objects []Object) int {
	size := 0
	for _, object := range objects {
		size += len(marker) + len(object.YAML)
	}
	return size
}

const marker = "---\n"
