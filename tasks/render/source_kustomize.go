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

// kustomizeSource renders a kustomization.
type kustomizeSource struct {
	*resolvedSource
	settings       kustomize.Request
	settingsDigest string
}

func newKustomizeSource(s *resolvedSource) (sourceRenderer, error) {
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
	// The Kubernetes version is left out unless Helm is enabled, so that clusters can share one build.
	if request.EnableHelm {
		request.FindUnstable, request.OtherAPIs = s.deps.PostRender.Checking, s.otherAPIs(edits.APIVersions)
		edits.KubeVersion, edits.APIVersions, err = s.capabilities(edits.KubeVersion, edits.APIVersions)
		edits.APIVersions = slices.Concat(request.HelmAPIVersions, edits.APIVersions)
	}
	return &kustomizeSource{s, request, reuse.Digest("kustomize", asJSON(request))}, err
}

func (s *resolvedSource) expandValues(pairs map[string]string) map[string]string {
	expanded := maps.Clone(pairs)
	for key, value := range expanded {
		expanded[key] = s.expand(value)
	}
	return expanded
}

func (k *kustomizeSource) findInputs(ctx context.Context) (*inputSet, error) {
	return k.withSettings(k.newFileServer(k.settingsDigest, nil).replay(ctx)), nil
}

func (k *kustomizeSource) withSettings(inputs *inputSet) *inputSet {
	if inputs != nil {
		inputs.add("its settings", k.settingsDigest)
	}
	return inputs
}

func (k *kustomizeSource) build(ctx context.Context) (result kustomize.Result, server *fileServer, err error) {
	server = k.newFileServer(k.settingsDigest, worker.Files{})
	err = server.serveWorker(ctx, func(responses filerequest.Responses, contents worker.Files) (_ []filerequest.Request, err error) {
		request := k.settings
		if request.Responses = responses; len(server.decrypted) > 0 {
			request.Decrypted, request.HasSecrets, request.HasPlaceholders = maps.Clone(server.decrypted), k.encrypted.hasSecrets(), len(k.encrypted.unread) > 0
		}
		result, err = callOp(ctx, k.job, k.ops.kustomize, request, contents)
		return result.FileRequests, err
	})
	return result, server, err
}

func (k *kustomizeSource) render(ctx context.Context) (helm.Result, *inputSet, error) {
	result, server, err := k.build(ctx)
	result.Findings = slices.Concat(result.Findings, server.warnings)
	return result.Result, k.withSettings(server.inputs()), err
}
