package helm

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"sync"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Request is one `helm template --include-crds`. It holds everything that the result depends on.
type Request struct {
	// Chart is the ID of a Package. The Package determines the Engine.
	Chart string
	// Layers are values files, lowest precedence first. Values is JSON that overrides them.
	Layers []Layer
	Values []byte
	// Parameters override Values, those with ForceString override the others, and FileParameters override everything.
	Parameters     []Parameter
	FileParameters []FileParameter

	ReleaseName, Namespace string
	KubeVersion            string
	APIVersions            []string
	OtherAPIs              OtherAPIs

	SkipCRDs, SkipSchemaValidation bool
	// WantsTests is true to keep the tests that Argo CD applies for another hook. If it is false, as with --skip-tests, no test is kept.
	WantsTests bool
	// SkipHooks is --no-hooks. SkipDependencyBuild is true to fail, as `helm template` alone does, if charts/ lacks a dependency.
	SkipHooks, SkipDependencyBuild bool
	// Print is true to fill in Result.Printed.
	Print bool
	// FindUnstable is true to fill in Result.Unstable, and to get a warning for each lookup.
	FindUnstable bool
	// Lookups is true if lookup calls are answered from Answers. Otherwise they find nothing.
	Lookups bool
	Answers []Answer
	// Encryption is nil unless some values come from an encrypted file.
	Encryption *Encryption `json:",omitempty"`
}

// Layer is a values file. ID identifies its content among the worker's files.
type Layer struct {
	Path, ID string
}

// Result is the outcome of a render. It has no Objects if any of its Findings is an error.
type Result struct {
	Objects  []manifest.Object
	Findings []finding.Finding
	// Printed is the output of `helm template`. With WantsTests, it also has the tests that Objects leaves out.
	Printed []Printed
	// InlineErrors lists the Findings about Request.Values, which only the caller can trace to a file.
	InlineErrors []InlineError
	Unstable     []Unstable
	// APIs is set even if the render failed.
	APIs APIDependence
	// Varies is true if another render may produce different objects.
	Varies bool
	// Inconclusive is true if placeholders for encrypted values may have caused the errors.
	Inconclusive bool
	// Values is nil for a chart that can render nothing, whatever its values are.
	Values *ValuesDigests

	// Unanswered lists the lookups that the Request has no Answers for. If there are any, all other fields are empty.
	Unanswered []Query
	// LookedUp is true if the result depends on Answers, and so must not be cached.
	LookedUp bool
	// Leaks has a finding for each object, other than a Secret, that contains data from a Secret that was looked up.
	Leaks []finding.Finding
}

// InlineError is a key in Request.Values that the chart's schema rejects.
type InlineError struct {
	Key []string
	// Reported is the entry in Result.Findings. A caller that finds the key's file and line replaces it with Traced.
	Reported, Traced finding.Finding
}

// Renderer renders charts. It parses each chart, layer, schema and document once, and is safe for concurrent use.
type Renderer struct {
	charts    memo.Map[string, *loadedChart]
	layers    memo.Map[layerKey, *layer]
	schemas   schemaCache
	documents map[Engine]*documentCache
	functions func() map[string]any
	// cachedKeys holds results of the slow functions that generate keys and hashes. They are only compared, never published.
	cachedKeys memo.Map[string, []reflect.Value]
	tplInputs  memo.Map[tplInput, string]
}

// NewRenderer returns a Renderer with empty caches.
func NewRenderer() *Renderer {
	r := &Renderer{documents: map[Engine]*documentCache{Helm3: newDocumentCache(Helm3), Helm4: newDocumentCache(Helm4)}, functions: sync.OnceValue(sprig.GenericFuncMap)}
	r.layers.Budget, r.tplInputs.Budget = 16<<20, 16<<20
	return r
}

// job is one Request in progress.
type job struct {
	Request
	chart       *loadedChart
	layers      []*layer
	assignments []assignment
	// cluster is nil without Lookups.
	cluster      *cluster
	inlineErrors []InlineError
}

// Render renders a chart. Problems with the chart or its values are findings in the Result, not errors.
func (r *Renderer) Render(_ context.Context, request Request, files worker.Files) (result Result, _ error) {
	j, findings := r.prepare(request, files)
	defer func() { result = j.finishEncrypted(result) }()
	if len(findings) > 0 {
		return Result{Findings: findings}, nil
	}
	c, data, err := j.resolve()
	if err != nil {
		return Result{Findings: []finding.Finding{finding.From(err, ruleTemplate)}}, nil
	}
	if err := checkUnread(j.chart.unread, data.values); err != nil {
		return Result{Findings: []finding.Finding{finding.From(err, ruleChart)}}, nil
	}
	if !request.SkipSchemaValidation {
		if findings := j.checkSchemas(c, data.values, nil); len(findings) > 0 {
			return Result{Findings: findings, InlineErrors: j.inlineErrors}, nil
		}
	}
	if request.Lookups {
		j.cluster = &cluster{answers: request.Answers, secrets: map[string]bool{}}
	}
	result = r.renderAndProbe(j, c, data)
	result.Values = j.valuesDigests()
	return j.cluster.finish(result, j.chart.root), nil
}

// execute renders once.
func (r *Renderer) execute(j *job, c *chart.Chart, data templateData, lookups engine.ClientProvider) Result {
	dirs := j.chart.chartDirs(c)
	rendered, err := j.chart.engine.dialect().render(c, data, lookups)
	if err != nil {
		return Result{Findings: []finding.Finding{j.redactValues(dirs.templateFinding(err), c, data.values)}}
	}
	return r.documents[j.chart.engine].collect(c, rendered, dirs, j.Request)
}

type layerKey struct {
	Layer
	engine Engine
}

func (r *Renderer) prepare(request Request, files worker.Files) (j *job, findings []finding.Finding) {
	j = &job{Request: request}
	var err error
	e := Helm3
	if j.chart, err = r.charts.Get(request.Chart, func() (*loadedChart, error) { return load(files[request.Chart], &r.schemas) }); err != nil {
		findings = append(findings, finding.From(err, ruleChart))
	} else {
		e = j.chart.engine
		if request.SkipDependencyBuild {
			findings = append(findings, j.chart.missingDependencies...)
		}
	}
	add := func(l Layer, text []byte) {
		parsed, err := r.layers.GetSized(layerKey{l, e}, len(text)+entryOverhead, func() (*layer, error) { return parseLayer(e, l.Path, text) })
		if err != nil {
			findings = append(findings, finding.From(err, yamlfile.RuleSyntax))
		}
		j.layers = append(j.layers, parsed)
	}
	for _, l := range request.Layers {
		add(l, files[l.ID])
	}
	// Argo CD hands inline values to Helm as one more file, so their numbers become floats too.
	add(Layer{ID: string(request.Values)}, request.Values)
	if j.assignments = assignments(request, files); len(j.assignments) > 0 {
		j.layers = append(j.layers, parameterLayer(j.assignments))
	}
	return j, findings
}

// resolve performs the steps of Helm's install action that come before the templates run. It returns a private copy of the chart without
// its disabled subcharts, and the data for its templates.
func (j *job) resolve() (*chart.Chart, templateData, error) {
	if err := chartutil.ValidateReleaseName(j.ReleaseName); err != nil {
		return nil, templateData{}, finding.Errorf("release-name", "the release name is invalid: it may have at most 53 characters, all lower-case letters, digits, - or .").
			Fix("Shorten or rename the element or the cluster.")
	}
	kubeVersion, err := j.kubeVersion()
	if err != nil {
		return nil, templateData{}, err
	}
	userValues, err := j.userValues()
	if err != nil {
		return nil, templateData{}, err
	}
	c, err := j.chart.applyDependencies(userValues)
	if err != nil {
		return nil, templateData{}, j.valuesFinding(err)
	}
	data, err := j.chart.engine.dialect().templateData(c, userValues, release{j.ReleaseName, j.Namespace, kubeVersion, j.APIVersions})
	if err != nil {
		return nil, templateData{}, j.valuesFinding(err)
	}
	return c, data, nil
}

// userValues merges the values files and parameters, as Helm does with its command-line flags.
func (j *job) userValues() (map[string]any, error) {
	var merged map[string]any
	for _, l := range j.layers {
		if !l.isParameters {
			merged = Merge(merged, l.values)
		}
	}
	return assign(merged, j.assignments)
}

// kubeVersion returns the cluster's version without a vendor suffix, or an error if the chart doesn't support it.
func (j *job) kubeVersion() (string, error) {
	version, err := chartutil.ParseKubeVersion(j.KubeVersion)
	if err != nil {
		return "", fmt.Errorf("invalid Kubernetes version: %w", err)
	}
	root := j.chart.root
	if wanted := root.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		line := yamlfile.RootNode(rawFile(root, "Chart.yaml")).At("kubeVersion").Line()
		return "", finding.Errorf("kube-version", "the chart needs Kubernetes %s, and the cluster has %s", wanted, version).
			At(path.Join(j.chart.chartInfo(root).dir, "Chart.yaml"), line).Fix("Set kube_version to the cluster's real version, or use another version of the chart.")
	}
	return version.String(), nil
}
