package appset

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

func (x *expansion) git(at string, settings any) (sets []parameters, err error) {
	var query gitQuery
	var g struct {
		PathParamPrefix string            `json:"pathParamPrefix"`
		Values          map[string]string `json:"values"`
	}
	if err := decode(at, settings, &query); err != nil {
		return nil, err
	}
	if err := decode(at, settings, &g); err != nil {
		return nil, err
	}
	found, err := x.listing(at, query)
	if err != nil {
		return nil, err
	}
	for _, item := range found {
		contents, dir, file := []object{nil}, item.Path, ""
		if len(query.Directories) == 0 {
			dir, file = path.Dir(item.Path), path.Base(item.Path)
			if contents, err = parseFile(item.Path, x.files[item.ID]); err != nil {
				return nil, err
			}
		}
		for _, content := range contents {
			p := x.toParameters(content)
			x.addPath(p, g.PathParamPrefix, dir, file)
			if err := x.addValues(at, g.Values, p); err != nil {
				return nil, err
			}
			sets = append(sets, p)
		}
	}
	return sets, nil
}

// listing returns the result of a git query. If there is none yet, it records the query and returns errNeedsListing.
func (x *expansion) listing(at string, query gitQuery) ([]gitEntry, error) {
	if query.URL == "" || len(query.Directories)+len(query.Files) == 0 {
		return nil, finding.Errorf(ruleGenerator, "%s needs repoURL, and directories or files", at).Fix("Add what is missing.")
	}
	spec, _ := x.set.Spec.Template["spec"].(object)
	if project, _ := spec["project"].(string); !strings.Contains(project, "{{") && !x.hasProject(project) {
		return nil, finding.Errorf(ruleGenerator, "a git generator needs the template's project to exist, but there is no project named %q", project).
			Fix("Correct spec.template.spec.project.")
	}
	if !x.Version.AtLeast(3, 1) {
		for i := range query.Files {
			query.Files[i].Exclude = false
		}
	}
	if found, known := x.Listings[query.key()]; known {
		return found, nil
	}
	if !slices.ContainsFunc(x.missingQueries, query.equal) {
		x.missingQueries = append(x.missingQueries, query)
	}
	return nil, errNeedsListing
}

// parseFile returns the map in a file, or each map if the file holds a list. An empty file counts as one empty map.
func parseFile(name string, text []byte) ([]object, error) {
	var content any
	if err := cmp.Or(yamlfile.CheckConflicts(name, text), yamlfile.Decode(name, text, &content)); err != nil {
		f := finding.From(err, ruleGenerator)
		return nil, f.At(name, max(f.Line, 1))
	}
	items, isList := content.([]any)
	if err := checkDropped(name, text, isList || content == nil); err != nil {
		return nil, err
	}
	if !isList {
		items = []any{content}
	}
	contents := make([]object, len(items))
	for i, item := range items {
		var isMap bool
		if contents[i], isMap = item.(object); !isMap && item != nil {
			return nil, finding.Errorf(ruleGenerator, "a git generator matched a file that holds %s instead of a map", yamlfile.Describe(item)).
				At(name, 0).Fix("Narrow the pattern: its * also matches a slash.")
		}
	}
	return contents, nil
}

// checkDropped fails if parsing drops part of a file, which may be the parameters of an Application. A map may be followed by
// more documents, since a generator can match manifests for their paths alone.
func checkDropped(name string, text []byte, isList bool) error {
	if isList {
		if dropped := yamlfile.CheckDropped(ruleGenerator, name, text); dropped != nil {
			return dropped[0]
		}
		return nil
	}
	for _, key := range yamlfile.RootNode(text).DuplicateKeys() {
		if !key.SameValue {
			return finding.Errorf(ruleGenerator, "%s is set twice, and all that the first says is lost", key.Path).At(name, key.Line).
				Fix("Remove one of the two, or put a dash before the later one if it starts an item of a list.")
		}
	}
	return nil
}

// addPath adds the git generator's path parameters for dir, and for file unless it is empty.
func (x *expansion) addPath(p parameters, prefix, dir, file string) {
	parts := parameters{"basename": path.Base(dir), "basenameNormalized": Normalize(path.Base(dir))}
	if file != "" {
		parts["filename"], parts["filenameNormalized"] = file, Normalize(file)
	}
	segments := strings.Split(dir, "/")
	if x.set.Spec.GoTemplate {
		parts["path"], parts["segments"] = dir, segments
		if prefix == "" {
			p["path"] = parts
		} else {
			p[prefix] = parameters{"path": parts}
		}
		return
	}
	name := "path"
	if prefix != "" {
		name = prefix + ".path"
	}
	p[name] = dir
	for key, value := range parts {
		p[name+"."+key] = value
	}
	for i, segment := range segments {
		p[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
}
