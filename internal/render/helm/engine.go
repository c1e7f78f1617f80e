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

// ChooseEngine returns the engine that helm_version names. The default is the one that this version of Argo CD ships.
func ChooseEngine(helmVersion string, argoCD argoversion.Version) Engine {
	if major, err := strconv.Atoi(helmVersion); err == nil {
		return Engine(major)
	}
	return Engine(argoCD.Helm())
}

// Version returns the Helm release whose output the engine matches, such as "v3.19.4".
func (e Engine) Version() string {
	if e == Helm4 {
		// go.mod has v4.3.0, whose engine and loader are the same files. Later releases need a newer kyaml than Argo CD's Kustomize has.
		return "v4.3.2"
	}
	// Argo CD ships this one. v3.19.5 drops a nested null that overrides no default.
	return "v3.19.4"
}

func (e Engine) dialect() dialect {
	if e == Helm4 {
		return helm4{}
	}
	return helm3{}
}

// dialect hides the differences between Helm 3 and Helm 4. Both take and return charts in Helm 3's types.
type dialect interface {
	load(b *bundle) (*chart.Chart, error)
	// documentsOf splits a values file into the YAML documents that Helm reads.
	documentsOf(file string, values []byte) ([]yamlfile.Part, error)
	// enable applies aliases, conditions, tags and imports. It may change c.
	enable(c *chart.Chart, values map[string]any) (*chart.Chart, error)
	// templateData merges values with the chart's defaults, and adds the release and capabilities.
	templateData(c *chart.Chart, values map[string]any, r release) (templateData, error)
	// render runs the templates. Calls of the lookup function go to lookups.
	render(c *chart.Chart, data templateData, lookups engine.ClientProvider) (map[string]string, error)
	// split splits a rendered file into YAML documents.
	split(file string) []string
	installOrder() []string
}

// release holds the inputs of .Release and .Capabilities.
type release struct {
	name, namespace string
	// kubeVersion has no vendor suffix, because Argo CD passes it without one.
	kubeVersion string
	apiVersions []string
}

// templateData is the data that templates run with. top is the whole of it, and values is .Values.
type templateData struct{ top, values map[string]any }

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
