// Package catalog records what a Kubernetes API server serves: its version, its kinds and their schemas.
// The same file format holds the built-in versions and what `sluice schemas pull` writes.
package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/sluice-run/sluice/internal/base/memo"
)

const formatVersion = 1

// Kind is one kind at one API version.
type Kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespaced bool   `json:"namespaced,omitempty"`
	// HasStatus is true if status is a subresource, which is ignored on create.
	HasStatus bool `json:"hasStatus,omitempty"`
	// Custom is true if a CustomResourceDefinition defines the kind. The server then enforces the whole schema.
	Custom bool `json:"custom,omitempty"`
	// Schema names the kind's definition. It is empty if the server publishes none.
	Schema string `json:"schema,omitempty"`
}

// IsStable reports whether the kind's API version is neither alpha nor beta.
func (k Kind) IsStable() bool {
	version := path.Base(k.APIVersion)
	return !strings.Contains(version, "alpha") && !strings.Contains(version, "beta")
}

type file struct {
	Format      int                        `json:"format"`
	Version     string                     `json:"version"`
	Kinds       []Kind                     `json:"kinds"`
	Definitions map[string]json.RawMessage `json:"definitions"`
}

// Catalog is a parsed file. It decodes a definition when first asked for it, and is safe for concurrent use.
type Catalog struct {
	file    file
	minor   int
	kinds   map[schema.GroupVersionKind]Kind
	schemas map[string]func() (*Schema, error)

	fingerprints memo.Map[Kind, string]
}

// SyntaxError is the error for a file that is not a valid catalog.
type SyntaxError struct {
	// Line is 0 if the error is not at a particular line.
	Line int
	Err  error
}

func (e *SyntaxError) Error() string { return e.Err.Error() }
func (e *SyntaxError) Unwrap() error { return e.Err }

// Parse reads what Encode wrote. Its errors are of type *SyntaxError.
func Parse(data []byte) (*Catalog, error) {
	var f file
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	err := json.Unmarshal(data, &f)
	switch {
	case f.Format > formatVersion:
		return nil, &SyntaxError{Err: fmt.Errorf("the file has format %d, and this version of Sluice reads format %d", f.Format, formatVersion)}
	case err != nil:
		return nil, &SyntaxError{Line: lineOf(data, err), Err: err}
	case f.Format != formatVersion:
		return nil, &SyntaxError{Err: errors.New("the file was not written by `sluice schemas pull`")}
	}
	c, err := index(f)
	if err != nil {
		return nil, &SyntaxError{Err: err}
	}
	return c, nil
}

func lineOf(data []byte, err error) int {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	}
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}

func index(f file) (*Catalog, error) {
	minor, err := ParseMinor(f.Version)
	if err != nil {
		return nil, err
	}
	c := &Catalog{
		file:    f,
		minor:   minor,
		kinds:   make(map[schema.GroupVersionKind]Kind, len(f.Kinds)),
		schemas: make(map[string]func() (*Schema, error), len(f.Definitions)),
	}
	for _, kind := range f.Kinds {
		c.kinds[schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)] = kind
	}
	for name, raw := range f.Definitions {
		c.schemas[name] = sync.OnceValues(func() (*Schema, error) {
			var s Schema
			if err := json.Unmarshal(raw, &s); err != nil {
				return nil, fmt.Errorf("definition %s: %w", name, err)
			}
			return &s, nil
		})
	}
	return c, nil
}

// ParseMinor returns 34 for "1.34", "v1.34.2" or "v1.34.2-eks-1".
func ParseMinor(kubeVersion string) (int, error) {
	v, err := version.ParseGeneric(kubeVersion)
	if err != nil || v.Major() != 1 {
		return 0, fmt.Errorf("%q is not a Kubernetes version such as 1.34.0", kubeVersion)
	}
	return int(v.Minor()), nil
}

// Encode returns the catalog as JSON with one kind or definition per line, so that a new capture makes a small diff. Equal catalogs encode
// to equal bytes.
func (c *Catalog) Encode() ([]byte, error) {
	var kinds, definitions [][]byte
	for _, kind := range c.file.Kinds {
		line, err := json.Marshal(kind)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, line)
	}
	for _, name := range slices.Sorted(maps.Keys(c.file.Definitions)) {
		entry, err := json.Marshal(map[string]json.RawMessage{name: c.file.Definitions[name]})
		if err != nil {
			return nil, err
		}
		definitions = append(definitions, entry[1:len(entry)-1])
	}
	kubeVersion, err := json.Marshal(c.file.Version)
	if err != nil {
		return nil, err
	}
	separator := []byte(",\n")
	return fmt.Appendf(nil, "{\"format\":%d,\n\"version\":%s,\n\"kinds\":[\n%s\n],\n\"definitions\":{\n%s\n}}\n",
		formatVersion, kubeVersion, bytes.Join(kinds, separator), bytes.Join(definitions, separator)), nil
}

// Version returns the version that the server reported, such as "v1.34.3".
func (c *Catalog) Version() string { return c.file.Version }

// Release returns Version without a vendor suffix such as "-eks-1", which Helm would treat as a pre-release.
func (c *Catalog) Release() string { return version.MustParseGeneric(c.file.Version).String() }

// Minor is 34 for Kubernetes 1.34.
func (c *Catalog) Minor() int { return c.minor }

// Kinds lists the kinds by API version and name.
func (c *Catalog) Kinds() []Kind { return slices.Clone(c.file.Kinds) }

// Kind returns the entry for a kind, and false if the catalog doesn't have it.
func (c *Catalog) Kind(gvk schema.GroupVersionKind) (Kind, bool) {
	kind, ok := c.kinds[gvk]
	return kind, ok
}

// APIVersions lists every "group/version" and "group/version/Kind", as Argo CD passes them to Helm.
func (c *Catalog) APIVersions() []string {
	var all []string
	for _, kind := range c.file.Kinds {
		if api := kind.APIVersion + "/" + kind.Kind; IsWatchable(api) {
			all = append(all, kind.APIVersion, api)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Schema returns a definition by name. The name comes from Schema.Ref, or from Kind.Schema of a built-in kind.
func (c *Catalog) Schema(name string) (*Schema, error) {
	load, ok := c.schemas[name]
	if !ok {
		return nil, fmt.Errorf("definition %s is missing", name)
	}
	return load()
}

// CustomSchema returns a custom kind's openAPIV3Schema, as JSON.
func (c *Catalog) CustomSchema(kind Kind) []byte { return c.file.Definitions[kind.Schema] }

// Formats that change what the server's decoder accepts.
const (
	FormatInt32       = "int32"
	FormatByte        = "byte"
	FormatDateTime    = "date-time"
	FormatIntOrString = "int-or-string"
	// FormatQuantity is Sluice's own format, because OpenAPI only describes a quantity as a string or a number.
	FormatQuantity = "quantity"
)

// Schema describes one of the API server's Go types. A Schema with no Ref, Type or Format allows any value.
type Schema struct {
	// Ref names the definition to use instead of this schema.
	Ref                  string             `json:"$ref,omitempty"`
	Type                 string             `json:"type,omitempty"`
	Format               string             `json:"format,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Items                *Schema            `json:"items,omitempty"`
	Properties           map[string]*Schema `json:"properties,omitempty"`
	AdditionalProperties *Schema            `json:"additionalProperties,omitempty"`
}

// Fingerprint hashes the parts of the catalog that affect objects of one kind. Clusters rarely have exactly the same custom kinds, and this
// lets them share cached results for the kinds that they have in common.
func (c *Catalog) Fingerprint(gvk schema.GroupVersionKind) string {
	kind := c.kinds[gvk]
	if !kind.Custom {
		kind = Kind{}
	}
	// Hashing doesn't fail.
	fingerprint, _ := c.fingerprints.Get(kind, func() (string, error) {
		if kind.Custom {
			return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %v %s", c.minor, kind, c.CustomSchema(kind)))), nil
		}
		return c.hashWithoutCustomKinds(), nil
	})
	return fingerprint
}

func (c *Catalog) hashWithoutCustomKinds() string {
	hash, definitions := sha256.New(), maps.Clone(c.file.Definitions)
	fmt.Fprintln(hash, c.minor)
	for _, kind := range c.file.Kinds {
		if kind.Custom {
			delete(definitions, kind.Schema)
		} else {
			fmt.Fprintln(hash, kind)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		fmt.Fprintf(hash, "%s %s\n", name, definitions[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
