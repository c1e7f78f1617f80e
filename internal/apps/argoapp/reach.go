package argoapp

import (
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
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// kustomization is what it takes to tell which files a build would read, and whether it would alter an Application.
type kustomization struct {
	file string
	// resources and patches are files and folders, from the repository's root.
	resources, patches []string
	namespace          string
	alters             bool
	// broken is why the file can't be parsed, if it can't.
	broken error
}

func isKustomization(base string) bool {
	return base == "kustomization.yaml" || base == "kustomization.yml" || base == "Kustomization"
}

var pathLike = regexp.MustCompile(`[\pL\pN._/-]+`)

func (s *search) readKustomization(name string) {
	type patch struct {
		Path, Patch string
		Target      *struct{ Kind string }
	}
	var k struct {
		Resources, Bases, Components, PatchesStrategicMerge, Transformers []string
		Patches, PatchesJSON6902                                          []patch
		Namespace, NamePrefix, NameSuffix                                 string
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
		// It may take in and alter whatever it names, so none of that can count as it is written.
		found := &kustomization{file: name, alters: true, broken: err}
		for _, word := range pathLike.FindAllString(string(text), -1) {
			found.resources = append(found.resources, path.Join(dir, word))
		}
		s.kustomizations[dir] = found
		return
	}
	found := &kustomization{file: name, namespace: k.Namespace}
	found.alters = k.NamePrefix+k.NameSuffix != "" ||
		len(k.Components)+len(k.Transformers)+len(k.Replacements)+len(k.Labels)+len(k.Vars)+len(k.CommonLabels)+len(k.CommonAnnotations) > 0
	for _, resource := range slices.Concat(k.Resources, k.Bases, k.Components) {
		found.resources = append(found.resources, path.Join(dir, resource))
	}
	patches := slices.Concat(k.Patches, k.PatchesJSON6902)
	for _, fileOrText := range k.PatchesStrategicMerge {
		patches = append(patches, patch{Path: fileOrText, Patch: fileOrText})
	}
	for _, p := range patches {
		if p.Path != "" {
			found.patches = append(found.patches, path.Join(dir, p.Path))
		}
		if p.Target != nil {
			found.alters = found.alters || p.Target.Kind == "" || strings.Contains(p.Target.Kind, "Application")
			continue
		}
		content, _ := s.text(path.Join(dir, p.Path))
		found.alters = found.alters || mention.Match(content) || mention.MatchString(p.Patch)
	}
	s.kustomizations[dir] = found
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

// built adds to files all that the kustomization in dir takes in.
func (f *Files) built(dir string, files map[string]bool) {
	if k := f.kustomizations[dir]; k != nil && !files[k.file] {
		files[k.file] = true
		for _, resource := range k.resources {
			files[resource] = true
			f.built(resource, files)
		}
	}
}

// Reach lists the Mentions that a source of this repository takes in as manifests. It knows that without rendering,
// and so even of a source that fails. A chart has none.
func (f *Files) Reach(s application.Source, isChart bool) []string {
	dir := path.Clean(s.Path)
	var takes func(name string) bool
	switch {
	case s.Path == "" || s.Helm != nil:
		return nil
	case s.Plugin != nil:
		takes = func(name string) bool { return Within(name, dir) }
	case s.Directory == nil && f.kustomizations[dir] != nil:
		files := map[string]bool{}
		f.built(dir, files)
		for _, component := range cmp.Or(s.Kustomize, &application.Kustomize{}).Components {
			f.built(path.Join(dir, component), files)
		}
		takes = func(name string) bool { return files[name] }
	case s.Directory == nil && isChart:
		return nil
	default:
		takes = inDirectory(dir, cmp.Or(s.Directory, &application.Directory{}))
	}
	return slices.DeleteFunc(slices.Clone(f.Mentions), func(name string) bool { return !takes(name) })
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

// Base is what the kustomizations that take in a file would do to it.
type Base struct {
	// AlteredBy is one that would change its Applications in more than their namespace, if any would.
	AlteredBy string
	Namespace string
	// Broken is why one of them can't be parsed, if one can't.
	Broken error
}

// Bases describes each of the Mentions that a kustomization takes in.
func (f *Files) Bases() map[string]Base {
	bases, sizes := map[string]Base{}, map[string]int{}
	for _, dir := range slices.Sorted(maps.Keys(f.kustomizations)) {
		k, files := f.kustomizations[dir], map[string]bool{}
		if !k.alters && k.namespace == "" {
			continue
		}
		f.built(dir, files)
		for name := range files {
			base := bases[name]
			if k.alters {
				base.AlteredBy, base.Broken = k.file, cmp.Or(base.Broken, k.broken)
			}
			// The outermost sets the namespace last, and takes in the most.
			if k.namespace != "" && len(files) > sizes[name] {
				base.Namespace, sizes[name] = k.namespace, len(files)
			}
			bases[name] = base
		}
	}
	return bases
}

// Tops lists the charts that have Applications among their templates, and the outermost kustomizations that take any in.
func (f *Files) Tops() []string {
	tops, inner := slices.Clone(f.charts), map[string]bool{}
	for _, k := range f.kustomizations {
		for _, resource := range k.resources {
			inner[resource] = true
		}
	}
	for dir := range f.kustomizations {
		if !inner[dir] && len(f.Reach(application.Source{Path: dir}, false)) > 0 {
			tops = append(tops, dir)
		}
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// RootName is the name for an Application of a folder, where nothing gives one.
func RootName(dir string) string {
	return cmp.Or(strings.Trim(notInNames.ReplaceAllString(strings.ToLower(path.Base(dir)), "-"), "-"), "root")
}
