package validate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// This file has what `sluice schemas fetch` needs of the task.

// Catalog is a location on a server.
type Catalog struct{ location }

// ParseCatalog reads a URL template. A URL without placeholders is a folder of GROUP/KIND_VERSION.json files.
func ParseCatalog(text string) (Catalog, error) {
	if !isURL(text) {
		return Catalog{}, errors.New("is not an HTTP URL")
	}
	text, _, _ = strings.Cut(text, "#")
	switch folder, _, hasQuery := strings.Cut(text, "?"); {
	case !strings.Contains(text, "{{"):
		text = strings.TrimRight(folder, "/") + "/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json" + text[len(folder):]
	case hasQuery && !strings.HasSuffix(folder, "json") && !strings.HasSuffix(text, "json"):
		return Catalog{}, errors.New("has placeholders and a query, so its path must end with .json")
	}
	l, err := parseLocation(text)
	return Catalog{l}, err
}

// Address returns the URL for a "group/version/Kind". ok is false if the kind can't be part of one.
func (c Catalog) Address(kind, kubeVersion string) (address string, ok bool) {
	address, err := c.expand(schema.FromAPIVersionAndKind(path.Dir(kind), path.Base(kind)), kubeVersion)
	return address, err == nil && safeKind.MatchString(kind)
}

// DownloadSchema returns a JSON schema that the task can use. A 404 matches fs.ErrNotExist.
func DownloadSchema(ctx context.Context, address string) ([]byte, error) {
	data, err := downloadSchema(ctx, address)
	if err != nil {
		return nil, err
	}
	// Any JSON object is a schema that accepts everything, including a server's error message.
	var top struct{ Type, Properties any }
	if _, err := custom.CompileJSONSchema(data); err != nil || json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &top) != nil || top.Type != "object" && top.Properties == nil {
		return nil, fmt.Errorf("%s is not the JSON schema of an object", redact.URLs(address))
	}
	return data, nil
}

// listMissing passes the kinds that an Application has no schema for to Deps.OnMissing, and checks nothing.
func (c *checker) listMissing(ctx context.Context, result task.Result, crds []crd) {
	err := c.Do(ctx, func(ctx context.Context, attempt worker.Attempt) error {
		_, err := c.schemas.newRequest(ctx, result, crds, worker.Files{}, attempt.Number)
		return err
	})
	if err != nil {
		c.Report(result.App.ID(), finding.Finalize([]finding.Finding{finding.From(err, ruleFailed)})...)
	}
}

// vendoredSchema is the last place to look. It returns a zero schemaFile if the lock file has none.
func (s schemaSearch) vendoredSchema(gvk schema.GroupVersionKind) (schemaFile, error) {
	kind := gvk.GroupVersion().String() + "/" + gvk.Kind
	if s.onMissing != nil {
		s.onMissing(kind, s.kubeVersion)
		return schemaFile{}, nil
	}
	found, err := s.vendoredCopies.Get(kind, func() (*vendored.Schema, error) { return s.vendored.Schema(kind) })
	if found == nil || err != nil {
		return schemaFile{}, err
	}
	// The path has the start of the digest.
	if s.files[found.File] = found.Data; found.Chart != "" {
		return schemaFile{ID: found.File, Origin: fromFolder}, nil
	}
	return schemaFile{ID: found.File, Origin: fromLocation, Name: found.File}, nil
}
