package argoapp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// kustomization summarises a kustomization file: which files its build reads, and whether it would change an Application.
type kustomization struct {
	file string
	// resources and patches are files and folders, relative to the repository's root.
	resources, patches  []string
	namespace           string
	changesApplications bool
	// changedProjects has a pattern for the names of the AppProjects whose rules it may change.
	changedProjects []string
	// isEmpty is true if it builds no object.
	isEmpty bool
	// parseErr is set if the file can't be parsed.
	parseErr error
}

var pathLike = regexp.MustCompile(`[\pL\pN._/-]+`)

func (s *search) readKustomization(name string) {
	type patch struct {
		Path, Patch string
		Target      *struct{ Kind, Name string }
	}
	var k struct {
		Resources, Bases, Components, PatchesStrategicMerge, Transformers []string
		Patches, PatchesJSON6902                                          []patch
		Namespace, NamePrefix, NameSuffix                                 string
		Generators, ConfigMapGenerator, SecretGenerator, HelmCharts       []json.RawMessage
		Replacements, Labels, Vars                                        []json.RawMessage
		CommonLabels, CommonAnnotations                                   map[string]json.RawMessage
	}
	text, err := s.text(name)
	if err == nil {
		err = yamlfile.CheckAliases(name, text)
	}
	if err == nil {
		if err = yaml.Unmarshal(text, &k); err != nil {
			err = yamlfile.SyntaxError(name, err)
		}
	}
	dir := path.Dir(name)
	if err != nil {
		// Assume that an unparsable file includes and changes every path that it mentions, so that none is used as written.
		found := &kustomization{file: name, changesApplications: true, changedProjects: []string{anyName}, parseErr: err}
		for _, word := range pathLike.FindAllString(string(text), -1) {
			found.resources = append(found.resources, path.Join(dir, word))
		}
		s.kustomizations[dir] = found
		return
	}
	found := &kustomization{file: name, namespace: k.Namespace}
	if k.NamePrefix+k.NameSuffix != "" || len(k.Components)+len(k.Transformers)+len(k.Replacements)+len(k.Vars) > 0 {
		found.changedProjects = []string{anyName}
	}
	found.changesApplications = found.changedProjects != nil || len(k.Labels)+len(k.CommonLabels)+len(k.CommonAnnotations) > 0
	for _, resource := range slices.Concat(k.Resources, k.Bases, k.Components) {
		found.resources = append(found.resources, path.Join(dir, resource))
	}
	found.isEmpty = len(found.resources)+len(k.Generators)+len(k.ConfigMapGenerator)+len(k.SecretGenerator)+len(k.HelmCharts) == 0
	patches := slices.Concat(k.Patches, k.PatchesJSON6902)
	for _, fileOrText := range k.PatchesStrategicMerge {
		patches = append(patches, patch{Path: fileOrText, Patch: fileOrText})
	}
	for _, p := range patches {
		if p.Path != "" {
			found.patches = append(found.patches, path.Join(dir, p.Path))
		}
		if p.Target != nil {
			found.changesApplications = found.changesApplications || p.Target.Kind == "" || strings.Contains(p.Target.Kind, "Application")
			if selects(p.Target.Kind, "AppProject") {
				found.changedProjects = append(found.changedProjects, p.Target.Name)
			}
			continue
		}
		content, _ := s.text(path.Join(dir, p.Path))
		found.changesApplications = found.changesApplications || kindPattern.Match(content) || kindPattern.MatchString(p.Patch)
		found.changedProjects = slices.Concat(found.changedProjects, patchedProjects(content), patchedProjects([]byte(p.Patch)))
	}
	s.kustomizations[dir] = found
}

const anyName = ""

// selects reports whether the kind or the name in a patch's target, which is a regular expression, may match.
func selects(pattern, text string) bool {
	matches, err := regexp.MatchString("^(?:"+pattern+")$", text)
	return pattern == anyName || matches || err != nil
}

// patchedProjects returns a pattern for each AppProject in a strategic merge patch.
func patchedProjects(patch []byte) (patterns []string) {
	if !bytes.Contains(patch, []byte("AppProject")) {
		return nil
	}
	parts, _ := yamlfile.Parts("", patch) // Kustomize applies no patch that can't be read.
	for _, part := range parts {
		if root := yamlfile.RootNode(part.Text); root.At("kind").Text() == "AppProject" {
			patterns = append(patterns, regexp.QuoteMeta(root.At("metadata", "name").Text()))
		}
	}
	return patterns
}

func (f *Files) patches() map[string]bool {
	patches := map[string]bool{}
	for _, k := range f.kustomizations {
		for _, name := range k.patches {
			patches[name] = true
		}
	}
	for _, k := range f.kustomizations {
		for _, name := range k.resources {
			delete(patches, name)
		}
	}
	return patches
}

// addInputs adds to files everything that the kustomization in dir includes, directly or indirectly.
func (f *Files) addInputs(dir string, files map[string]bool) {
	if k := f.kustomizations[dir]; k != nil && !files[k.file] {
		files[k.file] = true
		for _, resource := range k.resources {
			files[resource] = true
			f.addInputs(resource, files)
		}
	}
}

// IncludedFiles lists the Candidates that a source in this repository includes as manifests. It doesn't render, so it also works for a source that
// fails to render. It returns nothing for a chart.
func (f *Files) IncludedFiles(s application.Source, isChart bool) []string {
	dir := path.Clean(s.Path)
	var includes func(name string) bool
	switch {
	case s.Path == "" || s.Helm != nil:
		return nil
	case s.Plugin != nil:
		// A plugin may well run Kustomize, as one form of argocd-vault-plugin does.
		files := map[string]bool{}
		if f.kustomizations[dir] != nil {
			f.addInputs(dir, files)
		}
		includes = func(name string) bool { return Within(name, dir) || files[name] }
	case s.Directory == nil && f.kustomizations[dir] != nil:
		files := map[string]bool{}
		f.addInputs(dir, files)
		for _, component := range cmp.Or(s.Kustomize, &application.Kustomize{}).Components {
			f.addInputs(path.Join(dir, component), files)
		}
		includes = func(name string) bool { return files[name] }
	case s.Directory == nil && isChart:
		return nil
	default:
		includes = inDirectory(dir, cmp.Or(s.Directory, &application.Directory{}))
	}
	return slices.DeleteFunc(slices.Clone(f.Candidates), func(name string) bool { return !includes(name) })
}

// Declares reports, without rendering, whether a source has an Application among its manifests or its chart's templates.
// included are its IncludedFiles.
func (f *Files) Declares(s application.Source, included []string) bool {
	if dir := path.Clean(s.Path); len(included) == 0 && slices.Contains(f.charts, dir) {
		included = slices.DeleteFunc(slices.Clone(f.Candidates), func(name string) bool { return !Within(name, path.Join(dir, "templates")) })
	}
	return s.Plugin == nil && slices.ContainsFunc(included, func(name string) bool { return f.declaring[name] })
}

// IsEmpty reports whether a source is a folder with no manifests, or a kustomization with no resources.
func (f *Files) IsEmpty(tree *source.Tree, s application.Source) bool {
	dir := path.Clean(s.Path)
	if s.Helm != nil || s.Plugin != nil || !tree.Reader().IsDir(dir) {
		return false
	}
	if k := f.kustomizations[dir]; k != nil && s.Directory == nil {
		return k.isEmpty
	}
	includes := inDirectory(dir, cmp.Or(s.Directory, &application.Directory{}))
	for entry := range tree.All(dir) {
		if slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(entry.Path)) && includes(entry.Path) {
			return false
		}
	}
	return true
}

func inDirectory(dir string, d *application.Directory) func(name string) bool {
	matches := func(pattern, name string) bool {
		compiled, err := glob.Compile(pattern)
		return err == nil && compiled.Match(name)
	}
	return func(name string) bool {
		inside := strings.TrimPrefix(name, dir+"/")
		return Within(name, dir) && (d.Recurse || !strings.Contains(inside, "/")) &&
			(d.Include == "" || matches(d.Include, inside)) && (d.Exclude == "" || !matches(d.Exclude, inside))
	}
}

// Base describes what would happen to a file's Applications in the kustomizations that include the file.
type Base struct {
	// AlteredBy is a kustomization file that would change more than their namespace, or empty if there is none.
	AlteredBy string
	Namespace string
	// ParseError is set if one of the kustomizations can't be parsed.
	ParseError error
	// changingProjects are those of the kustomizations that may change an AppProject.
	changingProjects []*kustomization
}

// Bases returns a Base for each file that is included by a kustomization that changes Applications or AppProjects, or sets a namespace.
func (f *Files) Bases() map[string]Base {
	bases, sizes := map[string]Base{}, map[string]int{}
	for _, dir := range slices.Sorted(maps.Keys(f.kustomizations)) {
		k, files := f.kustomizations[dir], map[string]bool{}
		if !k.changesApplications && k.changedProjects == nil && k.namespace == "" {
			continue
		}
		f.addInputs(dir, files)
		for name := range files {
			base := bases[name]
			if k.changesApplications {
				base.AlteredBy, base.ParseError = k.file, cmp.Or(base.ParseError, k.parseErr)
			}
			if k.changedProjects != nil {
				base.changingProjects = append(base.changingProjects, k)
			}
			// The outermost kustomization sets the namespace last. It is the one that includes the most files.
			if k.namespace != "" && len(files) > sizes[name] {
				base.Namespace, sizes[name] = k.namespace, len(files)
			}
			bases[name] = base
		}
	}
	return bases
}

// TopLevelSources lists the charts that have Applications among their templates, and the outermost kustomizations that include Applications.
func (f *Files) TopLevelSources() []string {
	folders, inner := slices.Clone(f.charts), map[string]bool{}
	for _, k := range f.kustomizations {
		for _, resource := range k.resources {
			inner[resource] = true
		}
	}
	for dir := range f.kustomizations {
		if !inner[dir] && len(f.IncludedFiles(application.Source{Path: dir}, false)) > 0 {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// RootName derives an Application's name from its folder, for a root Application that has no name.
func RootName(dir string) string {
	return cmp.Or(strings.Trim(notInNames.ReplaceAllString(strings.ToLower(path.Base(dir)), "-"), "-"), "root")
}
