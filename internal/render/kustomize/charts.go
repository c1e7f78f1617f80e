package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// chart is an entry of helmCharts. Its objects are written to the file output, which is added to the kustomization's resources.
type chart struct {
	request   helm.Request
	files     worker.Files
	skipHooks bool
	// inheritsNamespace is true if the chart gets its namespace from a kustomization that includes this one.
	inheritsNamespace bool
	output            repoPath
}

func (w *walk) requestCharts(k *kustomization) error {
	if len(k.HelmCharts) > 0 && !w.EnableHelm {
		return k.errorf([]string{"helmCharts"}, "helmCharts needs the build option --enable-helm").
			Fix("Set the variable kustomize_build_options to the value of kustomize.buildOptions in argocd-cm.")
	}
	var failures []error
	for i, entry := range k.HelmCharts {
		c, err := w.prepareChart(k, []string{"helmCharts", fmt.Sprint(i)}, entry)
		if failures = append(failures, err); err == nil {
			name := fmt.Sprintf(".chart-%d", i)
			c.output, k.Resources = k.dir().join(name), append(k.Resources, name)
			w.charts = append(w.charts, *c)
		}
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return errors.Join(failures...)
}

func (w *walk) prepareChart(k *kustomization, key []string, entry types.HelmChart) (*chart, error) {
	if entry.Name == "" || strings.Contains(entry.NameTemplate, "{{") {
		return nil, k.errorf(key, "a chart needs a name, and its nameTemplate can't be a template").Fix("Set name and releaseName.")
	}
	id, defaults, err := w.findChart(k, key, entry)
	if err != nil {
		return nil, err
	}
	c := &chart{files: worker.Files{id: w.files.round.Files[id]}, skipHooks: entry.SkipHooks, inheritsNamespace: cmp.Or(entry.Namespace, k.Namespace) == ""}
	c.request = helm.Request{
		Chart:       id,
		ReleaseName: cmp.Or(entry.NameTemplate, entry.ReleaseName, "release-name"),
		Namespace:   cmp.Or(entry.Namespace, k.namespace, "default"),
		// The entry's settings override the Application's.
		KubeVersion:  cmp.Or(entry.KubeVersion, w.Edits.KubeVersion),
		APIVersions:  entry.ApiVersions,
		SkipCRDs:     !entry.IncludeCRDs,
		FindUnstable: w.FindUnstable,
	}
	if len(entry.ApiVersions) == 0 {
		c.request.APIVersions, c.request.OtherAPIs = w.Edits.APIVersions, w.OtherAPIs
	}
	first := valuesLayer{text: defaults}
	if entry.ValuesFile != "" {
		if first, err = w.readValues(k, key, entry.ValuesFile); err != nil {
			return nil, err
		}
	}
	if len(entry.ValuesInline) > 0 {
		if first, err = mergeInline(first, entry); err != nil {
			return nil, k.errorf(key, "valuesInline can't be merged: %v", err).Fix("Correct valuesInline or the values file.")
		}
	}
	c.add(first)
	for _, name := range entry.AdditionalValuesFiles {
		more, err := w.readValues(k, key, name)
		if err != nil {
			return nil, err
		}
		c.add(more)
	}
	return c, nil
}

type valuesLayer struct {
	path string
	text []byte
}

func (c *chart) add(l valuesLayer) {
	c.request.Layers = append(c.request.Layers, helm.Layer{Path: l.path, ID: c.files.Add(l.text)})
}

// findChart looks in chartHome first, then in the chart repository. It returns the helm.Package ID and the chart's values.yaml.
func (w *walk) findChart(k *kustomization, key []string, entry types.HelmChart) (id string, defaults []byte, err error) {
	home := types.HelmDefaultHome
	if k.HelmGlobals != nil {
		home = cmp.Or(k.HelmGlobals.ChartHome, home)
	}
	if entry.Version != "" && entry.Repo != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	dir, err := k.resolve(key, path.Join(home, entry.Name))
	if err != nil {
		return "", nil, err
	}
	request := dir.fileRequest(filerequest.Chart)
	switch _, err = w.files.stat(dir); {
	case errors.Is(err, fs.ErrNotExist) && entry.Repo == "":
		return "", nil, k.errorf(key, "there is no chart in %s, and no repo to get it from", dir).Fix("Commit the chart to that folder, or set repo.")
	case errors.Is(err, fs.ErrNotExist):
		request = filerequest.Request{Kind: filerequest.RemoteChart, URL: entry.Repo, Path: entry.Name, Revision: cmp.Or(entry.Version, "*")}
		if entry.Devel && entry.Version == "" {
			request.Revision = ">0.0.0-0"
		}
	case err != nil:
		return "", nil, err
	default:
		if defaults, err = w.files.read(dir.join("values.yaml")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, err
		}
	}
	response, known := w.files.round.Lookup(request)
	if !known {
		return "", nil, errNotFetched
	}
	if request.Kind == filerequest.RemoteChart {
		defaults = w.files.round.Files[response.Values]
	}
	return response.ID, defaults, nil
}

func (w *walk) readValues(k *kustomization, key []string, name string) (valuesLayer, error) {
	if isURL(name) {
		if err := w.download(k, &name); err != nil {
			return valuesLayer{}, err
		}
	}
	file, err := k.resolve(key, name)
	if err != nil {
		return valuesLayer{}, err
	}
	if !w.LoadAnywhere && !fs.ValidPath(path.Clean(name)) {
		return valuesLayer{}, k.errorf(key, "%s is not in or below the kustomization's folder", file).
			Fix("Move it, or add --load-restrictor LoadRestrictionsNone to the variable kustomize_build_options.")
	}
	text, err := w.files.read(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = k.errorf(key, "%s doesn't exist", file).Fix("Correct the path, or commit the file.")
	}
	return valuesLayer{file.String(), text}, cmp.Or(err, yamlfile.CheckReadable(file.String(), text))
}

func mergeInline(file valuesLayer, entry types.HelmChart) (valuesLayer, error) {
	merged, err := yaml.FromMap(entry.ValuesInline)
	if err != nil {
		return valuesLayer{}, err
	}
	other, err := yaml.Parse(string(file.text))
	switch how := cmp.Or(entry.ValuesMerge, "override"); {
	case !slices.Contains([]string{"override", "merge", "replace"}, how):
		err = fmt.Errorf("valuesMerge is %q, but must be override, merge or replace", how)
	case how == "replace" || errors.Is(err, io.EOF):
		err = nil
	case err != nil:
	case how == "override":
		merged, err = merge2.Merge(merged, other, yaml.MergeOptions{})
	default:
		merged, err = merge2.Merge(other, merged, yaml.MergeOptions{})
	}
	if err != nil {
		return valuesLayer{}, err
	}
	text, err := merged.MarshalJSON()
	return valuesLayer{text: text}, err
}

// renderCharts renders the helmCharts entries that the walk found.
func (w *walk) renderCharts(ctx context.Context, renderer *helm.Renderer) error {
	for _, c := range w.charts {
		result, err := renderer.Render(ctx, c.request, c.files)
		if err != nil {
			return err
		}
		w.result.Findings, w.result.Varies = append(w.result.Findings, result.Findings...), w.result.Varies || result.Varies
		w.result.APIs = w.result.APIs.Join(result.APIs)
		tags := w.tag(result)
		var output bytes.Buffer
		for i, object := range result.Objects {
			if err := c.write(&output, object, tags[i]); err != nil {
				return err
			}
		}
		w.files.overrides[c.output] = output.Bytes()
	}
	return nil
}

// write appends an object to output, with the annotation that Kustomize puts on chart objects and with tagAnnotation.
func (c *chart) write(output *bytes.Buffer, object manifest.Object, tag string) error {
	node, err := yaml.Parse(string(object.YAML))
	if err != nil {
		return err
	}
	if _, isHook := node.GetAnnotations()["helm.sh/hook"]; isHook && c.skipHooks {
		return nil
	}
	if err := errors.Join(node.PipeE(yaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")), node.PipeE(yaml.SetAnnotation(tagAnnotation, tag))); err != nil {
		return err
	}
	text, err := node.String()
	output.WriteString("---\n" + text)
	return err
}

// tagAnnotation identifies a chart's object throughout a build, which may rename it. Patches can't remove annotations with this prefix.
const tagAnnotation = "internal.config.kubernetes.io/sluice-tag"

// chartObject is an object as its chart rendered it, with its random fields.
type chartObject struct {
	manifest.Object
	unstable []helm.Unstable
}

// tag records a chart's objects, and returns a unique tag for each.
func (w *walk) tag(chart helm.Result) (tags []string) {
	// An empty path means that the object's existence or the chart's success is random. No patch can change that.
	isAboutWholeObject := func(u helm.Unstable) bool { return len(u.Field.Path) == 0 }
	for _, u := range chart.Unstable {
		if isAboutWholeObject(u) {
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	for _, object := range chart.Objects {
		randomFields := slices.DeleteFunc(slices.Clone(chart.Unstable), func(u helm.Unstable) bool { return isAboutWholeObject(u) || !u.Field.In(object.Document) })
		tag := strconv.Itoa(len(w.chartObjects))
		tags, w.chartObjects[tag] = append(tags, tag), chartObject{object, randomFields}
	}
	return tags
}

func untag(r *resource.Resource) (tag string, _ error) {
	annotations := r.GetAnnotations()
	if tag = annotations[tagAnnotation]; tag == "" {
		return "", nil
	}
	delete(annotations, tagAnnotation)
	return tag, r.SetAnnotations(annotations)
}

// traceToChart sets the template file of an object that came from a chart, and records the random fields that survived the build.
func (w *walk) traceToChart(tag string, built manifest.Object) manifest.Object {
	before, isChart := w.chartObjects[tag]
	if !isChart {
		return built
	}
	for _, u := range before.unstable {
		if field, remains := u.Field.AfterTransform(before.Document, built.Document); remains {
			u.Field = field
			w.result.Unstable = append(w.result.Unstable, u)
		}
	}
	built.File = before.File
	return built
}
