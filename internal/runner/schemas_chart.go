package runner

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// ChartOptions name a chart as Helm's own flags do. Without a Repo, Name is an oci:// address or a folder in the repository.
type ChartOptions struct {
	Name, Repo, Version string
	// Set has KEY=VALUE parameters, for a chart that renders its CRDs only on request.
	Set []string
}

// chartSchemas renders a chart, and returns its CRDs by each "group/version/Kind" that they serve. It returns nil if no chart is named.
func (s *session) chartSchemas(ctx context.Context, chart ChartOptions) (map[string]vendored.Schema, error) {
	if chart.Name == "" {
		return nil, nil
	}
	var origin vendored.Schema
	packed, err := worker.RunCancelable(ctx, func() (packed *helm.Package, err error) {
		packed, origin, err = s.packChart(chart)
		return packed, err
	})
	if err != nil {
		return nil, err
	}
	var cluster application.Cluster
	if err := pulled.In(s.tree).Describe(&cluster, pulled.FromVariables(s.config)); err != nil {
		return nil, err
	}
	request := helm.Request{Chart: packed.ID, ReleaseName: "release-name", Namespace: "default", KubeVersion: cluster.KubeVersion, APIVersions: cluster.APIVersions}
	for _, pair := range chart.Set {
		name, value, _ := strings.Cut(pair, "=")
		request.Parameters = append(request.Parameters, helm.Parameter{Name: name, Value: value})
	}
	result, err := worker.RunCancelable(ctx, func() (helm.Result, error) {
		return helm.NewRenderer().Render(ctx, request, worker.Files{packed.ID: packed.Data})
	})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error }); i >= 0 {
		return nil, result.Findings[i].Fix("Give the chart the values that it needs, with --set.")
	}
	schemas := map[string]vendored.Schema{}
	for _, object := range result.Objects {
		for _, kind := range custom.ServedKinds(object.Document) {
			origin.Kind, origin.Data = kind, object.JSON
			schemas[kind] = origin
		}
	}
	if len(schemas) == 0 {
		return nil, finding.Errorf(pulled.RuleUnreadable, "the chart %s renders no CustomResourceDefinition", origin.Chart).
			Fix("If a value turns them on, pass it, as in --set crds.enabled=true.")
	}
	return schemas, nil
}

// packChart also returns the chart's URL and Chart, as the lock file records them.
func (s *session) packChart(chart ChartOptions) (*helm.Package, vendored.Schema, error) {
	remote := helm.Remote{Repository: chart.Repo, Name: chart.Name, Version: cmp.Or(chart.Version, "*")}
	if at := strings.LastIndex(chart.Name, "/"); chart.Repo == "" && strings.HasPrefix(chart.Name, "oci://") {
		remote.Repository, remote.Name = chart.Name[:at], chart.Name[at+1:]
	}
	if remote.Repository == "" {
		dir := path.Clean(filepath.ToSlash(chart.Name))
		if _, err := s.tree.Reader().Stat(path.Join(dir, "Chart.yaml")); err != nil || chart.Version != "" {
			return nil, vendored.Schema{}, errors.New("--chart needs --repo, unless it is an oci:// address, or a chart's folder from the repository's root with no --version")
		}
		packed, err := s.charts.Pack(s.tree, dir, 0)
		return packed, vendored.Schema{URL: dir, Chart: path.Base(dir)}, err
	}
	remote, err := s.charts.Resolve(remote, 0)
	if err != nil {
		return nil, vendored.Schema{}, err
	}
	packed, err := s.charts.PackRemote(remote, 0)
	return packed, vendored.Schema{URL: remote.Repository, Chart: remote.Name + " " + remote.Version}, err
}
