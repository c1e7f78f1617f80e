package helm

import (
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

type helm3 struct{}

// builtInAPIs3 lists the API versions that Helm 3.19 assumes without a cluster. The library reads them from the client-go that it is linked
// with, and Sluice links a newer one than Helm does.
const builtInAPIs3 = `v1
	admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 admissionregistration.k8s.io/v1beta1
	internal.apiserver.k8s.io/v1alpha1
	apps/v1 apps/v1beta1 apps/v1beta2
	authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1
	authorization.k8s.io/v1 authorization.k8s.io/v1beta1
	autoscaling/v1 autoscaling/v2 autoscaling/v2beta1 autoscaling/v2beta2
	batch/v1 batch/v1beta1
	certificates.k8s.io/v1 certificates.k8s.io/v1beta1 certificates.k8s.io/v1alpha1
	coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1 coordination.k8s.io/v1
	discovery.k8s.io/v1 discovery.k8s.io/v1beta1
	events.k8s.io/v1 events.k8s.io/v1beta1
	extensions/v1beta1
	flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1 flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3
	networking.k8s.io/v1 networking.k8s.io/v1beta1
	node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1
	policy/v1 policy/v1beta1
	rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1 rbac.authorization.k8s.io/v1alpha1
	resource.k8s.io/v1 resource.k8s.io/v1beta2 resource.k8s.io/v1beta1 resource.k8s.io/v1alpha3
	scheduling.k8s.io/v1alpha1 scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1
	storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1
	storagemigration.k8s.io/v1alpha1
	apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1`

func (helm3) load(b *bundle) (*chart.Chart, error) {
	for _, file := range b.Files {
		if int64(len(file.Data)) > loader.MaxDecompressedFileSize {
			return nil, finding.Errorf(ruleChart, "the file is over Helm's limit of %d MiB", loader.MaxDecompressedFileSize>>20).
				At(b.inRepository(file.Name), 0).Fix("Split it, or list it in .helmignore.")
		}
	}
	c, err := loader.LoadFiles(b.Files)
	if err != nil {
		return nil, b.locateError(err)
	}
	return c, nil
}

func (helm3) documentsOf(_ string, values []byte) ([]yamlfile.Part, error) {
	return []yamlfile.Part{{Text: values}}, nil
}

func (helm3) enable(c *chart.Chart, values map[string]any) (*chart.Chart, error) {
	return c, chartutil.ProcessDependenciesWithMerge(c, values)
}

func (helm3) templateData(c *chart.Chart, values map[string]any, r release) (templateData, error) {
	version, err := chartutil.ParseKubeVersion(r.kubeVersion)
	if err != nil {
		return templateData{}, err
	}
	capabilities := &chartutil.Capabilities{KubeVersion: *version, APIVersions: append(strings.Fields(builtInAPIs3), r.apiVersions...)}
	capabilities.HelmVersion.Version = Helm3.Version()
	options := chartutil.ReleaseOptions{Name: r.name, Namespace: r.namespace, Revision: 1, IsInstall: true}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, options, capabilities, true)
	if err != nil {
		return templateData{}, err
	}
	return templateData{top, top["Values"].(chartutil.Values)}, nil
}

func (helm3) render(c *chart.Chart, data templateData, lookups engine.ClientProvider) (map[string]string, error) {
	return engine.RenderWithClientProvider(c, data.top, lookups)
}

// split matches Helm's releaseutil.SplitManifests, but avoids its regular expression, which is slower than rendering. It trims each
// document, which changes a block scalar at the end of one.
func (helm3) split(file string) (documents []string) {
	const space = " \t\n\f\r"
	rest := strings.TrimSpace(file)
	if after, ok := strings.CutPrefix(rest, "---"); ok {
		rest = strings.TrimLeft(after, space)
	}
	for rest != "" {
		document, after, _ := strings.Cut(rest, "\n---")
		documents, rest = append(documents, strings.TrimSpace(document)), strings.TrimLeft(after, space)
	}
	return documents
}

func (helm3) installOrder() []string { return releaseutil.InstallOrder }
