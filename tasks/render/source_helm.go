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

// chart is a Helm source.
type chart struct {
	*located
	options application.Helm
	// settings is the Request but for the chart and the files.
	settings helm.Request
	// packed is nil until it is needed.
	packed *helm.Package
}

func newChart(s *located) (part, error) {
	c := &chart{located: s}
	if s.Helm != nil {
		c.options = *s.Helm
	}
	options, app := c.options, s.item.App
	if !slices.Contains([]string{"", "v3", "v4"}, options.Version) {
		return nil, s.invalid("helm.version is %q, and Argo CD takes only v3 and v4", options.Version)
	}
	kubeVersion, apiVersions, err := s.capabilities(options.KubeVersion, options.APIVersions)
	c.settings = helm.Request{
		Values:               options.ValuesObject,
		ReleaseName:          cmp.Or(options.ReleaseName, app.Name),
		Namespace:            cmp.Or(options.Namespace, app.Destination.Namespace, "default"),
		KubeVersion:          kubeVersion,
		APIVersions:          apiVersions,
		SkipCRDs:             options.SkipCRDs,
		SkipSchemaValidation: options.SkipSchemaValidation,
		Guard:                s.deps.PostRender.Checking,
		WantsTests:           !options.SkipTests,
		Lookups:              s.lookups.IsOn(app.Cluster.Name),
	}
	if len(options.ValuesObject) == 0 || string(options.ValuesObject) == "null" {
		c.settings.Values = []byte(options.Values)
	}
	for _, p := range options.Parameters {
		c.settings.Parameters = append(c.settings.Parameters, helm.Parameter{Name: p.Name, Value: s.expand(p.Value), ForceString: p.ForceString})
	}
	return c, err
}

// capabilities gives the source's own Kubernetes version and API versions, or else the cluster's, as this Argo CD passes them to Helm.
func (s *located) capabilities(ownVersion string, ownAPIs []string) (kubeVersion string, apiVersions []string, err error) {
	cluster, argo := s.item.App.Cluster, s.deps.ArgoCD
	if kubeVersion, apiVersions = cmp.Or(ownVersion, cluster.KubeVersion), ownAPIs; len(ownAPIs) == 0 {
		apiVersions = cluster.APIVersions
	}
	numbers, err := version.ParseGeneric(kubeVersion)
	switch {
	case err != nil:
		return "", nil, s.invalid("the Kubernetes version %q is not one such as 1.34.0", kubeVersion)
	case ownVersion == "" && !argo.AtLeast(3, 3):
		kubeVersion = fmt.Sprintf("%d.%d", numbers.Major(), numbers.Minor())
	default:
		kubeVersion = numbers.String()
	}
	return kubeVersion, apiVersions, nil
}

func (c *chart) identify(ctx context.Context) (*identity, error) {
	id, known := c.known()
	if !known {
		if err := c.pack(ctx); err != nil {
			return nil, err
		}
		id = c.packed.ID
	}
	return c.identity(ctx, id)
}

// known returns the ID of the chart's Package, if an earlier run tells it.
func (c *chart) known() (id string, ok bool) {
	if c.remote == nil {
		return c.deps.Charts.Known(c.tree, c.dir)
	}
	id, _, ok = c.deps.Charts.KnownRemote(*c.remote)
	return id, ok
}

func (c *chart) pack(ctx context.Context) (err error) {
	if c.packed != nil {
		return nil
	}
	c.packed, err = obtain(ctx, c.job, func(_ context.Context, attempt int) (*helm.Package, error) {
		if c.remote == nil {
			return c.deps.Charts.PackPassing(c.tree, c.dir, c.options.PassCredentials, attempt)
		}
		return c.deps.Charts.PackRemote(*c.remote, attempt)
	})
	if err == nil {
		c.record(c.tree, c.packed.Reads)
	}
	return err
}

// identity reads no file. The ID of a remote chart stands for the files in it, so that it needn't be downloaded.
func (c *chart) identity(ctx context.Context, chartID string) (*identity, error) {
	v, err := c.findValues(ctx, c.reader)
	if err != nil {
		return nil, err
	}
	request, id := v.request(c.settings, chartID), &identity{}
	id.inputs = append(id.inputs, input{name: "the chart", id: chartID})
	if c.remote == nil {
		id.inputs[0].changes = func() []string { return c.deps.Charts.Changes(c.tree, c.dir) }
	}
	for _, l := range request.Layers {
		id.add(cmp.Or(l.Path, "the default values"), l.ID)
	}
	for _, p := range request.FileParameters {
		id.add(p.Path, p.ID)
	}
	id.add("the injected values", reuse.Digest(request.Values))
	if len(request.Parameters) > 0 {
		id.add("its parameters", reuse.Digest(asJSON(request.Parameters)))
	}
	id.add("the Kubernetes or API versions", reuse.Digest(request.KubeVersion, request.APIVersions))
	id.add("its settings", reuse.Digest(request.ReleaseName, request.Namespace, fmt.Sprint(request.SkipCRDs, request.SkipSchemaValidation, request.WantsTests, request.Lookups)))
	id.digest = reuse.Digest("helm", asJSON(request), fmt.Sprint(c.options.IgnoreMissingValueFiles))
	return id, nil
}

// gather packs the chart, and finds its values files, those inside a remote chart too.
func (c *chart) gather(ctx context.Context) (*values, error) {
	if err := c.pack(ctx); err != nil {
		return nil, err
	}
	reader := c.reader
	if c.remote != nil && len(c.options.ValueFiles)+len(c.options.FileParameters) > 0 {
		reader = source.InMemory(c.packed.Unpacked).Reader()
	}
	return c.findValues(ctx, reader)
}

func (c *chart) render(ctx context.Context) (result helm.Result, id *identity, err error) {
	v, err := c.gather(ctx)
	if err != nil {
		return result, nil, err
	}
	result, err = c.lookups.Render(ctx, c.item.App.Cluster.Name, v.request(c.settings, c.packed.ID), func(request helm.Request) (result helm.Result, err error) {
		err = c.do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) error {
			files, err := worker.Detached(ctx, func() (worker.Files, error) { return v.read(c.packed) })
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
	c.traceToSections(&result)
	result.Findings = slices.Concat(result.Findings, c.packed.Warnings)
	id, err = c.identity(ctx, c.packed.ID)
	return result, id, err
}
