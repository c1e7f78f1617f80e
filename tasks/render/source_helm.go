package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// helmSource renders a Helm chart, from git or from a chart repository.
type helmSource struct {
	*resolvedSource
	options application.Helm
	// settings is the worker's request, without the chart and the values files.
	settings helm.Request
	// packed is nil until pack is called.
	packed *helm.Package
}

func newHelmSource(s *resolvedSource) (sourceRenderer, error) {
	h := &helmSource{resolvedSource: s}
	if s.Helm != nil {
		h.options = *s.Helm
	}
	options, app := h.options, s.request.App
	if !slices.Contains([]string{"", "v3", "v4"}, options.Version) {
		return nil, s.invalid("helm.version is %q, and Argo CD accepts only v3 and v4", options.Version)
	}
	kubeVersion, apiVersions, err := s.capabilities(options.KubeVersion, options.APIVersions)
	h.settings = helm.Request{
		Values:               options.InlineValues(),
		ReleaseName:          cmp.Or(options.ReleaseName, app.Name),
		Namespace:            cmp.Or(options.Namespace, app.Destination.Namespace, "default"),
		KubeVersion:          kubeVersion,
		APIVersions:          apiVersions,
		OtherAPIs:            s.otherAPIs(options.APIVersions),
		SkipCRDs:             options.SkipCRDs,
		SkipSchemaValidation: options.SkipSchemaValidation || s.trial != nil,
		FindUnstable:         s.deps.PostRender.Checking,
		WantsTests:           !options.SkipTests,
		Lookups:              s.lookups.IsOn(app.Cluster.Name),
	}
	for _, p := range options.Parameters {
		h.settings.Parameters = append(h.settings.Parameters, helm.Parameter{Name: p.Name, Value: s.expand(p.Value), ForceString: p.ForceString})
	}
	return h, err
}

// capabilities returns the Kubernetes and API versions as Argo CD passes them to Helm. The source's override the cluster's.
func (s *resolvedSource) capabilities(ownVersion string, ownAPIs []string) (kubeVersion string, apiVersions []string, err error) {
	cluster, argo := s.request.App.Cluster, s.deps.ArgoCD
	// Helm splits the value of --api-versions at commas.
	if kubeVersion, apiVersions = cmp.Or(ownVersion, cluster.KubeVersion), strings.Split(strings.Join(ownAPIs, ","), ","); len(ownAPIs) == 0 {
		if apiVersions = cluster.APIVersions; len(s.answers.served) > 0 {
			apiVersions = slices.Sorted(slices.Values(application.WithAPIs(apiVersions, s.answers.served...)))
		}
	}
	numbers, err := version.ParseGeneric(kubeVersion)
	switch {
	case err != nil:
		return "", nil, s.invalid("the Kubernetes version %q is not a valid version, such as 1.34.0", kubeVersion)
	case ownVersion == "" && !argo.AtLeast(3, 3):
		kubeVersion = fmt.Sprintf("%d.%d", numbers.Major(), numbers.Minor())
	default:
		kubeVersion = numbers.String()
	}
	return kubeVersion, apiVersions, nil
}

// otherAPIs says what is known of the APIs that capabilities leaves out. Argo CD adds none to a source's own list.
func (s *resolvedSource) otherAPIs(ownAPIs []string) helm.OtherAPIs {
	cluster := s.request.App.Cluster
	if len(ownAPIs) > 0 || cluster.APIsAreLive {
		return helm.OtherAPIs{}
	}
	return helm.OtherAPIs{MayExist: true, Absent: slices.Concat(cluster.AbsentAPIs, s.answers.absent)}
}

func (h *helmSource) findInputs(ctx context.Context) (*inputSet, error) {
	id, isCached := h.cachedID()
	if !isCached {
		if err := h.pack(ctx); err != nil {
			return nil, err
		}
		id = h.packed.ID
	}
	return h.inputsFor(ctx, id)
}

// cachedID returns the ID of the packed chart, if an earlier run cached it.
func (h *helmSource) cachedID() (id string, ok bool) {
	if h.remote == nil {
		return h.deps.Charts.CachedID(h.tree, h.dir)
	}
	return h.deps.Charts.CachedRemoteID(*h.remote)
}

func (h *helmSource) pack(ctx context.Context) (err error) {
	if h.packed != nil {
		return nil
	}
	h.packed, err = doIO(ctx, h.job, func(_ context.Context, attempt int) (*helm.Package, error) {
		if h.remote == nil {
			return h.deps.Charts.PackWithCredentials(h.tree, h.dir, h.options.PassCredentials, attempt)
		}
		return h.deps.Charts.PackRemote(*h.remote, attempt)
	})
	if err == nil {
		h.recordReads(h.tree, h.packed.Reads)
	}
	return h.explainAddress(err)
}

// inputsFor reads no file. A remote chart's ID covers the values files inside it, so it needn't be downloaded.
func (h *helmSource) inputsFor(ctx context.Context, chartID string) (*inputSet, error) {
	v, err := h.findValues(ctx, h.reader)
	if err != nil {
		return nil, err
	}
	request, inputs := v.request(h.settings, chartID), &inputSet{}
	inputs.list = append(inputs.list, input{name: "the chart", digest: chartID})
	if h.remote == nil {
		inputs.list[0].changedFiles = func() []string { return h.deps.Charts.ChangedFiles(h.tree, h.dir) }
	}
	for _, l := range request.Layers {
		inputs.add(cmp.Or(l.Path, "the default values"), l.ID)
	}
	for _, p := range request.FileParameters {
		inputs.add(p.Path, p.ID)
	}
	inputs.add("the injected values", reuse.Digest(request.Values))
	if len(request.Parameters) > 0 {
		inputs.add("its parameters", reuse.Digest(asJSON(request.Parameters)))
	}
	// A cluster has hundreds of APIs. Digest would quote each, twice, for every Application.
	apis := fmt.Sprintf("%x", sha256.Sum256(asJSON(request.APIVersions)))
	request.APIVersions = nil
	inputs.add("the Kubernetes or API versions", reuse.Digest(request.KubeVersion, apis, request.OtherAPIs.Absent))
	inputs.add("its settings", reuse.Digest(request.ReleaseName, request.Namespace, fmt.Sprint(request.SkipCRDs, request.SkipSchemaValidation, request.WantsTests, request.Lookups)))
	inputs.digest = reuse.Digest("helm", asJSON(request), apis, fmt.Sprint(h.options.IgnoreMissingValueFiles))
	// The inline values have only part of such a layer, and damage to the rest makes it unreadable.
	for _, layer := range h.sectionLayers() {
		inputs.add(layer.label, layer.id)
		inputs.digest = reuse.Digest(inputs.digest, layer.id)
	}
	return inputs, nil
}

// packAndFindValues packs the chart and finds its values files, including those inside a remote chart.
func (h *helmSource) packAndFindValues(ctx context.Context) (*helmValues, error) {
	if err := h.pack(ctx); err != nil {
		return nil, err
	}
	reader := h.reader
	if h.remote != nil && len(h.options.ValueFiles)+len(h.options.FileParameters) > 0 {
		reader = source.InMemory(h.packed.Unpacked).Reader()
	}
	return h.findValues(ctx, reader)
}

func (h *helmSource) render(ctx context.Context) (result helm.Result, inputs *inputSet, err error) {
	v, err := h.packAndFindValues(ctx)
	if err != nil {
		return result, nil, err
	}
	// Waiting for a slot of its own would leave the workers idle.
	files, err := doIO(task.Pure(ctx), h.job, func(context.Context, int) (worker.Files, error) {
		return v.read(worker.Files{h.packed.ID: h.packed.Data})
	})
	if err != nil {
		return result, nil, err
	}
	request := v.request(h.settings, h.packed.ID)
	decrypted, err := h.decrypt(ctx, request, files)
	if err != nil {
		return result, nil, err
	}
	result, err = h.lookups.Render(ctx, h.request.App.Cluster.Name, decrypted, func(request helm.Request) (helm.Result, error) {
		return callOp(ctx, h.job, h.ops.helm, request, files)
	})
	if err != nil {
		return result, nil, err
	}
	h.traceSchemaErrors(&result)
	result.Findings = slices.Concat(result.Findings, h.packed.Warnings)
	if inputs, err = h.inputsFor(ctx, h.packed.ID); err == nil {
		inputs.valuesDigest = h.valuesDigest(request, withoutPlainDigests(result.Values, request, decrypted))
	}
	return result, inputs, err
}

// traceSchemaErrors points each values schema error at the layer that set the key.
// It applies to a declared Application, whose inline values are merged from one section of each layer.
func (h *helmSource) traceSchemaErrors(result *helm.Result) {
	provenance := h.options.Provenance
	if provenance == nil || len(result.InlineErrors) == 0 {
		return
	}
	sections := make([]helm.ValuesSource, len(provenance.Layers))
	for i, layer := range provenance.Layers {
		// A missing layer sets nothing, and an invalid one has already held the Application.
		file, _ := h.request.Tree.Reader().ReadFile(layer.Path)
		file.Data = sops.Visible(file.Path, file.Data)
		sections[i] = helm.ValuesSourceAt(file, provenance.Section...)
	}
	for _, schemaErr := range result.InlineErrors {
		if helm.HasKey(provenance.Injected, schemaErr.Key) {
			continue
		}
		for i, section := range slices.Backward(sections) {
			if helm.HasKey(section.Values, schemaErr.Key) {
				result.Findings[slices.Index(result.Findings, schemaErr.Reported)] = schemaErr.Traced.At(provenance.Layers[i].Path, section.Line(schemaErr.Key...))
				break
			}
		}
	}
}
