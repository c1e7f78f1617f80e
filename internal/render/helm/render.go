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

// Request is one `helm template --include-crds --skip-tests`. It names all that the result depends on.
type Request struct {
	// Chart is the ID of a Package, which also names the Engine.
	Chart string
	// Layers are values files, weakest first. Values is JSON that outranks them.
	Layers []Layer
	Values []byte
	// Parameters outrank Values, those with ForceString outrank the others, and FileParameters outrank all.
	Parameters     []Parameter
	FileParameters []FileParameter

	ReleaseName, Namespace string
	KubeVersion            string
	APIVersions            []string

	SkipCRDs, SkipSchemaValidation bool
	// WantsTests asks for a warning at each test hook that Argo CD would apply.
	WantsTests bool
	// Guard asks for Unstable, and for a warning at each lookup.
	Guard bool
	// Lookups has lookup answered from Answers, where it would otherwise find nothing.
	Lookups bool
	Answers []Answer
}

// Layer is a values file, and the id of its content among the worker's files.
type Layer struct {
	Path, ID string
}

// Result has no Objects if there is an error among its Findings.
type Result struct {
	Objects  []manifest.Object
	Findings []finding.Finding
	// Inline are the Findings about the Request's Values, which only the caller can trace to a file.
	Inline   []InlineFault
	Unstable []Unstable
	// Varies is whether another render may give other objects.
	Varies bool

	// Unanswered are the lookups that the Request has no Answers to. If there are any, the Result has nothing else.
	Unanswered []Query
	// LookedUp is whether it rests on Answers, and so must not be kept.
	LookedUp bool
	// Leaks are the Objects, Secrets aside, that hold the data of a Secret that was looked up.
	Leaks []finding.Finding
}

// InlineFault is a key of a Request's Values that the chart's schema refuses.
type InlineFault struct {
	Key []string
	// Reported is among the Result's Findings. Traced is what to report in its place, once given a file and line.
	Reported, Traced finding.Finding
}

// Renderer renders charts. It parses each chart, layer, schema and document once, and is safe for concurrent use.
type Renderer struct {
	charts    memo.Map[string, *loaded]
	layers    memo.Map[layerKey, *layer]
	schemas   schemaCache
	documents map[Engine]*documentCache
	functions func() map[string]any
	spareKeys memo.Map[string, []reflect.Value]
}

// NewRenderer returns a Renderer with empty caches.
func NewRenderer() *Renderer {
	r := &Renderer{documents: map[Engine]*documentCache{Helm3: newDocumentCache(Helm3), Helm4: newDocumentCache(Helm4)}, functions: sync.OnceValue(sprig.GenericFuncMap)}
	r.layers.Budget = 16 << 20
	return r
}

// job is one Request in progress.
type job struct {
	Request
	chart       *loaded
	layers      []*layer
	assignments []assignment
	// cluster is nil without Lookups.
	cluster *cluster
	inline  []InlineFault
}

// Render answers a Request. What is wrong with the chart or its values is in the Result.
func (r *Renderer) Render(_ context.Context, request Request, files worker.Files) (Result, error) {
	j, findings := r.prepare(request, files)
	if len(findings) > 0 {
		return Result{Findings: findings}, nil
	}
	c, s, err := j.resolve()
	if err != nil {
		return Result{Findings: []finding.Finding{finding.From(err, ruleTemplate)}}, nil
	}
	if !request.SkipSchemaValidation {
		if findings := j.checkSchemas(c, s.values, nil); len(findings) > 0 {
			return Result{Findings: findings, Inline: j.inline}, nil
		}
	}
	if request.Lookups {
		j.cluster = &cluster{answers: request.Answers, secrets: map[string]bool{}}
	}
	return j.cluster.finish(r.renderGuarded(j, c, s), j.chart.root), nil
}

// execute renders once.
func (r *Renderer) execute(j *job, c *chart.Chart, s scope, lookups engine.ClientProvider) Result {
	places := j.chart.places(c)
	rendered, err := j.chart.engine.dialect().render(c, s, lookups)
	if err != nil {
		return Result{Findings: []finding.Finding{j.withoutValues(places.explain(err))}}
	}
	return r.documents[j.chart.engine].collect(c, rendered, places, j.Request)
}

type layerKey struct {
	Layer
	engine Engine
}

func (r *Renderer) prepare(request Request, files worker.Files) (j *job, findings []finding.Finding) {
	j = &job{Request: request}
	var err error
	e := Helm3
	if j.chart, err = r.charts.Get(request.Chart, func() (*loaded, error) { return load(files[request.Chart], &r.schemas) }); err != nil {
		findings = append(findings, finding.From(err, ruleChart))
	} else {
		e = j.chart.engine
	}
	add := func(l Layer, text []byte) {
		parsed, err := r.layers.GetSized(layerKey{l, e}, len(text)+entryCost, func() (*layer, error) { return parseLayer(e, l.Path, text) })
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
		j.layers = append(j.layers, assignedLayer(j.assignments))
	}
	return j, findings
}

// resolve takes the steps of Helm's install action that come before the engine.
// It returns a private copy of the chart less its disabled subcharts, and what its templates see.
func (j *job) resolve() (*chart.Chart, scope, error) {
	if err := chartutil.ValidateReleaseName(j.ReleaseName); err != nil {
		return nil, scope{}, finding.Errorf("release-name", "Helm refuses the release name: it may have at most 53 characters, all lower-case letters, digits, - or .").
			Fix("Shorten or rename the element or the cluster.")
	}
	kubeVersion, err := j.kubeVersion()
	if err != nil {
		return nil, scope{}, err
	}
	given, err := j.given()
	if err != nil {
		return nil, scope{}, err
	}
	c, err := j.chart.enabled(given)
	if err != nil {
		return nil, scope{}, j.explainValues(err)
	}
	s, err := j.chart.engine.dialect().scope(c, given, release{j.ReleaseName, j.Namespace, kubeVersion, j.APIVersions})
	if err != nil {
		return nil, scope{}, j.explainValues(err)
	}
	return c, s, nil
}

// given is what Helm makes of its command line's values.
func (j *job) given() (map[string]any, error) {
	var merged map[string]any
	for _, l := range j.layers {
		if !l.assigned {
			merged = merge(merged, l.values)
		}
	}
	return assign(merged, j.assignments)
}

// kubeVersion returns the numbers of the cluster's version, if the chart accepts it.
func (j *job) kubeVersion() (string, error) {
	version, err := chartutil.ParseKubeVersion(j.KubeVersion)
	if err != nil {
		return "", fmt.Errorf("invalid Kubernetes version: %w", err)
	}
	root := j.chart.root
	if wanted := root.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		line := yamlfile.Outline(rawFile(root, "Chart.yaml")).At("kubeVersion").Line()
		return "", finding.Errorf("kube-version", "the chart needs Kubernetes %s, and the cluster has %s", wanted, version).
			At(path.Join(j.chart.member(root).dir, "Chart.yaml"), line).Fix("Set kube_version to the cluster's real version, or use another version of the chart.")
	}
	return version.String(), nil
}
