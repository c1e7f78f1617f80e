package declared

import (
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
)

const ruleSection = "declared-values"

// sections is what one layer has under fleet.SectionsKey.
type sections struct {
	byName map[string]any
	// findings are about keys that would be lost on the way to a chart.
	findings []finding.Finding
}

// giveLayers hands the fleet's values to a member's charts, and returns what is wrong with them.
func (x *expansion) giveLayers(m *member, charts []chart) (findings []finding.Finding) {
	if len(charts) == 0 || m.cluster.IsAlone() {
		return nil
	}
	e := m.cluster.Evaluate(m.name, false)
	layers, injectedValues := e.Layers(), e.InjectedValues()
	own, findings, err := x.sectionOf(m, layers)
	for _, mistake := range []error{e.Err, err} {
		if mistake != nil {
			m.faults = append(slices.Clip(m.faults), finding.From(mistake, ruleSection))
			return nil
		}
	}
	var injected map[string]any
	_ = json.Unmarshal(injectedValues, &injected) // It has been found to be an object.
	for _, chart := range charts {
		options, values := chart.source.Helm, own
		options.Provenance.Layers, options.Provenance.Section = layers, []string{fleet.SectionsKey, m.name}
		if chart.whole && (chart.wholeIsSet || chart.source.RepoURL == "" && !x.isClosed(m.cluster.Tree, chart.source.Path)) {
			options.Layers, values = append(options.Layers, layers...), helm.Merge(own, injected)
			options.Provenance.Injected = injected
		}
		if len(values) > 0 {
			options.ValuesObject, _ = json.Marshal(values) // They were decoded from JSON.
		}
	}
	return append(findings, x.clusters.MissingLayers(m.cluster)...)
}

// sectionOf merges what the layers have for a member alone.
func (x *expansion) sectionOf(m *member, layers []application.Layer) (values map[string]any, findings []finding.Finding, err error) {
	for _, layer := range layers {
		read, err := x.readSections(m.cluster.Tree, layer.Path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		section, isMap := read.byName[m.name].(map[string]any)
		if !isMap && read.byName[m.name] != nil {
			return nil, nil, finding.Errorf(ruleSection, "%s.%s is %s, not a map of values", fleet.SectionsKey, m.name, yamlfile.Describe(read.byName[m.name])).At(layer.Path, 0)
		}
		if values = helm.Merge(values, section); !x.deps.Checking {
			continue
		}
		for _, f := range read.findings {
			f.Revision = m.cluster.Tree.Pin
			findings = append(findings, f)
		}
	}
	return values, findings, nil
}

func (x *expansion) readSections(tree *source.Tree, name string) (*sections, error) {
	entry, err := tree.Reader().Stat(name)
	if err != nil {
		return nil, err
	}
	return x.sections.Get(entry, func() (*sections, error) {
		content, err := tree.Reader().ReadFile(name)
		if err != nil {
			return nil, err
		}
		values, err := yamlfile.Map(name, content.Data)
		if err != nil {
			return nil, err
		}
		read := &sections{}
		if read.byName, _ = values[fleet.SectionsKey].(map[string]any); x.deps.Checking {
			read.findings = slices.Concat(yamlfile.Lost("values-lost", name, content.Data), misshapen(content, values[fleet.SectionsKey]), x.unclaimed(content, read.byName), x.ungiven(content, values))
		}
		return read, nil
	})
}

// misshapen only warns, because a chart that takes whole layers may have a key of that name.
func misshapen(layer source.Content, sections any) []finding.Finding {
	if _, isMap := sections.(map[string]any); isMap || sections == nil {
		return nil
	}
	return []finding.Finding{finding.Warningf(ruleSection, "%s is %s, so it gives no declared Application its values", fleet.SectionsKey, yamlfile.Describe(sections)).
		At(layer.Path, yamlfile.Outline(layer.Data).At(fleet.SectionsKey).Line()).Fix("Make it a map by the Applications' names.")}
}

// unclaimed finds the sections that name no Application. One that nearly does is a slip, which leaves that one's defaults in force.
func (x *expansion) unclaimed(layer source.Content, byName map[string]any) (findings []finding.Finding) {
	var names []string
	for _, d := range x.applications {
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
		findings = append(findings, f.At(layer.Path, yamlfile.Outline(layer.Data).At(fleet.SectionsKey, name).Line()).Fix("Correct the key, or remove it."))
	}
	return findings
}

// ungiven finds the keys outside the sections, if no chart takes whole layers.
func (x *expansion) ungiven(layer source.Content, values map[string]any) (findings []finding.Finding) {
	if reads := x.Use; x.hasStack || reads.Unlisted || len(reads.Charts) > 0 {
		return nil
	}
	outline := yamlfile.Outline(layer.Data)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if at := outline.At(key); key != fleet.SectionsKey && !at.HasAnchor() {
			findings = append(findings, finding.Warningf(ruleSection, "no chart is given %s", key).At(layer.Path, at.Line()).
				Fix("Move it under %s.NAME, or set whole_layers for the chart.", fleet.SectionsKey))
		}
	}
	return findings
}

// isClosed reports whether a chart's schema refuses the keys that it doesn't name, as those of other charts are.
func (x *expansion) isClosed(tree *source.Tree, dir string) bool {
	content, err := tree.Reader().ReadFile(path.Join(dir, "values.schema.json"))
	if err != nil {
		return false
	}
	closed, _ := x.closed.Get(content.ID, func() (bool, error) {
		var root map[string]any
		err := json.Unmarshal(content.Data, &root)
		return refusesOthers(root, root, 0), err
	})
	return closed
}

func refusesOthers(root map[string]any, value any, depth int) bool {
	const deepest = 8
	schema, _ := value.(map[string]any)
	if schema == nil || depth > deepest {
		return false
	}
	if schema["additionalProperties"] == false || schema["unevaluatedProperties"] == false {
		return true
	}
	parts, _ := schema["allOf"].([]any)
	if reference, _ := schema["$ref"].(string); strings.HasPrefix(reference, "#/") {
		var target any = root
		for step := range strings.SplitSeq(reference[len("#/"):], "/") {
			fields, _ := target.(map[string]any)
			target = fields[step]
		}
		parts = append(slices.Clip(parts), target)
	}
	return slices.ContainsFunc(parts, func(part any) bool { return refusesOthers(root, part, depth+1) })
}
