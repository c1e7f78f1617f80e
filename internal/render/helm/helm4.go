package helm

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	loader4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil4 "helm.sh/helm/v4/pkg/chart/v2/util"
	engine4 "helm.sh/helm/v4/pkg/engine"
	releaseutil4 "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

type helm4 struct{}

func (helm4) load(b *bundle) (*chart.Chart, error) {
	c, err := loader4.LoadFiles(mapSlice(b.Files, func(f *loader.BufferedFile) *archive.BufferedFile {
		return &archive.BufferedFile{Name: f.Name, Data: f.Data}
	}))
	if err != nil {
		return nil, b.locateError(err)
	}
	if version := c.Metadata.APIVersion; version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return nil, invalidChart(b.Dir, fmt.Errorf("a chart's apiVersion must be v1 or v2 for Helm 4, not %q", version))
	}
	return fromChart4(c, func(c *chart4.Chart) chart.Chart {
		return chart.Chart{Raw: mapSlice(c.Raw, fromFile4), Templates: mapSlice(c.Templates, fromFile4), Files: mapSlice(c.Files, fromFile4), Schema: c.Schema}
	}), nil
}

// documentsOf returns every document, whereas Helm 3 reads only the first. Helm 4 also adds a missing final newline, which changes a block
// scalar at the end of the file.
func (helm4) documentsOf(file string, values []byte) ([]yamlfile.Part, error) {
	if !bytes.HasSuffix(values, []byte("\n")) {
		values = append(slices.Clip(values), '\n')
	}
	return yamlfile.Parts(file, values)
}

func (helm4) enable(c *chart.Chart, values map[string]any) (*chart.Chart, error) {
	// Helm copies a chart for each alias but shares its Raw files, so Raw identifies the original.
	origins := map[*common.File]*chart.Chart{}
	converted := toChart4(c, func(from *chart.Chart, to *chart4.Chart) {
		to.Raw = []*common.File{{Name: from.Name()}}
		origins[to.Raw[0]] = from
	})
	if err := chartutil4.ProcessDependencies(converted, values); err != nil {
		return nil, err
	}
	return fromChart4(converted, func(c *chart4.Chart) chart.Chart { return *origins[c.Raw[0]] }), nil
}

func (helm4) templateData(c *chart.Chart, values map[string]any, r release) (templateData, error) {
	version, err := common.ParseKubeVersion(r.kubeVersion)
	if err != nil {
		return templateData{}, err
	}
	capabilities := &common.Capabilities{KubeVersion: *version, APIVersions: slices.Concat(common.DefaultVersionSet, r.apiVersions)}
	capabilities.HelmVersion.Version = Helm4.Version()
	capabilities.HelmVersion.KubeClientVersion = "v1.37"
	options := common.ReleaseOptions{Name: r.name, Namespace: r.namespace, Revision: 1, IsInstall: true}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(toChart4(c, func(*chart.Chart, *chart4.Chart) {}), values, options, capabilities, true)
	if err != nil {
		return templateData{}, err
	}
	return templateData{top, top["Values"].(common.Values)}, nil
}

func (helm4) render(c *chart.Chart, data templateData, lookups engine.ClientProvider) (map[string]string, error) {
	converted := toChart4(c, func(from *chart.Chart, to *chart4.Chart) {
		to.Templates, to.Files = mapSlice(from.Templates, toFile4), mapSlice(from.Files, toFile4)
	})
	rendered, err := engine4.RenderWithClientProvider(converted, data.top, lookups)
	if err != nil {
		return nil, errors.New(inOneLine(err.Error()))
	}
	return rendered, nil
}

var traceLocation = regexp.MustCompile(`(?m)(?:\A|\n)([^\s:][^:\n]*:\d+(?::\d+)?)\n  `)

// inOneLine converts Helm 4's multi-line template error to Helm 3's one-line format.
func inOneLine(message string) string {
	if at := traceLocation.FindStringIndex(message); at == nil || at[0] > 0 {
		return message
	}
	return strings.TrimSpace(strings.ReplaceAll(traceLocation.ReplaceAllString(message, " template: $1: "), ">:\n    ", ">: "))
}

// split matches Helm's SplitManifests without using a regular expression. Unlike Helm 3, it doesn't trim the end of a document.
func (helm4) split(file string) (documents []string) {
	rest := strings.TrimPrefix(strings.TrimLeftFunc(file, unicode.IsSpace), "---")
	for rest != "" {
		end, next := len(rest), len(rest)
		if at := strings.Index(rest, "\n---"); at >= 0 {
			end, next = at+1, at+len("\n---")
		}
		if document := strings.TrimLeftFunc(rest[:end], unicode.IsSpace); document != "" {
			documents = append(documents, document)
		}
		rest = rest[next:]
	}
	return documents
}

func (helm4) installOrder() []string { return releaseutil4.InstallOrder }

func toFile4(f *chart.File) *common.File   { return &common.File{Name: f.Name, Data: f.Data} }
func fromFile4(f *common.File) *chart.File { return &chart.File{Name: f.Name, Data: f.Data} }

// toChart4 converts the metadata and values of a chart and its subcharts. complete fills in any other fields that are needed.
func toChart4(c *chart.Chart, complete func(from *chart.Chart, to *chart4.Chart)) *chart4.Chart {
	m := c.Metadata
	converted := &chart4.Chart{Values: c.Values, Metadata: &chart4.Metadata{
		Name: m.Name, Home: m.Home, Sources: m.Sources, Version: m.Version, Description: m.Description, Keywords: m.Keywords,
		Icon: m.Icon, APIVersion: m.APIVersion, Condition: m.Condition, Tags: m.Tags, AppVersion: m.AppVersion,
		Deprecated: m.Deprecated, Annotations: m.Annotations, KubeVersion: m.KubeVersion, Type: m.Type,
		Maintainers:  mapSlice(m.Maintainers, func(m *chart.Maintainer) *chart4.Maintainer { return (*chart4.Maintainer)(m) }),
		Dependencies: mapSlice(m.Dependencies, func(d *chart.Dependency) *chart4.Dependency { return (*chart4.Dependency)(d) }),
	}}
	complete(c, converted)
	for _, subchart := range c.Dependencies() {
		converted.AddDependency(toChart4(subchart, complete))
	}
	return converted
}

// fromChart4 is the reverse of toChart4. rest returns a chart's fields other than its metadata, values and subcharts.
func fromChart4(c *chart4.Chart, rest func(*chart4.Chart) chart.Chart) *chart.Chart {
	converted, m := rest(c), c.Metadata
	converted.Values, converted.Metadata = c.Values, &chart.Metadata{
		Name: m.Name, Home: m.Home, Sources: m.Sources, Version: m.Version, Description: m.Description, Keywords: m.Keywords,
		Icon: m.Icon, APIVersion: m.APIVersion, Condition: m.Condition, Tags: m.Tags, AppVersion: m.AppVersion,
		Deprecated: m.Deprecated, Annotations: m.Annotations, KubeVersion: m.KubeVersion, Type: m.Type,
		Maintainers:  mapSlice(m.Maintainers, func(m *chart4.Maintainer) *chart.Maintainer { return (*chart.Maintainer)(m) }),
		Dependencies: mapSlice(m.Dependencies, func(d *chart4.Dependency) *chart.Dependency { return (*chart.Dependency)(d) }),
	}
	converted.SetDependencies(mapSlice(c.Dependencies(), func(subchart *chart4.Chart) *chart.Chart { return fromChart4(subchart, rest) })...)
	return &converted
}
