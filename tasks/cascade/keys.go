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
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// keyChecker finds the keys in layers that no chart reads. It is not safe for concurrent use.
type keyChecker struct {
	*cascade
	run task.Run

	keys      memo.Map[string, *helm.Keys]
	revisions map[*source.Tree]*revisionKeys
}

// revisionKeys is the keyChecker's state for one revision.
type revisionKeys struct {
	tree   *source.Tree
	charts []string
	layers *layerCache
	// knownKeys is read only after a cache miss. digest identifies all its inputs, and is empty while a chart's id is unknown.
	knownKeys *knownKeys
	digest    string
	// definingLayers are the layers that add to knownKeys, and definingLayersID is a digest of them.
	definingLayers   []string
	definingLayersID string
	// findings are the results so far, by file.
	findings map[string][]keyFinding
}

func (k *keyChecker) revision(tree *source.Tree) *revisionKeys {
	if k.revisions[tree] == nil {
		r := &revisionKeys{tree: tree, layers: &layerCache{tree: tree}, findings: map[string][]keyFinding{}}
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
		k.findDefiningLayers(r)
		r.digest = k.digest(r, k.deps.Charts.CachedID)
		k.revisions[tree] = r
	}
	return k.revisions[tree]
}

// findDefiningLayers finds the layers that define an entry or contain a template. Only these are part of every cache key,
// so a change to any other layer keeps the cached findings of the rest.
func (k *keyChecker) findDefiningLayers(r *revisionKeys) {
	names := k.AllLayers(r.tree)
	definesKeys := make([]bool, len(names))
	var group errgroup.Group
	group.SetLimit(k.run.Jobs())
	for i, name := range names {
		entry, _ := r.tree.Reader().Stat(name)
		// "teaches" is only a label. Changing it would discard the stored records.
		key, known := reuse.Digest("teaches", entry.ID, k.elementsKey), false
		if definesKeys[i], known = reuse.Get[bool](k.deps.Cache, reuse.Shared(key)); known {
			continue
		}
		group.Go(func() error {
			if parsed, err := r.layers.get(name); err == nil {
				definesKeys[i] = bytes.Contains(parsed.text, []byte("Values"))
				forEach(parsed.values[k.elementsKey], func(_ string, element any) { definesKeys[i] = definesKeys[i] || entryNames(mapAt(element)) != nil })
				reuse.Put(k.deps.Cache, reuse.Shared(key), definesKeys[i])
			}
			return nil
		})
	}
	_ = group.Wait() // An unreadable layer defines no keys.
	r.definingLayers = []string{k.RootValues}
	for i, name := range names {
		if definesKeys[i] {
			r.definingLayers = append(r.definingLayers, name)
		}
	}
	reader := r.tree.Reader()
	for _, name := range r.definingLayers {
		_, _ = reader.Stat(name)
	}
	r.definingLayersID = reader.Reads.Digest()
}

func (k *keyChecker) digest(r *revisionKeys, chartID func(*source.Tree, string) (string, bool)) string {
	var ids []string
	for _, dir := range r.charts {
		id, known := chartID(r.tree, dir)
		if !known {
			return ""
		}
		ids = append(ids, id)
	}
	return reuse.Digest("keys", ids, r.definingLayersID, r.tree.Pin, fmt.Sprint(k.Layout, k.stack, k.lifecycle, k.unknownKeys, k.elementsKey, k.injectsDefaults, k.deps.Declared))
}

func (k *keyChecker) readKnownKeys(ctx context.Context, r *revisionKeys) *knownKeys {
	if r.knownKeys != nil {
		return r.knownKeys
	}
	known := &knownKeys{layers: r.layers, definingLayers: r.definingLayers, charts: map[string]*helm.Keys{}, incomplete: len(r.charts) == 0 || k.deps.Declared.Unlisted}
	ids := map[string]string{}
	var mu sync.Mutex
	var reading sync.WaitGroup
	for _, dir := range r.charts {
		reading.Go(func() {
			chart, err := k.readKeys(ctx, r.tree, dir)
			mu.Lock()
			defer mu.Unlock()
			// The error is dropped, because rendering the chart will report it.
			if known.incomplete = known.incomplete || err != nil; err == nil {
				known.charts[dir], ids[dir] = chart.keys, chart.id
			}
		})
	}
	inLayers := helm.KeysInValues(known.allValues())
	reading.Wait()
	known.charts[""] = inLayers
	r.knownKeys, r.digest = known, k.digest(r, func(_ *source.Tree, dir string) (string, bool) { return ids[dir], ids[dir] != "" })
	return known
}

type chartKeys struct {
	id   string
	keys *helm.Keys
}

func (k *keyChecker) readKeys(ctx context.Context, tree *source.Tree, dir string) (read chartKeys, err error) {
	err = k.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		read, err = worker.RunCancelable(ctx, func() (chartKeys, error) {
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

// cachedCheck returns the findings of check for a file. They are cached by the file's content and the known keys.
func (k *keyChecker) cachedCheck(ctx context.Context, r *revisionKeys, file, fileID string, check func(*layerChecker)) []keyFinding {
	found, known := r.findings[file]
	if !known && r.digest != "" {
		found, known = reuse.Get[[]keyFinding](k.deps.Cache, reuse.Shared(r.digest+fileID+file))
	}
	if !known {
		checker := &layerChecker{knownKeys: k.readKnownKeys(ctx, r), settings: &k.settings, hasDeclared: k.deps.Declared.Any}
		check(checker)
		if found = checker.findings; r.digest != "" && !checker.skipped {
			reuse.Put(k.deps.Cache, reuse.Shared(r.digest+fileID+file), found)
		}
	}
	r.findings[file] = found
	return found
}

// checkLayer checks one layer. A syntax error is only a warning here, because rendering reports it for the Applications that use the layer.
func (k *keyChecker) checkLayer(ctx context.Context, tree *source.Tree, name string) []keyFinding {
	if found, known := k.revision(tree).findings[name]; known {
		return found
	}
	entry, err := tree.Reader().Stat(name)
	if err != nil {
		return nil
	}
	return k.cachedCheck(ctx, k.revision(tree), name, entry.ID, func(l *layerChecker) {
		l.path, l.revision = name, tree.Pin
		if l.parsedLayer, err = l.layers.get(name); err != nil {
			syntaxErr := finding.From(err, yamlfile.RuleSyntax)
			// Such a layer has no mistake to point out, and rendering fails wherever it is used.
			if l.skipped = syntaxErr.Rule == source.RuleLFS; l.skipped || syntaxErr.Rule == source.RuleEncrypted {
				return
			}
			syntaxErr.Severity = finding.Warning
			l.findings = []keyFinding{{Finding: syntaxErr, Charts: []string{}}}
			return
		}
		for _, dropped := range l.dropped {
			dropped.Revision, dropped.Severity = tree.Pin, finding.Severity(k.unknownKeys)
			l.findings = append(l.findings, keyFinding{Finding: dropped})
		}
		l.checkTopLevel()
	})
}

const ruleLost = "values-lost"

// checkInstall checks the install map of a fleet file.
func (k *keyChecker) checkInstall(ctx context.Context, c *fleet.Cluster) []keyFinding {
	return k.cachedCheck(ctx, k.revision(c.Tree), c.Path, c.ID, func(l *layerChecker) {
		var install any
		_ = json.Unmarshal(c.Install, &install) // It was encoded from the fleet file.
		l.path, l.parsedLayer = c.Path, &parsedLayer{rootNode: func() yamlfile.Node { return c.RootNode }, secretKeys: func() secret.Keys { return nil }}
		l.checkLeniently(l.roots().at("install"), []string{"install"}, install)
	})
}

func (k *keyChecker) isOn() bool { return k.deps.Checking && k.unknownKeys != "ignore" }

// checkApp returns the findings about an Application's layers.
func (k *keyChecker) checkApp(ctx context.Context, c *fleet.Cluster, app *application.Application) (findings []finding.Finding) {
	if !k.isOn() {
		return nil
	}
	var all []keyFinding
	// The first layer is the chart's own defaults.
	chart, options := app.Chart()
	for _, layer := range options.Layers[1:] {
		all = append(all, k.checkLayer(ctx, c.Tree, layer.Path)...)
	}
	if app.Lifecycle && c.Install != nil {
		all = append(all, k.checkInstall(ctx, c)...)
	}
	for _, f := range all {
		// Rendering reports a key that the chart's schema rejects.
		if f.appliesTo(chart) && (!f.RefusedBySchema || options.SkipSchemaValidation) {
			findings = append(findings, f.Finding)
		}
	}
	return findings
}

// checkUnusedLayers returns the findings about the layers that no Application uses.
func (k *keyChecker) checkUnusedLayers(ctx context.Context, tree *source.Tree, used map[string]bool) (findings []finding.Finding) {
	if !k.isOn() || !k.deps.Filter.IsZero() {
		return nil
	}
	for _, name := range append(k.AllLayers(tree), k.RootValues) {
		if used[name] {
			continue
		}
		for _, f := range k.checkLayer(ctx, tree, name) {
			findings = append(findings, f.Finding)
		}
	}
	return findings
}

// keysOp loads a chart and parses its templates. It returns helm.Keys as JSON, because gob can't encode a chart's values.
func keysOp() *worker.Op[string, []byte] {
	return worker.NewOp("cascade.keys", func(_ context.Context, chart string, files worker.Files) ([]byte, error) {
		keys, err := helm.ReadKeys(&helm.Package{ID: chart, Data: files[chart]})
		if err != nil {
			return nil, err
		}
		return json.Marshal(keys)
	}).Pure()
}

func readKeysOn(ctx context.Context, runtime worker.Executor, chart *helm.Package) (keys *helm.Keys, err error) {
	encoded, err := keysOp().Call(ctx, runtime, chart.ID, worker.Files{chart.ID: chart.Data})
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &keys)
	return keys, err
}
