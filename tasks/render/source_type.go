package render

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// sourceRenderer renders one of an Application's sources. To add a source type, implement it in a struct that embeds
// *resolvedSource, and return that from chooseSourceType. Run slow work through job.do, doIO or callOp, which take a --jobs slot.
type sourceRenderer interface {
	// findInputs identifies all that the output depends on, as cheaply as it can. It returns nil if only rendering can tell.
	findInputs(ctx context.Context) (*inputSet, error)
	// render returns the objects and the inputs that it used. Every source type uses helm.Result, whose Findings may also have errors.
	render(ctx context.Context) (helm.Result, *inputSet, error)
	// inspect sets into.Type, and the fields that are specific to that type.
	inspect(ctx context.Context, into *Inspection) error
	resolved() *resolvedSource
}

// chooseSourceType returns the renderer for a source. As in Argo CD, the source's settings decide its type, or else its files do.
func (j *job) chooseSourceType(ctx context.Context, s *resolvedSource) (sourceRenderer, error) {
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
	case j.execPlugin != nil:
		return newPluginSource(ctx, s, j.execPlugin)
	case s.Plugin != nil:
		return j.findPlugin(ctx, s)
	case s.remote != nil && len(types) == 1 && s.Helm == nil:
		return nil, j.invalid("the chart %s has %s settings, and Sluice renders a remote chart only with Helm or a plugin", s.remote.Name, types[0])
	case s.remote != nil || s.Helm != nil:
		return newHelmSource(s)
	case s.Kustomize != nil:
		return newKustomizeSource(s)
	case s.Directory != nil:
		return newDirectorySource(s)
	}
	if p, err := j.findPlugin(ctx, s); p != nil || err != nil {
		return p, err
	}
	return detectFromFiles(s)
}

// detectFromFiles chooses the type of a source that has no settings. As in Argo CD, the file name that sorts last wins.
func detectFromFiles(s *resolvedSource) (sourceRenderer, error) {
	names, err := s.reader.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Backward(names) {
		isChart := strings.HasSuffix(name, "Chart.yaml")
		if !isChart && !source.IsKustomization(name) || s.reader.IsDir(path.Join(s.dir, name)) {
			continue
		}
		if isChart {
			return newHelmSource(s)
		}
		return newKustomizeSource(s)
	}
	return newDirectorySource(s)
}

// dropEmptySettings removes the settings blocks that have only zero values. Argo CD ignores those when it chooses the type.
func (s *resolvedSource) dropEmptySettings() {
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
	if d := s.Directory; d != nil && !d.Recurse && !s.ignoresExtensions(d) && d.Include+d.Exclude == "" && isEmpty(d.Jsonnet) {
		s.Directory = nil
	}
}

func isEmpty[T any](settings T) bool { return string(asJSON(settings)) == "{}" }
