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
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/render/helm"
)

const ruleSource = "source-invalid"

// resolvedSource is one of an Application's sources, with its revision or chart version resolved. Every sourceRenderer embeds it.
type resolvedSource struct {
	application.Source
	*job
	// index is its place in the Application's Sources.
	index int
	// A source in git has tree, reader and dir. A remote chart has only remote, with an exact version.
	tree   *source.Tree
	reader *source.Reader
	dir    string
	remote *helm.Remote
	// refs are the Application's sources by their ref. It is nil for a single source without one, where $name is a build variable.
	refs     map[string]*resolvedSource
	warnings []finding.Finding
	// overrides are the .argocd-source files that were merged into Source.
	overrides []source.Content
	vault     vaultUse
}

func (s *resolvedSource) resolved() *resolvedSource { return s }

// invalid returns a finding about the source's fields, which points at the Application's file.
func (j *job) invalid(format string, args ...any) finding.Finding {
	f := finding.Errorf(ruleSource, format, args...).At(j.request.App.File, 0).Fix("Correct the Application's source.")
	f.Message = redact.URLs(f.Message)
	return f
}

// withRevision adds the source's revision to a finding about one of its files, if that differs from the request's.
func (s *resolvedSource) withRevision(f finding.Finding) finding.Finding {
	if f.File != "" && f.File != s.request.App.File && !s.Helm.HasLayer(f.File) && f.Revision == "" {
		f.Revision = s.pin()
	}
	return f
}

// pin returns the source's revision, or "" if it is the request's.
func (s *resolvedSource) pin() string {
	if s.tree == nil || s.tree == s.request.Tree {
		return ""
	}
	return s.tree.Pin
}

var refName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (j *job) resolveSources(ctx context.Context) (sources []*resolvedSource, err error) {
	var refs map[string]*resolvedSource
	specs := j.request.App.Sources
	if len(specs) > 1 || len(specs) == 1 && specs[0].Ref != "" {
		refs = map[string]*resolvedSource{}
	}
	for i, spec := range specs {
		s := &resolvedSource{Source: spec, job: j, index: i, refs: refs}
		switch {
		case spec.Ref != "" && !refName.MatchString(spec.Ref):
			return nil, j.invalid("the ref %q may have only letters, digits, _ and -", spec.Ref)
		case refs[spec.Ref] != nil:
			return nil, j.invalid("two sources have the ref %q", spec.Ref)
		// An Application that has only refs would render nothing, and Argo CD would prune all its objects.
		case rendersNothing(spec) && (spec.Ref == "" || !slices.ContainsFunc(specs, func(other application.Source) bool { return !rendersNothing(other) })):
			return nil, j.invalid("the source has neither path nor chart")
		// Argo CD reads a ref's files at the revision without tagPrefix.
		case rendersNothing(spec):
			s.TagPrefix, refs[spec.Ref] = "", s
		case spec.Ref != "" && spec.TagPrefix != "" && spec.Chart == "":
			files := application.Source{RepoURL: spec.RepoURL, TargetRevision: spec.TargetRevision, Ref: spec.Ref}
			refs[spec.Ref] = &resolvedSource{Source: files, job: j, refs: refs}
			sources = append(sources, refs[spec.Ref])
		case spec.Ref != "":
			refs[spec.Ref] = s
		}
		sources = append(sources, s)
	}
	for _, s := range sources {
		if err := s.resolve(ctx); err != nil {
			return nil, s.withRevision(finding.From(err, ruleFailed))
		}
	}
	return sources, nil
}

const (
	ociScheme          = "oci://"
	wholeAddressRemedy = "Argo CD doesn't add chart to an oci:// URL. End the URL with the chart's name, or remove oci:// from it."
)

// rendersNothing reports whether a source has no path or chart, so that it can only be a ref.
func rendersNothing(s application.Source) bool {
	return s.Path == "" && s.Chart == "" && !strings.HasPrefix(s.RepoURL, ociScheme)
}

func (s *resolvedSource) resolve(ctx context.Context) (err error) {
	if s.Chart != "" || strings.HasPrefix(s.RepoURL, ociScheme) {
		return s.resolveChart(ctx)
	}
	if s.tree = s.request.Tree; s.RepoURL != "" {
		if s.tree, err = s.treeOf(ctx, s.RepoURL, s.gitRevision()); err != nil {
			return err
		}
	}
	if s.tree, err = s.toRead(ctx, s.tree); err != nil {
		return err
	}
	s.reader, s.dir = s.readerOf(s.tree), path.Clean(s.Path)
	return nil
}

// gitRevision returns the revision with its tagPrefix. Before Argo CD 3.5, the API server drops that field.
func (s *resolvedSource) gitRevision() string {
	revision := git.WithTagPrefix(s.TagPrefix, s.TargetRevision)
	if revision == s.TargetRevision || s.deps.ArgoCD.AtLeast(3, 5) {
		return revision
	}
	s.warnings = append(s.warnings, finding.Warningf(ruleSource, "tagPrefix is ignored, as in Argo CD before 3.5").At(s.request.App.File, 0).
		Fix("Set the variable argocd_version to the version that you run, or remove tagPrefix."))
	return s.TargetRevision
}

func (s *resolvedSource) resolveChart(ctx context.Context) error {
	wanted := helm.Remote{Repository: s.RepoURL, Name: s.Chart, Version: s.TargetRevision, PassCredentials: s.Helm != nil && s.Helm.PassCredentials, IsSource: true}
	// An oci:// URL is the artifact's whole address, and Argo CD doesn't add chart to it.
	if address, isOCI := strings.CutPrefix(strings.TrimRight(s.RepoURL, "/"), ociScheme); isOCI {
		parent, name := path.Split(address)
		if parent == "" {
			return s.invalid("%s names a registry, and no artifact in it", s.RepoURL).Fix(wholeAddressRemedy)
		}
		if path.Clean(s.Path) != "." {
			return s.invalid("the source is a folder of an OCI artifact, and Sluice reads only artifacts that are Helm charts")
		}
		wanted.Repository, wanted.Name = ociScheme+strings.TrimSuffix(parent, "/"), name
	}
	if wanted.Repository == "" {
		return s.invalid("the chart %s has no repoURL", s.Chart)
	}
	return s.resolveChartVersion(ctx, wanted)
}

func (s *resolvedSource) resolveChartVersion(ctx context.Context, wanted helm.Remote) error {
	if err := s.allow(wanted.Repository, wanted.Name, wanted.Version); err != nil {
		s.remote = &wanted
		return err
	}
	exact, err := doIO(ctx, s.job, func(_ context.Context, attempt int) (helm.Remote, error) {
		return s.deps.Charts.Resolve(wanted, attempt)
	})
	s.remote = &exact
	return s.explainAddress(err)
}

// explainAddress adds to the remedy of a failed download whose oci:// URL seems to lack the chart's name.
func (s *resolvedSource) explainAddress(err error) error {
	f, isFinding := errors.AsType[finding.Finding](err)
	if isFinding && f.Rule == helm.RuleDownload && strings.HasPrefix(s.RepoURL, ociScheme) && s.Chart != "" && path.Base(s.Chart) != s.remote.Name {
		return f.Fix("%s Otherwise: %s", wholeAddressRemedy, f.Remedy)
	}
	return err
}

// asJSON encodes a value that is known to be encodable.
func asJSON[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		// The JSON goes into digests. If it were empty, one Application could get another's cached result.
		panic(err)
	}
	return encoded
}

// readOverrides checks that the source's folder exists, and merges its .argocd-source files into the source.
func (s *resolvedSource) readOverrides() error {
	if !fs.ValidPath(s.dir) {
		return s.invalid("the path %s is not a relative path inside the repository", s.Path)
	}
	entry, err := s.reader.Stat(s.dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && entry.Kind != source.Dir {
		return finding.Errorf("path-missing", "there is no folder %s in %s", s.dir, cmp.Or(s.tree.Pin, "the repository")).At(s.request.App.File, 0).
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
		if err := s.applyOverride(content); err != nil {
			return err
		}
	}
	return nil
}

func (s *resolvedSource) applyOverride(file source.Content) error {
	patch, err := yamlfile.Map(file.Path, file.Data)
	if err != nil {
		return err
	}
	if root := yamlfile.RootNode(file.Data); len(patch) == 0 && (!root.Exists() || root.IsEmpty()) {
		return finding.Errorf(ruleSource, "the file is empty or has only comments, which Argo CD refuses").At(file.Path, 0).Fix("Delete it, or write {} in it.")
	}
	before := asJSON(s.Source)
	after, err := jsonpatch.MergePatch(before, asJSON(patch))
	// Argo CD decodes the patched JSON over the original source, so a null doesn't remove a field.
	var merged application.Source
	if err = cmp.Or(err, json.Unmarshal(before, &merged), json.Unmarshal(after, &merged)); err != nil {
		return finding.Errorf(ruleSource, "the file doesn't contain valid source fields: %v", err).At(file.Path, 0).Fix("Write them as in an Application's spec.source.")
	}
	if s.Helm != nil {
		merged.Helm.Defaults, merged.Helm.Layers, merged.Helm.Provenance = s.Helm.Defaults, s.Helm.Layers, s.Helm.Provenance
	}
	s.overrides = append(s.overrides, file)
	s.Helm, s.Kustomize, s.Directory, s.Plugin = merged.Helm, merged.Kustomize, merged.Directory, merged.Plugin
	return nil
}

// instanceName returns the Application's name, prefixed with its namespace if that isn't Argo CD's own.
func (s *resolvedSource) instanceName() string {
	if app := s.request.App; app.ArgoCD.Namespace != "" {
		return app.ArgoCD.Namespace + "_" + app.Name
	}
	return s.request.App.Name
}

// buildVariables returns Argo CD's build environment. A variable affects a digest only through the text that uses it.
func (s *resolvedSource) buildVariables() map[string]string {
	app, url, target := s.request.App, s.RepoURL, s.TargetRevision
	if url == "" {
		url, target = cmp.Or(s.tree.URL, redact.URLs(s.deps.Repositories.OwnURL)), cmp.Or(target, app.Cluster.Revision)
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
		"ARGOCD_APP_SOURCE_REPO_URL":        redact.RepositoryURL(url),
		"ARGOCD_APP_SOURCE_PATH":            s.Path,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": target,
	}
}

// expand substitutes build variables. An unknown variable becomes empty, and $$ becomes $.
func (s *resolvedSource) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	variables := s.buildVariables()
	variables["$"] = "$"
	return os.Expand(text, func(name string) string { return variables[name] })
}
