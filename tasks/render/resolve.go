package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
)

const ruleSource = "source-invalid"

// located is a source with its files found.
type located struct {
	application.Source
	*job
	// tree, reader and dir are unset for a remote chart, whose version is exact.
	tree   *source.Tree
	reader *source.Reader
	dir    string
	remote *helm.Remote
	// refs are the Application's sources that have a ref. It is nil if $ starts only build variables.
	refs     map[string]*located
	warnings []finding.Finding
	// overrides are the files that were merged into the Source.
	overrides []source.Content
}

func (s *located) base() *located { return s }

// invalid is a mistake in the source's own fields, which stand in the Application's file.
func (j *job) invalid(format string, args ...any) finding.Finding {
	f := finding.Errorf(ruleSource, format, args...).At(j.item.App.File, 0).Fix("Correct the Application's source.")
	f.Message = redact.URLs(f.Message)
	return f
}

// place says which revision a finding's file is in, if that isn't the Item's own.
func (s *located) place(f finding.Finding) finding.Finding {
	if f.File != "" && f.File != s.item.App.File && !s.Helm.HasLayer(f.File) && f.Revision == "" {
		f.Revision = s.pin()
	}
	return f
}

func (s *located) pin() string {
	if s.tree == nil || s.tree == s.item.Tree {
		return ""
	}
	return s.tree.Pin
}

var refName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (j *job) locateAll(ctx context.Context) (sources []*located, err error) {
	var refs map[string]*located
	written := j.item.App.Sources
	if len(written) > 1 || len(written) == 1 && written[0].Ref != "" {
		refs = map[string]*located{}
	}
	for _, w := range written {
		s := &located{Source: w, job: j, refs: refs}
		switch {
		case w.Ref != "" && !refName.MatchString(w.Ref):
			return nil, j.invalid("the ref %q may have only letters, digits, _ and -", w.Ref)
		case refs[w.Ref] != nil:
			return nil, j.invalid("two sources have the ref %q", w.Ref)
		// Sources that are all only refs would render nothing, and have everything pruned.
		case isBare(w) && (w.Ref == "" || !slices.ContainsFunc(written, func(other application.Source) bool { return !isBare(other) })):
			return nil, j.invalid("the source has neither path nor chart")
		case w.Ref != "":
			refs[w.Ref] = s
		}
		if err := s.locate(ctx); err != nil {
			return nil, s.place(finding.From(err, ruleFailed))
		}
		sources = append(sources, s)
	}
	return sources, nil
}

const ociScheme = "oci://"

// isBare reports whether a source names nothing to render.
func isBare(s application.Source) bool {
	return s.Path == "" && s.Chart == "" && !strings.HasPrefix(s.RepoURL, ociScheme)
}

func (s *located) locate(ctx context.Context) (err error) {
	if s.Chart != "" || strings.HasPrefix(s.RepoURL, ociScheme) {
		return s.locateChart(ctx)
	}
	if s.tree = s.item.Tree; s.RepoURL != "" {
		if s.tree, err = s.treeOf(ctx, s.RepoURL, s.TargetRevision); err != nil {
			return err
		}
	}
	if s.tree, err = s.filesOf(ctx, s.tree); err != nil {
		return err
	}
	s.reader, s.dir = s.readerOf(s.tree), path.Clean(s.Path)
	return nil
}

func (s *located) locateChart(ctx context.Context) error {
	wanted := helm.Remote{Repository: s.RepoURL, Name: s.Chart, Version: s.TargetRevision, PassCredentials: s.Helm != nil && s.Helm.PassCredentials}
	// From 3.1 on, an oci:// URL may name the artifact itself.
	if parent, name := path.Split(strings.TrimRight(s.RepoURL, "/")); s.Chart == "" || strings.HasPrefix(parent, ociScheme) && name == s.Chart && s.Path != "" {
		if path.Clean(s.Path) != "." {
			return s.invalid("the source is a folder of an OCI artifact, and Sluice reads only artifacts that are Helm charts")
		}
		wanted.Repository, wanted.Name = strings.TrimSuffix(parent, "/"), name
	}
	if wanted.Repository == "" {
		return s.invalid("the chart %s has no repoURL", s.Chart)
	}
	return s.resolveChart(ctx, wanted)
}

func (s *located) resolveChart(ctx context.Context, wanted helm.Remote) error {
	exact, err := obtain(ctx, s.job, func(_ context.Context, attempt int) (helm.Remote, error) {
		return s.deps.Charts.Resolve(wanted, attempt)
	})
	s.remote = &exact
	return err
}

// partOf tells a source's type: by its settings, or else by its files.
func (j *job) partOf(ctx context.Context, s *located) (part, error) {
	s.dropEmptySettings()
	if s.remote == nil {
		if err := s.readOverrides(); err != nil {
			return nil, err
		}
	}
	var types []string
	for name, isSet := range map[string]bool{"helm": s.Helm != nil, "kustomize": s.Kustomize != nil, "directory": s.Directory != nil, "plugin": s.Plugin != nil} {
		if isSet {
			types = append(types, name)
		}
	}
	switch slices.Sort(types); {
	case len(types) > 1:
		return nil, j.invalid("a source can be of only one type, and %s has settings for %s", s.Name(), strings.Join(types, " and "))
	case j.tool != nil:
		return newProgram(ctx, s, j.tool)
	case s.Plugin != nil:
		return j.plugin(ctx, s)
	case s.remote != nil && len(types) == 1 && s.Helm == nil:
		return nil, j.invalid("the chart %s has %s settings, and Sluice renders a remote chart only with Helm or a plugin", s.remote.Name, types[0])
	case s.remote != nil || s.Helm != nil:
		return newChart(s)
	case s.Kustomize != nil:
		return newKustomization(s)
	case s.Directory != nil:
		return newFolder(s)
	}
	if p, err := j.plugin(ctx, s); p != nil || err != nil {
		return p, err
	}
	return detect(s)
}

// detect lets the name that sorts last decide, as Argo CD does.
func detect(s *located) (part, error) {
	names, err := s.reader.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Backward(names) {
		isChart := strings.HasSuffix(name, "Chart.yaml")
		if !isChart && name != "kustomization.yaml" && name != "kustomization.yml" && name != "Kustomization" || s.reader.IsDir(path.Join(s.dir, name)) {
			continue
		}
		if isChart {
			return newChart(s)
		}
		return newKustomization(s)
	}
	return newFolder(s)
}

// dropEmptySettings follows Argo CD's controller: a block of zero values doesn't decide the type.
func (s *located) dropEmptySettings() {
	if h := s.Helm; h != nil && h.ReleaseName == "" && len(h.Layers)+len(h.Defaults) == 0 && isEmpty(h) {
		s.Helm = nil
	}
	if s.Kustomize != nil {
		k := *s.Kustomize
		k.ForceCommonLabels, k.LabelWithoutSelector, k.LabelIncludeTemplates, k.ForceCommonAnnotations, k.CommonAnnotationsEnvsubst = false, false, false, false, false
		if isEmpty(k) {
			s.Kustomize = nil
		}
	}
	if d := s.Directory; d != nil && !d.Recurse && !s.takesAnyName(d) && d.Include+d.Exclude == "" && isEmpty(d.Jsonnet) {
		s.Directory = nil
	}
}

func isEmpty[T any](settings T) bool { return string(asJSON(settings)) == "{}" }

// asJSON is for this program's own plain data, which always has a form in JSON.
func asJSON[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		// Digests are made of this, and an empty one would pass one Application's result off as another's.
		panic(err)
	}
	return encoded
}

// readOverrides checks the source's folder, and merges the files there that override its settings.
func (s *located) readOverrides() error {
	if !fs.ValidPath(s.dir) {
		return s.invalid("the path %s is not a relative path inside the repository", s.Path)
	}
	entry, err := s.reader.Stat(s.dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && entry.Kind != source.Dir {
		return finding.Errorf("path-missing", "there is no folder %s in %s", s.dir, cmp.Or(s.tree.Pin, "the repository")).At(s.item.App.File, 0).
			Fix("Correct the source's path, or commit the folder.")
	}
	if err != nil {
		return err
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + s.instanceName() + ".yaml"} {
		name = path.Join(s.dir, name)
		entry, err := s.reader.Stat(name)
		if errors.Is(err, fs.ErrNotExist) || entry.Kind == source.Dir {
			continue
		}
		content, err := s.reader.ReadFile(name)
		if err != nil {
			return err
		}
		if err := s.override(content); err != nil {
			return err
		}
	}
	return nil
}

func (s *located) override(file source.Content) error {
	patch, err := yamlfile.Map(file.Path, file.Data)
	if err != nil {
		return err
	}
	before := asJSON(s.Source)
	after, err := jsonpatch.MergePatch(before, asJSON(patch))
	// Argo CD decodes the result over the source, so a null takes away no field.
	var merged application.Source
	if err = cmp.Or(err, json.Unmarshal(before, &merged), json.Unmarshal(after, &merged)); err != nil {
		return finding.Errorf(ruleSource, "it doesn't hold the fields of a source: %v", err).At(file.Path, 0).Fix("Write them as in an Application's spec.source.")
	}
	if s.Helm != nil {
		merged.Helm.Defaults, merged.Helm.Layers, merged.Helm.Provenance = s.Helm.Defaults, s.Helm.Layers, s.Helm.Provenance
	}
	s.overrides = append(s.overrides, file)
	s.Helm, s.Kustomize, s.Directory, s.Plugin = merged.Helm, merged.Kustomize, merged.Directory, merged.Plugin
	return nil
}

// instanceName has the Application's namespace in front, if that isn't Argo CD's own.
func (s *located) instanceName() string {
	if app := s.item.App; app.ArgoCD.Namespace != "" {
		return app.ArgoCD.Namespace + "_" + app.Name
	}
	return s.item.App.Name
}

// variables are Argo CD's build variables. They enter a digest only by way of the text that uses them.
func (s *located) variables() map[string]string {
	app, url, target := s.item.App, s.RepoURL, s.TargetRevision
	if url == "" {
		url, target = cmp.Or(s.tree.URL, s.deps.Repositories.OwnURL), cmp.Or(target, app.Cluster.Revision)
	}
	var revision string
	if s.remote != nil {
		revision = s.remote.Version
	} else {
		revision = s.tree.Commit
	}
	return map[string]string{
		"ARGOCD_APP_NAME":                   s.instanceName(),
		"ARGOCD_APP_NAMESPACE":              app.Destination.Namespace,
		"ARGOCD_APP_PROJECT_NAME":           cmp.Or(app.ArgoCD.Project, "default"),
		"ARGOCD_APP_REVISION":               revision,
		"ARGOCD_APP_REVISION_SHORT":         revision[:min(len(revision), 7)],
		"ARGOCD_APP_REVISION_SHORT_8":       revision[:min(len(revision), 8)],
		"ARGOCD_APP_SOURCE_REPO_URL":        redact.URLs(url),
		"ARGOCD_APP_SOURCE_PATH":            s.Path,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": target,
	}
}

// expand replaces build variables. An unknown name gives nothing, and $$ a dollar sign.
func (s *located) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	variables := s.variables()
	variables["$"] = "$"
	return os.Expand(text, func(name string) string { return variables[name] })
}
