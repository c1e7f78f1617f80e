package kustomize

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// This file does what the library's HelmChartInflationGenerator does, without the helm program.

const chartGenerator = "HelmChartInflationGenerator"

// errChartFailed means that the walk's result has a chart's errors.
var errChartFailed = errors.New("a chart failed")

// chartConfig is the generator's configuration.
type chartConfig struct {
	types.HelmGlobals
	types.HelmChart
}

// chartPlace is where a chart is configured.
type chartPlace struct {
	file string
	line func() int
}

func (at chartPlace) errorf(format string, args ...any) finding.Finding {
	return finding.Errorf(ruleFailed, format, args...).At(at.file, at.line())
}

// chart is a chart that is ready to render.
type chart struct {
	chartPlace
	request helm.Request
	files   worker.Files
	// inheritsNamespace is true for an entry of helmCharts. Without a namespace of its own, it takes that of the nearest kustomization.
	inheritsNamespace bool
	isRendered        bool
	// results has the output for each namespace, unless it is random.
	results map[string]helm.Result
}

func (w *walk) prepareChart(k *kustomization, text []byte, at chartPlace) (*chart, error) {
	if !w.EnableHelm {
		return nil, at.errorf("helmCharts needs the build option --enable-helm, as does a %s", chartGenerator).
			Fix("Set the variable kustomize_build_options to the value of kustomize.buildOptions in argocd-cm.")
	}
	var config chartConfig
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, at.errorf("the chart's configuration can't be read: %s", yamlfile.WithoutValues(err.Error())).Fix("Correct the field.")
	}
	if config.Name == "" {
		return nil, at.errorf("a chart needs a name").Fix("Set name to the chart's name. A generator's metadata.name doesn't count.")
	}
	if !slices.Contains([]string{"", "override", "merge", "replace"}, config.ValuesMerge) {
		return nil, at.errorf("valuesMerge is %q, but must be override, merge or replace", config.ValuesMerge).Fix("Correct valuesMerge.")
	}
	releaseName, err := releaseName(config.HelmChart)
	if err != nil {
		return nil, at.errorf("%v", err).Fix("Set only releaseName.")
	}
	c := &chart{chartPlace: at, files: worker.Files{}, results: map[string]helm.Result{}, request: helm.Request{
		ReleaseName: releaseName, Namespace: config.Namespace, KubeVersion: cmp.Or(config.KubeVersion, w.Edits.KubeVersion),
		SkipCRDs: !config.IncludeCRDs, SkipHooks: config.SkipHooks, WantsTests: !config.SkipTests,
		SkipDependencyBuild: true, Print: true, FindUnstable: w.FindUnstable,
	}}
	// The chart's own settings override the Application's.
	if config.ApiVersions == nil {
		c.request.APIVersions, c.request.OtherAPIs = w.Edits.APIVersions, w.OtherAPIs
	}
	// Helm splits each --api-versions at commas.
	for _, versions := range config.ApiVersions {
		c.request.APIVersions = append(c.request.APIVersions, strings.Split(versions, ",")...)
	}
	return c, chartReader{w, k, c, config}.read()
}

// releaseName returns the name that `helm template` gives the release.
func releaseName(c types.HelmChart) (string, error) {
	if c.NameTemplate == "" {
		return cmp.Or(c.ReleaseName, "release-name"), nil
	}
	if c.ReleaseName != "" {
		return "", errors.New("a chart can't have both releaseName and nameTemplate")
	}
	// Helm also has the functions that read the clock, the environment or random numbers. They would rename every object in each run.
	var name strings.Builder
	parsed, err := template.New("nameTemplate").Funcs(sprig.HermeticTxtFuncMap()).Parse(c.NameTemplate)
	if err == nil {
		err = parsed.Execute(&name, nil)
	}
	return name.String(), err
}

// chartReader finds a chart and its values files, whose paths are relative to the kustomization k.
type chartReader struct {
	*walk
	k      *kustomization
	chart  *chart
	config chartConfig
}

type valuesLayer struct {
	path string
	text []byte
}

func (r chartReader) read() error {
	first, err := r.findChart()
	if err == nil && len(r.config.ValuesInline) > 0 {
		first, err = r.mergeInline(first)
	}
	layers, failures := []valuesLayer{first}, []error{err}
	for _, name := range r.config.AdditionalValuesFiles {
		if isURL(name) {
			return r.chart.errorf("additionalValuesFiles can't have a URL").Fix("Commit the file, or make it the valuesFile.")
		}
		more, err := r.readValues(name)
		layers, failures = append(layers, more), append(failures, err)
	}
	for _, l := range layers {
		r.chart.request.Layers = append(r.chart.request.Layers, helm.Layer{Path: l.path, ID: r.chart.files.Add(l.text)})
	}
	return errors.Join(failures...)
}

// findChart looks in chartHome first, then in the chart repository. It returns the values file, which is the chart's own by default.
func (r chartReader) findChart() (valuesLayer, error) {
	c := r.config
	folder := cmp.Or(c.ChartHome, types.HelmDefaultHome)
	if c.Version != "" && c.Repo != "" {
		folder = path.Join(folder, c.Name+"-"+c.Version)
	}
	folder = path.Join(folder, c.Name)
	valuesFile := cmp.Or(c.ValuesFile, path.Join(folder, "values.yaml"))
	request, err := r.chartRequest(folder)
	if err != nil {
		return valuesLayer{}, err
	}
	// Kustomize reads the values file after it has pulled the chart, so that may be one of the chart's.
	inChart, isInChart := strings.CutPrefix(path.Clean(valuesFile), folder+"/")
	if isInChart && request.Kind == filerequest.RemoteChart {
		request.Values = inChart
	}
	response, known := r.files.round.Lookup(request)
	r.chart.request.Chart, r.chart.files[response.ID] = response.ID, r.files.round.Files[response.ID]
	switch {
	case !known:
		return valuesLayer{}, errNotFetched
	case len(c.ValuesInline) > 0 && c.ValuesMerge == "replace":
		return valuesLayer{}, nil
	case request.Values == "":
		return r.readValues(valuesFile)
	case response.Values == "":
		return valuesLayer{}, r.chart.errorf("the chart %s has no %s", c.Name, inChart).Fix("Set valuesFile to a file that exists.")
	case !fs.ValidPath(path.Clean(valuesFile)) && !r.loadsAnywhere(r.k):
		return valuesLayer{}, outsideFolder(r.k, valuesFile).At(r.chart.file, r.chart.line())
	}
	return valuesLayer{text: r.files.round.Files[response.Values]}, nil
}

func (r chartReader) chartRequest(folder string) (filerequest.Request, error) {
	c := r.config
	if dir, err := r.k.resolve(nil, folder); err == nil {
		if response, err := r.files.stat(dir); response.IsDir || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return dir.fileRequest(filerequest.Chart), err
		}
		folder = dir.String()
	}
	if c.Repo == "" {
		return filerequest.Request{}, r.chart.errorf("there is no chart in %s, and no repo to get it from", folder).Fix("Commit the chart to that folder, or set repo.")
	}
	request := filerequest.Request{Kind: filerequest.RemoteChart, URL: c.Repo, Path: c.Name, Revision: cmp.Or(c.Version, "*")}
	if c.Devel && c.Version == "" {
		request.Revision = ">0.0.0-0"
	}
	return request, nil
}

func (r chartReader) readValues(name string) (valuesLayer, error) {
	if isURL(name) {
		if err := r.download(r.k, &name); err != nil {
			return valuesLayer{}, err
		}
	}
	file, err := r.k.resolve(nil, name)
	if err != nil {
		return valuesLayer{}, finding.From(err, ruleFailed).At(r.chart.file, r.chart.line())
	}
	text, err := r.files.read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return valuesLayer{}, r.chart.errorf("%s doesn't exist", file).Fix("Correct the path, or commit the file. Without valuesFile, Kustomize needs the chart's values.yaml.")
	}
	if r.isRestricted(r.k, file) {
		return valuesLayer{}, outsideFolder(r.k, file.String()).At(r.chart.file, r.chart.line())
	}
	label := r.labelOf(file.String())
	return valuesLayer{label, text}, cmp.Or(err, yamlfile.CheckReadable(label, text))
}

// mergeInline takes the same steps as the library, because each can change the type of a value.
func (r chartReader) mergeInline(file valuesLayer) (valuesLayer, error) {
	values := r.config.ValuesInline
	if r.config.ValuesMerge != "replace" {
		label := cmp.Or(file.path, r.chart.file)
		if err := yamlfile.CheckLimits(label, file.text); err != nil {
			return valuesLayer{}, err
		}
		fromFile, err := kyaml.Parse(string(file.text))
		if errors.Is(err, io.EOF) {
			return valuesLayer{}, r.chart.errorf("Kustomize can't merge valuesInline with a values file that is empty").Fix("Write {} in the file, or set valuesMerge to replace.")
		} else if err != nil {
			return valuesLayer{}, yamlfile.SyntaxError(label, err)
		}
		if values, err = mergeValues(fromFile, values, r.config.ValuesMerge == "merge"); err != nil {
			return valuesLayer{}, r.chart.errorf("valuesInline can't be merged: %s", r.reword(err.Error())).Fix("Correct valuesInline or the values file.")
		}
	}
	text, err := yaml.Marshal(values)
	if err != nil {
		return valuesLayer{}, r.chart.errorf("valuesInline can't be merged: %s", r.reword(err.Error())).Fix("Correct valuesInline or the values file.")
	}
	return valuesLayer{text: text}, nil
}

func mergeValues(file *kyaml.RNode, inline map[string]any, fileWins bool) (map[string]any, error) {
	winner, err := kyaml.FromMap(inline)
	if err != nil {
		return nil, err
	}
	loser := file
	if fileWins {
		winner, loser = loser, winner
	}
	merged, err := merge2.Merge(winner, loser.Copy(), kyaml.MergeOptions{})
	if err != nil {
		return nil, err
	}
	return merged.Map()
}

// renderChart renders the chart of an entry of k. It returns the entry of a file that has the output, and the objects in that.
func (w *walk) renderChart(ctx context.Context, k *kustomization, e *entry, namespace string) (*entry, []input, error) {
	c, request := e.chart, e.chart.request
	if !c.inheritsNamespace {
		namespace = ""
	}
	request.Namespace, c.isRendered = cmp.Or(request.Namespace, namespace, "default"), true
	result, isKnown := c.results[request.Namespace]
	if !isKnown {
		var err error
		if result, err = w.charts.Render(ctx, request, c.files); err != nil {
			return nil, nil, err
		}
		if w.addResult(c, result); !result.Varies {
			c.results[request.Namespace] = result
		}
	}
	var output strings.Builder
	var objects []input
	for _, printed := range result.Printed {
		output.WriteString(printed.Text)
		for _, d := range printed.Documents {
			randomFields := slices.DeleteFunc(slices.Clone(result.Unstable), func(u helm.Unstable) bool { return isAboutWholeObject(u) || !u.Field.In(d) })
			objects = append(objects, input{apiVersion: d.APIVersion, kind: d.Kind, name: d.Name, namespace: d.Namespace, label: printed.File, rendered: d, unstable: randomFields})
		}
	}
	return w.addFile(k, []byte(output.String()), e.label, e.origin), objects, nil
}

// isAboutWholeObject is true if an object's existence or the chart's success is random. No patch can change that.
func isAboutWholeObject(u helm.Unstable) bool { return len(u.Field.Path) == 0 }

// addResult adds what a render found, apart from its objects, to the build's result.
func (w *walk) addResult(c *chart, result helm.Result) {
	for _, f := range result.Findings {
		if f.File == "" {
			f = f.At(c.file, c.line())
		}
		w.result.Findings = append(w.result.Findings, f)
	}
	for _, u := range result.Unstable {
		if isAboutWholeObject(u) {
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	w.result.Varies, w.result.APIs = w.result.Varies || result.Varies, w.result.APIs.Join(result.APIs)
}
