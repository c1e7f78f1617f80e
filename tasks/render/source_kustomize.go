package render

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// kustomization is a Kustomize source.
type kustomization struct {
	*located
	request kustomize.Request
	subject string
}

func newKustomization(s *located) (part, error) {
	entry, err := s.reader.Stat(s.dir)
	if err != nil {
		return nil, err
	}
	request := kustomize.Request{Dir: entry.Path, Options: s.deps.Kustomize, SkipBareComponents: s.deps.ArgoCD.AtLeast(3, 6)}
	if s.Kustomize != nil {
		request.Edits = *s.Kustomize
	}
	edits := &request.Edits
	edits.Images = slices.Clone(edits.Images)
	for i, image := range edits.Images {
		edits.Images[i] = s.expand(image)
	}
	if edits.CommonLabels = s.expandValues(edits.CommonLabels); edits.CommonAnnotationsEnvsubst {
		edits.CommonAnnotations = s.expandValues(edits.CommonAnnotations)
	}
	if edits.Version != "" {
		s.warnings = append(s.warnings, finding.Warningf("kustomize-version", "the source asks for Kustomize %s, and is built with %s", edits.Version, kustomize.Version).
			Fix("Check that the result is the same, and remove kustomize.version."))
	}
	// Without charts, clusters share one build.
	if request.EnableHelm {
		request.Guard = s.deps.PostRender.Checking
		edits.KubeVersion, edits.APIVersions, err = s.capabilities(edits.KubeVersion, edits.APIVersions)
	}
	return &kustomization{s, request, reuse.Digest("kustomize", asJSON(request))}, err
}

func (s *located) expandValues(pairs map[string]string) map[string]string {
	expanded := maps.Clone(pairs)
	for key, value := range expanded {
		expanded[key] = s.expand(value)
	}
	return expanded
}

func (k *kustomization) identify(ctx context.Context) (*identity, error) {
	return k.withSettings(k.dialogue(k.subject, nil).recall(ctx)), nil
}

func (k *kustomization) withSettings(id *identity) *identity {
	if id != nil {
		id.add("its settings", k.subject)
	}
	return id
}

func (k *kustomization) build(ctx context.Context) (result kustomize.Result, d *dialogue, err error) {
	d = k.dialogue(k.subject, worker.Files{})
	err = d.converse(ctx, func(answers filerequest.Answers, files worker.Files) (_ []filerequest.Question, err error) {
		request := k.request
		request.Answers = answers
		result, err = call(ctx, k.job, k.ops.kustomize, request, files)
		return result.Questions, err
	})
	return result, d, err
}

func (k *kustomization) render(ctx context.Context) (helm.Result, *identity, error) {
	result, d, err := k.build(ctx)
	result.Findings = slices.Concat(result.Findings, d.warnings)
	return result.Result, k.withSettings(d.identity()), err
}
