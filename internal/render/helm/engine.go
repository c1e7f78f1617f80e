package helm

import (
	"strconv"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Engine is a major version of Helm. The zero Engine is Helm 3.
type Engine int

// The engines that are built in.
const (
	Helm3 Engine = 3
	Helm4 Engine = 4
)

// ChooseEngine returns the one that helm_version names, or without that the one that Argo CD has.
func ChooseEngine(helmVersion string, argoCD argoversion.Version) Engine {
	if major, err := strconv.Atoi(helmVersion); err == nil {
		return Engine(major)
	}
	return Engine(argoCD.Helm())
}

// Version is the release of Helm that renders.
func (e Engine) Version() string {
	if e == Helm4 {
		return "v4.3.2"
	}
	return Version
}

func (e Engine) dialect() dialect {
	if e == Helm4 {
		return helm4{}
	}
	return helm3{}
}

// dialect is all that differs between the engines. Charts pass through it in Helm 3's types.
type dialect interface {
	load(b *bundle) (*chart.Chart, error)
	// documentsOf cuts a values file into the parts that are read.
	documentsOf(file string, values []byte) ([]yamlfile.Part, error)
	// enable applies aliases, conditions, tags and imports. It may change c.
	enable(c *chart.Chart, values map[string]any) (*chart.Chart, error)
	// scope coalesces values with the chart's defaults.
	scope(c *chart.Chart, values map[string]any, r release) (scope, error)
	// render answers lookup from lookups.
	render(c *chart.Chart, s scope, lookups engine.ClientProvider) (map[string]string, error)
	// split cuts a rendered file into documents.
	split(file string) []string
	installOrder() []string
}

// release is what a render knows beside its values.
type release struct {
	name, namespace string
	// kubeVersion has only numbers, as Argo CD passes it.
	kubeVersion string
	apiVersions []string
}

// scope is what templates see. values is top's "Values".
type scope struct{ top, values map[string]any }

func mapSlice[From, To any](from []From, convert func(From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}
