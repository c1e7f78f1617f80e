package opa

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

func isData(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

// isBundleData is true for the data file names of an OPA bundle, such as data.yaml.
func isBundleData(name string) bool {
	return isData(name) && strings.TrimSuffix(path.Base(name), path.Ext(name)) == "data"
}

// loadData merges the data files as OPA's loader does. The folders between a root and a file determine its path under data, and the file
// name is ignored.
func loadData(files []File, options Options) (ast.Object, []finding.Finding) {
	roots, wanted := options.Data, isData
	if len(roots) == 0 {
		roots, wanted = options.Paths, isBundleData
	}
	data := ast.NewObject()
	var problems []finding.Finding
	loaded := map[string]bool{}
	for _, root := range roots {
		found := false
		for _, file := range files {
			if !wanted(file.Path) || !within(root, file.Path) {
				continue
			}
			found = true
			folders := foldersBetween(root, file.Path)
			key := strings.Join(folders, "/") + ":" + file.Path
			if loaded[key] {
				continue
			}
			loaded[key] = true
			merged, err := mergeFile(data, file, folders)
			if err != nil {
				problems = append(problems, finding.Finding{
					Rule: RuleData, File: file.Path, Line: lineIn(err), Message: yamlfile.WithoutValues(err.Error()),
					Remedy: "Correct the data file, or move it out of the policy task's data.",
				})
				continue
			}
			data = merged
		}
		if !found && len(options.Data) > 0 {
			problems = append(problems, finding.Finding{
				Rule: RuleData, File: root,
				Message: fmt.Sprintf("there is no .yaml, .yml or .json file at or below %q", root),
				Remedy:  "Correct the path, or remove it from the policy task's data.",
			})
		}
	}
	return data, problems
}

func foldersBetween(root, name string) []string {
	if name == root {
		return nil
	}
	parts := strings.Split(strings.TrimPrefix(name, root+"/"), "/")
	return parts[:len(parts)-1]
}

// lineIn finds the line that a YAML error names, or 0.
func lineIn(err error) int {
	var line int
	if _, rest, ok := strings.Cut(err.Error(), "yaml: line "); ok {
		_, _ = fmt.Sscanf(rest, "%d", &line)
	}
	return line
}

func mergeFile(data ast.Object, file File, folders []string) (ast.Object, error) {
	documents, err := decode(formatOf(file.Path), file.Data)
	if err != nil || len(documents) == 0 {
		return data, err
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("a data file holds one document, and this has %d", len(documents))
	}
	term := documents[0]
	for _, folder := range slices.Backward(folders) {
		term = ast.ObjectTerm(ast.Item(ast.StringTerm(folder), term))
	}
	object, ok := term.Value.(ast.Object)
	if !ok {
		return nil, fmt.Errorf("a data file at the top of a data folder must hold a map, and this holds a value of type %s", ast.ValueName(term.Value))
	}
	for _, reserved := range contextRoots() {
		taken := ast.NewObject(ast.Item(reserved[1], ast.ObjectTerm(ast.Item(reserved[2], ast.NullTerm()))))
		if firstConflict(taken, object, ast.DefaultRootRef) != nil {
			return nil, fmt.Errorf("%s is set by Sluice and can't come from a data file", reserved)
		}
	}
	if conflict := firstConflict(data, object, ast.DefaultRootRef); conflict != nil {
		return nil, fmt.Errorf("%s is already set by another data file", conflict)
	}
	merged, _ := data.Merge(object)
	return merged, nil
}

// firstConflict returns the first key that both objects set, unless both values are objects that can be merged.
func firstConflict(a, b ast.Object, at ast.Ref) ast.Ref {
	for _, both := range a.Intersect(b) {
		left, leftOK := both[1].Value.(ast.Object)
		right, rightOK := both[2].Value.(ast.Object)
		if !leftOK || !rightOK {
			return at.Copy().Append(both[0])
		}
		if conflict := firstConflict(left, right, at.Copy().Append(both[0])); conflict != nil {
			return conflict
		}
	}
	return nil
}

func formatOf(name string) string {
	if format := strings.TrimPrefix(path.Ext(name), "."); format != "yml" {
		return format
	}
	return "yaml"
}

// decode returns the non-empty documents of a YAML or JSON file.
func decode(format string, data []byte) ([]*ast.Term, error) {
	content, err := normalizeText(data)
	if err != nil {
		return nil, err
	}
	if format == "json" {
		document, err := parseJSON(content)
		if err != nil {
			return nil, fmt.Errorf("not valid JSON: %w", err)
		}
		return []*ast.Term{document}, nil
	}
	var documents []*ast.Term
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	for {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		if err := yamlfile.CheckLimits("", chunk); err != nil {
			return nil, err
		}
		asJSON, err := yaml.YAMLToJSON(chunk)
		if err != nil {
			return nil, err
		}
		if string(asJSON) == "null" {
			continue
		}
		document, err := parseJSON(asJSON)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func parseJSON(data []byte) (*ast.Term, error) {
	var decoded any
	if err := util.UnmarshalJSON(data, &decoded); err != nil {
		return nil, err
	}
	value, err := ast.InterfaceToValue(decoded)
	return ast.NewTerm(value), err
}
