package validate

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// crdFolder is an entry of the crds setting. It may also be a single file.
type crdFolder struct {
	path  string
	files []string
}

func (t *validateTask) listFolders(tree *source.Tree) ([]crdFolder, error) {
	var folders []crdFolder
	for _, root := range t.crdPaths {
		files, err := tree.Reader().Walk(root, func(name string, isDir bool) bool {
			return !isDir && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
		})
		switch {
		case errors.Is(err, fs.ErrNotExist) && t.crdsAreDefault:
		case errors.Is(err, fs.ErrNotExist):
			return nil, finding.Errorf(pulled.RuleUnreadable, "crds names %s, which is not in the repository", root).At(t.file, t.line).
				Fix("Correct the path, or commit the folder.")
		case err != nil:
			return nil, err
		default:
			folders = append(folders, crdFolder{root, files})
		}
	}
	return folders, nil
}

func (t *validateTask) readFolders(tree *source.Tree, folders []crdFolder) ([]crd, error) {
	var all []crd
	for _, f := range folders {
		before := len(all)
		for _, name := range f.files {
			content, err := tree.Reader().ReadFile(name)
			if err != nil {
				return nil, err
			}
			crds, err := parseCRDs(content)
			if err != nil {
				return nil, err
			}
			all = append(all, crds...)
		}
		if len(all) == before && !t.crdsAreDefault {
			return nil, finding.Errorf(pulled.RuleUnreadable, "%s contains no apiextensions.k8s.io/v1 CustomResourceDefinition", f.path).At(t.file, t.line).
				Fix("Correct the path. JSON schemas belong in schema_locations.")
		}
	}
	return all, nil
}

// parseCRDs skips other objects, so that an operator's whole install file can be used.
func parseCRDs(file source.Content) (crds []crd, err error) {
	text := bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n"))
	texts, err := manifest.Split(text)
	if err != nil {
		return nil, yamlfile.SyntaxError(file.Path, err)
	}
	offset := 0
	for _, document := range texts {
		offset += max(0, bytes.Index(text[offset:], bytes.TrimSuffix(document, []byte("\n"))))
		linesAbove := bytes.Count(text[:offset], []byte("\n"))
		parsed, err := manifest.Parse(document)
		if err != nil {
			f := yamlfile.SyntaxError(file.Path, err)
			return nil, f.At(file.Path, linesAbove+max(f.Line, 1))
		}
		for _, d := range parsed.Documents {
			if !custom.IsDefinition(d.APIVersion, d.Kind) {
				continue
			}
			if _, err := custom.ParseDefinition(d.JSON); err != nil {
				return nil, finding.Errorf(pulled.RuleUnreadable, "%s can't be read: %v", d.Label(), err).At(file.Path, linesAbove+1).
					Fix("Replace it with the definition that the cluster has.")
			}
			crds = append(crds, crd{Document: d})
		}
	}
	return crds, nil
}
