package render

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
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
	c := &helmSource{resolvedSource: s}
	if s.Helm != nil {
		c.options = *s.Helm
	}
	options, app := c.options, s.request.App
	if !slices.Contains([]string{"", "v3", "v4"}, options.Version) {
		return nil, s.invalid("helm.version is %q, and Argo CD accepts only v3 and v4", options.Version)
	}
	kubeVersion, apiVersions, err := s.capabilities(options.KubeVersion, options.APIVersions)
	c.settings = helm.Request{
		Values:               inlineValues(options),
		ReleaseName:          cmp.Or(options.ReleaseName, app.Name),
		Namespace:            cmp.Or(options.Namespace, app.Destination.Namespace, "default"),
		KubeVersion:          kubeVersion,
		APIVersions:          apiVersions,
		SkipCRDs:             options.SkipCRDs,
		SkipSchemaValidation: options.SkipSchemaValidation,
		FindUnstable:         s.deps.PostRender.Checking,
		WantsTests:           !options.SkipTests,
		Lookups:              s.lookups.IsOn(app.Cluster.Name),
	}
	for _, p := range options.Parameters {
		c.settings.Parameters = append(c.settings.Parameters, helm.Parameter{Name: p.Name, Value: s.expand(p.Value), ForceString: p.ForceString})
	}
	return c, err
}

// capabilities returns the Kubernetes and API versions as Argo CD passes them to Helm. The source's override the cluster's.
func (s *resolvedSource) capabilities(ownVersion string, ownAPIs []string) (kubeVersion string, apiVersions []string, err error) {
	cluster, argo := s.request.App.Cluster, s.deps.ArgoCD
	if kubeVersion, apiVersions = cmp.Or(ownVersion, cluster.KubeVersion), ownAPIs; len(ownAPIs) == 0 {
		apiVersions = cluster.APIVersions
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

func (c *helmSource) findInputs(ctx context.Context) (*inputSet, error) {
	id, isCached := c.cachedID()
	if !isCached {
		if err := c.pack(ctx); err != nil {
			return nil, err
		}
		id = c.packed.ID
	}
	return c.inputsFor(ctx, id)
}

// cachedID returns the ID of the packed chart, if an earlier run cached it.
func (c *helmSource) cachedID() (id string, ok bool) {
	if c.remote == nil {
		return c.deps.Charts.CachedID(c.tree, c.dir)
	}
	return c.deps.Charts.CachedRemoteID(*c.remote)
}

func (c *helmSource) pack(ctx context.Context) (err error) {
	if c.packed != nil {
		return nil
	}
	c.packed, err = doIO(ctx, c.job, func(_ context.Context, attempt int) (*helm.Package, error) {
		if c.remote == nil {
			return c.deps.Charts.PackWithCredentials(c.tree, c.dir, c.options.PassCredentials, attempt)
		}
		return c.deps.Charts.PackRemote(*c.remote, attempt)
	})
	if err == nil {
		c.recordReads(c.tree, c.packed.Reads)
	}
	return err
}

// inputsFor reads no file. A remote chart's ID covers the values files inside it, so it needn't be downloaded.
func (c *helmSource) inputsFor(ctx context.Context, chartID string) (*inputSet, error) {
	v, err := c.findValues(ctx, c.reader)
	if err != nil {
		return nil, err
	}
	request, inputs := v.request(c.settings, chartID), &inputSet{}
	inputs.list = append(inputs.list, input{name: "the chart", digest: chartID})
	if c.remote == nil {
		inputs.list[0].changedFiles = func() []string { return c.deps.Charts.ChangedFiles(c.tree, c.dir) }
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
	inputs.add("the Kubernetes or API versions", reuse.Digest(request.KubeVersion, request.APIVersions))
	inputs.add("its settings", reuse.Digest(request.ReleaseName, request.Namespace, fmt.Sprint(request.SkipCRDs, request.SkipSchemaValidation, request.WantsTests, request.Lookups)))
	inputs.digest = reuse.Digest("helm", asJSON(request), fmt.Sprint(c.options.IgnoreMissingValueFiles))
	return inputs, nil
}

// packAndFindValues packs the chart and finds its values files, including those inside a remote chart.
func (c *helmSource) packAndFindValues(ctx context.Context) (*helmValues, error) {
	if err := c.pack(ctx); err != nil {
		return nil, err
	}
	reader := c.reader
	if c.remote != nil && len(c.options.ValueFiles)+len(c.options.FileParameters) > 0 {
		reader = source.InMemory(c.packed.Unpacked).Reader()
	}
	return c.findValues(ctx, reader)
}

func (c *helmSource) render(ctx context.Context) (result helm.Result, inputs *inputSet, err error) {
	v, err := c.packAndFindValues(ctx)
	if err != nil {
		return result, nil, err
	}
	result, err = c.lookups.Render(ctx, c.request.App.Cluster.Name, v.request(c.settings, c.packed.ID), func(request helm.Request) (result helm.Result, err error) {
		err = c.do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) error {
			files, err := worker.RunCancelable(ctx, func() (worker.Files, error) { return v.read(worker.Files{c.packed.ID: c.packed.Data}) })
			if err == nil {
				result, err = c.ops.helm.Call(ctx, attempt.Runtime, request, files)
			}
			return err
		})
		return result, err
	})
	if err != nil {
		return result, nil, err
	}
	c.traceSchemaErrors(&result)
	result.Findings = slices.Concat(result.Findings, c.packed.Warnings)
	inputs, err = c.inputsFor(ctx, c.packed.ID)
	return result, inputs, err
}

// traceSchemaErrors points each values schema error at the layer that set the key.
// It applies to a declared Application, whose inline values are merged from one section of each layer.
func (c *helmSource) traceSchemaErrors(result *helm.Result) {
	provenance := c.options.Provenance
	if provenance == nil || len(result.InlineErrors) == 0 {
		return
	}
	sections := make([]helm.ValuesSource, len(provenance.Layers))
	for i, layer := range provenance.Layers {
		// A missing layer sets nothing, and an invalid one has already held the Application.
		file, _ := c.request.Tree.Reader().ReadFile(layer.Path)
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
