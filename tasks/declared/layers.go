package declared

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
)

const ruleSection = "declared-values"

// sections is the map under fleet.SectionsKey in one layer. It has a section of values for each Application.
type sections struct {
	byName map[string]any
	// findings are about keys that would never reach a chart.
	findings []finding.Finding
}

// addLayers adds the fleet's values to an Application's charts, and returns the findings about those values.
func (l *lister) addLayers(a *clusterApp, charts []chart) (findings []finding.Finding) {
	if len(charts) == 0 || a.cluster.HasNoFleet() {
		return nil
	}
	e := a.cluster.Evaluate(a.name, false)
	layers, injectedValues := e.Layers(), e.InjectedValues()
	section, findings, err := l.sectionValues(a, layers)
	if err := cmp.Or(e.Err, err); err != nil {
		a.errs = append(slices.Clip(a.errs), finding.From(err, ruleSection))
		return nil
	}
	var injected map[string]any
	_ = json.Unmarshal(injectedValues, &injected) // InjectedValues has checked that it is an object.
	for _, chart := range charts {
		options, values := chart.source.Helm, section
		options.Provenance.Layers, options.Provenance.Section = layers, []string{fleet.SectionsKey, a.name}
		if chart.wholeLayers && (chart.wholeLayersSet || chart.source.RepoURL == "" && !l.hasClosedSchema(a.cluster.Tree, chart.source.Path)) {
			options.Layers, values = append(options.Layers, layers...), helm.Merge(section, injected)
			options.Provenance.Injected = injected
		}
		if len(values) > 0 {
			options.ValuesObject, _ = json.Marshal(values) // They were decoded from JSON.
		}
	}
	return append(findings, l.clusters.MissingLayers(a.cluster)...)
}

// sectionValues merges an Application's sections from all layers.
func (l *lister) sectionValues(a *clusterApp, layers []application.Layer) (values map[string]any, findings []finding.Finding, err error) {
	for _, layer := range layers {
		parsed, err := l.readSections(a.cluster.Tree, layer.Path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		section, isMap := parsed.byName[a.name].(map[string]any)
		if !isMap && parsed.byName[a.name] != nil {
			return nil, nil, finding.Errorf(ruleSection, "%s.%s is %s, not a map of values", fleet.SectionsKey, a.name, yamlfile.Describe(parsed.byName[a.name])).At(layer.Path, 0)
		}
		if values = helm.Merge(values, section); !l.deps.Checking {
			continue
		}
		for _, f := range parsed.findings {
			f.Revision = a.cluster.Tree.Pin
			findings = append(findings, f)
		}
	}
	return values, findings, nil
}

func (l *lister) readSections(tree *source.Tree, name string) (*sections, error) {
	entry, err := tree.Reader().Stat(name)
	if err != nil {
		return nil, err
	}
	return l.sections.Get(entry, func() (*sections, error) {
		content, err := tree.Reader().ReadFile(name)
		if err != nil {
			return nil, err
		}
		// The render task decrypts the values that end up in an Application's section.
		content.Data = sops.WithoutMetadata(name, content.Data)
		values, err := yamlfile.Map(name, content.Data)
		if err != nil {
			return nil, err
		}
		parsed := &sections{}
		if parsed.byName, _ = values[fleet.SectionsKey].(map[string]any); l.deps.Checking {
			parsed.findings = slices.Concat(yamlfile.CheckDropped("values-lost", name, content.Data), checkSectionsType(content, values[fleet.SectionsKey]), l.checkSectionNames(content, parsed.byName), l.checkUnusedKeys(content, values))
		}
		return parsed, nil
	})
}

// checkSectionsType only warns if fleet.SectionsKey is not a map, because a chart that reads whole layers may use that key.
func checkSectionsType(layer source.Content, sections any) []finding.Finding {
	if _, isMap := sections.(map[string]any); isMap || sections == nil {
		return nil
	}
	return []finding.Finding{finding.Warningf(ruleSection, "%s is %s, so it gives no declared Application its values", fleet.SectionsKey, yamlfile.Describe(sections)).
		At(layer.Path, yamlfile.RootNode(layer.Data).At(fleet.SectionsKey).Line()).Fix("Make it a map from each Application's name to its values.")}
}

// checkSectionNames finds the sections that name no Application. A likely typo is an error, because the Application
// would silently keep its defaults.
func (l *lister) checkSectionNames(layer source.Content, byName map[string]any) (findings []finding.Finding) {
	var names []string
	for _, d := range l.applications {
		names = append(names, d.name)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if slices.Contains(names, name) {
			continue
		}
		hint := suggest.Hint(name, names)
		f := finding.Warningf(ruleSection, "%s.%s names no declared Application.%s", fleet.SectionsKey, name, hint)
		if hint != "" {
			f.Severity = finding.Error
		}
		findings = append(findings, f.At(layer.Path, yamlfile.RootNode(layer.Data).At(fleet.SectionsKey, name).Line()).Fix("Correct the key, or remove it."))
	}
	return findings
}

// checkUnusedKeys finds the keys outside the sections, if no chart reads whole layers.
func (l *lister) checkUnusedKeys(layer source.Content, values map[string]any) (findings []finding.Finding) {
	if use := l.Use; l.hasStack || use.Unlisted || len(use.Charts) > 0 {
		return nil
	}
	rootNode := yamlfile.RootNode(layer.Data)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if at := rootNode.At(key); key != fleet.SectionsKey && !at.HasAnchor() {
			findings = append(findings, finding.Warningf(ruleSection, "no chart is given %s", key).At(layer.Path, at.Line()).
				Fix("Move it under %s.NAME, or set whole_layers for the chart.", fleet.SectionsKey))
		}
	}
	return findings
}

// hasClosedSchema reports whether a chart's schema rejects unknown keys, and so would reject other charts' keys in a layer.
func (l *lister) hasClosedSchema(tree *source.Tree, dir string) bool {
	content, err := tree.Reader().ReadFile(path.Join(dir, "values.schema.json"))
	if err != nil {
		return false
	}
	closed, _ := l.closedSchemas.Get(content.ID, func() (bool, error) {
		var root map[string]any
		err := json.Unmarshal(content.Data, &root)
		return rejectsUnknownKeys(root, root, 0), err
	})
	return closed
}

func rejectsUnknownKeys(root map[string]any, value any, depth int) bool {
	const maxDepth = 8
	schema, _ := value.(map[string]any)
	if schema == nil || depth > maxDepth {
		return false
	}
	if schema["additionalProperties"] == false || schema["unevaluatedProperties"] == false {
		return true
	}
	parts, _ := schema["allOf"].([]any)
	if reference, _ := schema["$ref"].(string); strings.HasPrefix(reference, "#/") {
		target := yamlfile.MapAt(root, strings.Split(reference[len("#/"):], "/")...)
		parts = append(slices.Clip(parts), target)
	}
	return slices.ContainsFunc(parts, func(part any) bool { return rejectsUnknownKeys(root, part, depth+1) })
}
