package appproject

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// RuleExport is the rule for an argocd_projects file that can't be used.
const RuleExport = "project-export"

// ParseExport reads the files at or below location. Those in a subfolder are for the instance of that name. The error is a finding.
func ParseExport(location string, files []source.Content) (export []Exported, err error) {
	for _, file := range files {
		text := argoapp.Decoded(file.Data)
		parts, err := yamlfile.Parts(file.Path, text)
		if err = cmp.Or(yamlfile.CheckText(file.Path, file.Data), yamlfile.CheckConflicts(file.Path, text), err); err != nil {
			f := finding.From(err, RuleExport)
			return nil, f.At(file.Path, max(f.Line, 1))
		}
		instance := ""
		if below, _ := filepath.Rel(location, file.Path); strings.ContainsRune(below, filepath.Separator) {
			instance, _, _ = strings.Cut(below, string(filepath.Separator))
		}
		for _, part := range parts {
			objects, err := parseExported(part.Text, file.Path)
			if err != nil {
				f := finding.From(err, RuleExport)
				return nil, f.At(file.Path, part.LinesBefore+max(f.Line, 1))
			}
			for _, o := range objects {
				export = append(export, Exported{o, instance})
			}
		}
	}
	if !slices.ContainsFunc(export, func(e Exported) bool { return argoapp.IsProject(e.Document) }) {
		return nil, finding.Errorf(RuleExport, "argocd_projects holds no AppProject").At(location, 0).Fix("Save the output of `kubectl get appprojects -A -o yaml` there.")
	}
	return export, nil
}

func parseExported(text []byte, file string) (objects []manifest.Object, err error) {
	parsed, err := manifest.Parse(text)
	if err != nil {
		return nil, yamlfile.SyntaxError(file, err)
	}
	for _, d := range parsed.Documents {
		if key, merged := d.MergedObjects(); merged {
			return nil, finding.Errorf(RuleExport, "%s is set twice, so two objects are read as one", key.Path).At(file, key.Line).Fix("Put a --- line between the objects.")
		}
		if o := (manifest.Object{Document: d, File: file}); outline.ConcernsProjects(o) {
			objects = append(objects, o)
		}
	}
	// Two exports that were joined without a --- line are one list, with only the items of the second.
	return objects, manifest.CheckLists(file, text)
}
