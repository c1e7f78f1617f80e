package cascade

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// keyChecker finds the keys of layers that nothing reads. It is for one goroutine.
type keyChecker struct {
	*cascade
	run task.Run

	keys      memo.Map[string, *helm.Keys]
	revisions map[*source.Tree]*revision
}

// revision is what is known of the keys at one revision.
type revision struct {
	tree   *source.Tree
	charts []string
	layers *layerCache
	// vocabulary is read only if a verdict isn't remembered. identity names all that it is read from, or is empty.
	vocabulary *vocabulary
	identity   string
	// teaching has the layers that add to the vocabulary, and teachingID identifies them.
	teaching   []string
	teachingID string
	verdicts   map[string][]keyFinding
}

func (k *keyChecker) at(tree *source.Tree) *revision {
	if k.revisions[tree] == nil {
		r := &revision{tree: tree, layers: &layerCache{tree: tree}, verdicts: map[string][]keyFinding{}}
		elements, _ := k.elements(tree)
		for _, element := range elements {
			if element.isChart {
				r.charts = append(r.charts, element.dir)
			}
		}
		r.charts = append(r.charts, slices.DeleteFunc(slices.Clone(k.deps.Declared.Charts), func(dir string) bool { return !tree.Reader().IsDir(dir) })...)
		if tree.Reader().IsDir(k.lifecycle) {
			r.charts = append(r.charts, k.lifecycle)
		}
		k.findTeaching(r)
		r.identity = k.identify(r, k.deps.Charts.Known)
		k.revisions[tree] = r
	}
	return k.revisions[tree]
}

// findTeaching spares the verdicts on all other layers when one changes that defines no entry and holds no template.
func (k *keyChecker) findTeaching(r *revision) {
	names := k.AllLayers(r.tree)
	teaches := make([]bool, len(names))
	var group errgroup.Group
	group.SetLimit(k.run.Jobs())
	for i, name := range names {
		entry, _ := r.tree.Reader().Stat(name)
		key, known := reuse.Digest("teaches", entry.ID, k.elementsKey), false
		if teaches[i], known = reuse.Get[bool](k.deps.Cache, reuse.Shared(key)); known {
			continue
		}
		group.Go(func() error {
			if parsed, err := r.layers.get(name); err == nil {
				teaches[i] = bytes.Contains(parsed.text, []byte("Values"))
				each(parsed.values[k.elementsKey], func(_ string, element any) { teaches[i] = teaches[i] || entriesOf(under(element)) != nil })
				reuse.Put(k.deps.Cache, reuse.Shared(key), teaches[i])
			}
			return nil
		})
	}
	_ = group.Wait() // A layer that can't be read teaches nothing.
	r.teaching = []string{k.RootValues}
	for i, name := range names {
		if teaches[i] {
			r.teaching = append(r.teaching, name)
		}
	}
	reader := r.tree.Reader()
	for _, name := range r.teaching {
		_, _ = reader.Stat(name)
	}
	r.teachingID = reader.Reads.Digest()
}

func (k *keyChecker) identify(r *revision, chartID func(*source.Tree, string) (string, bool)) string {
	var ids []string
	for _, dir := range r.charts {
		id, known := chartID(r.tree, dir)
		if !known {
			return ""
		}
		ids = append(ids, id)
	}
	return reuse.Digest("keys", ids, r.teachingID, r.tree.Pin, fmt.Sprint(k.Layout, k.stack, k.lifecycle, k.unknownKeys, k.elementsKey, k.injectsDefaults, k.deps.Declared))
}

func (k *keyChecker) readVocabulary(ctx context.Context, r *revision) *vocabulary {
	if r.vocabulary != nil {
		return r.vocabulary
	}
	v := &vocabulary{layers: r.layers, teaching: r.teaching, charts: map[string]*helm.Keys{}, partial: len(r.charts) == 0 || k.deps.Declared.Unlisted}
	ids := map[string]string{}
	var mu sync.Mutex
	var reading sync.WaitGroup
	for _, dir := range r.charts {
		reading.Go(func() {
			chart, err := k.readKeys(ctx, r.tree, dir)
			mu.Lock()
			defer mu.Unlock()
			// Rendering says what is wrong with the chart.
			if v.partial = v.partial || err != nil; err == nil {
				v.charts[dir], ids[dir] = chart.keys, chart.id
			}
		})
	}
	embedded := helm.Embedded(v.allValues())
	reading.Wait()
	v.charts[""] = embedded
	r.vocabulary, r.identity = v, k.identify(r, func(_ *source.Tree, dir string) (string, bool) { return ids[dir], ids[dir] != "" })
	return v
}

type chartKeys struct {
	id   string
	keys *helm.Keys
}

func (k *keyChecker) readKeys(ctx context.Context, tree *source.Tree, dir string) (read chartKeys, err error) {
	err = k.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		read, err = worker.Detached(ctx, func() (chartKeys, error) {
			chart, err := k.deps.Charts.Pack(tree, dir, attempt.Number)
			if err != nil {
				return chartKeys{}, err
			}
			keys, err := k.keys.Get(chart.ID, func() (*helm.Keys, error) { return readKeysOn(ctx, attempt.Runtime, chart) })
			return chartKeys{chart.ID, keys}, err
		})
		return err
	})
	return read, err
}

// verdict returns what judge makes of a subject, in this run or in an earlier one with the same vocabulary.
func (k *keyChecker) verdict(ctx context.Context, r *revision, subject, id string, judge func(*review)) []keyFinding {
	found, known := r.verdicts[subject]
	if !known && r.identity != "" {
		found, known = reuse.Get[[]keyFinding](k.deps.Cache, reuse.Shared(r.identity+id+subject))
	}
	if !known {
		review := &review{vocabulary: k.readVocabulary(ctx, r), settings: &k.settings, hasDeclared: k.deps.Declared.Any}
		judge(review)
		if found = review.findings; r.identity != "" {
			reuse.Put(k.deps.Cache, reuse.Shared(r.identity+id+subject), found)
		}
	}
	r.verdicts[subject] = found
	return found
}

// ofLayer judges one layer. If it doesn't parse, that is a warning for whoever won't render it.
func (k *keyChecker) ofLayer(ctx context.Context, tree *source.Tree, name string) []keyFinding {
	if found, known := k.at(tree).verdicts[name]; known {
		return found
	}
	entry, err := tree.Reader().Stat(name)
	if err != nil {
		return nil
	}
	return k.verdict(ctx, k.at(tree), name, entry.ID, func(r *review) {
		r.path, r.revision = name, tree.Pin
		if r.parsedLayer, err = r.layers.get(name); err != nil {
			broken := finding.From(err, yamlfile.RuleSyntax)
			broken.Severity = finding.Warning
			r.findings = []keyFinding{{Finding: broken, Charts: []string{}}}
			return
		}
		for _, lost := range r.lost {
			lost.Revision, lost.Severity = tree.Pin, finding.Severity(k.unknownKeys)
			r.findings = append(r.findings, keyFinding{Finding: lost})
		}
		r.top()
	})
}

const ruleLost = "values-lost"

// ofInstall judges the install map of a fleet file.
func (k *keyChecker) ofInstall(ctx context.Context, c *fleet.Cluster) []keyFinding {
	return k.verdict(ctx, k.at(c.Tree), c.Path, c.ID, func(r *review) {
		var install any
		_ = json.Unmarshal(c.Install, &install) // It was encoded from the fleet file.
		r.path, r.parsedLayer = c.Path, &parsedLayer{outline: func() yamlfile.Node { return c.Outline }}
		r.leniently(r.roots().at("install"), []string{"install"}, install)
	})
}

func (k *keyChecker) isOn() bool { return k.deps.Checking && k.unknownKeys != "ignore" }

// of returns what is wrong with the values that an Application is given.
func (k *keyChecker) of(ctx context.Context, c *fleet.Cluster, app *application.Application) (findings []finding.Finding) {
	if !k.isOn() {
		return nil
	}
	var all []keyFinding
	// The first layer is the chart's own defaults.
	chart, options := app.Chart()
	for _, layer := range options.Layers[1:] {
		all = append(all, k.ofLayer(ctx, c.Tree, layer.Path)...)
	}
	if app.Lifecycle && c.Install != nil {
		all = append(all, k.ofInstall(ctx, c)...)
	}
	for _, f := range all {
		// Rendering will say what a schema refuses.
		if f.concerns(chart) && (!f.RefusedBySchema || options.SkipSchemaValidation) {
			findings = append(findings, f.Finding)
		}
	}
	return findings
}

// unread returns what is wrong with the layers of tree that are not among read.
func (k *keyChecker) unread(ctx context.Context, tree *source.Tree, read map[string]bool) (findings []finding.Finding) {
	if !k.isOn() || !k.deps.Filter.IsZero() {
		return nil
	}
	for _, name := range append(k.AllLayers(tree), k.RootValues) {
		if read[name] {
			continue
		}
		for _, f := range k.ofLayer(ctx, tree, name) {
			findings = append(findings, f.Finding)
		}
	}
	return findings
}
