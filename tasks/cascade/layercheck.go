package cascade

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const ruleUnknownKey = "values-unknown-key"

// keyFinding is a finding about a layer. It is stored in the result cache.
type keyFinding struct {
	Finding finding.Finding
	// Charts are the charts whose Applications it applies to. Nil means all charts.
	Charts          []string
	RefusedBySchema bool
}

func (f keyFinding) appliesTo(chart string) bool {
	return f.Charts == nil || slices.Contains(f.Charts, chart)
}

// layerChecker checks one layer against the known keys. At the levels where all keys can be known, an unknown key is an error.
// At deeper levels it is a warning, and only if it looks like a typo.
type layerChecker struct {
	*knownKeys
	*parsedLayer
	settings       *settings
	path, revision string
	findings       []keyFinding
	// hasDeclared is true if a declared task reads and checks fleet.SectionsKey.
	hasDeclared bool
	// skipped is true if the layer's content is not at hand. It may be in the next run, so the result must not be cached.
	skipped bool
}

// forEach visits the entries of value in order of key, if value is a map.
func forEach(value any, visit func(key string, value any)) {
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		visit(key, entries[key])
	}
}

func mapAt(value any, key ...string) map[string]any {
	entries, _ := value.(map[string]any)
	return yamlfile.MapAt(entries, key...)
}

func (l *layerChecker) add(f finding.Finding, key []string, charts []string) *keyFinding {
	f = f.At(l.path, l.rootNode().At(key...).Line())
	f.Revision, f.Message = l.revision, l.secretKeys().Hide(f.Message)
	l.findings = append(l.findings, keyFinding{Finding: f, Charts: charts})
	return &l.findings[len(l.findings)-1]
}

func (l *layerChecker) addUnknown(key []string, problem string, known, charts []string) *keyFinding {
	f := finding.Errorf(ruleUnknownKey, "%s %s.%s", formatKey(key), problem, suggest.Hint(key[len(key)-1], known)).Fix("Correct the key, or remove it.")
	if strings.Contains(key[len(key)-1], ".") {
		f = f.Fix(dottedKeyFix)
	}
	f.Severity = finding.Severity(l.settings.unknownKeys)
	return l.add(f, key, charts)
}

const dottedKeyFix = "A dot doesn't nest keys in YAML: put each on its own line, indented."

func formatKey(key []string) string {
	steps := slices.Clone(key)
	for i, step := range steps {
		if strings.Contains(step, ".") {
			steps[i] = strconv.Quote(step)
		}
	}
	return strings.Join(steps, ".")
}

// rootValuesAt returns the map at key in the root values file. Other layers may override its keys.
func (l *layerChecker) rootValuesAt(key ...string) map[string]any {
	root, err := l.layers.get(l.settings.RootValues)
	if err != nil || l.path == l.settings.RootValues {
		return nil
	}
	return mapAt(root.values, key...)
}

func (l *layerChecker) checkTopLevel() {
	roots := l.roots()
	hasElements := slices.ContainsFunc(roots, func(node keyNode) bool { return len(mapAt(node.keys.Defaults, l.settings.elementsKey)) > 0 })
	forEach(l.values, func(key string, value any) {
		switch {
		case l.isInjected(key):
			l.add(finding.Warningf("values-injected", "%s is an injected value, which outranks every layer", key).
				Fix("Remove it. version, channel, hub and state belong in the fleet file."), []string{key}, nil)
		case key == fleet.SectionsKey && l.hasDeclared:
		case key == "global":
			global, readWhole := roots.at(key), roots.anyReadWhole()
			forEach(value, func(name string, value any) { l.checkStrictly(global, readWhole, []string{key, name}, value) })
		case key == l.settings.elementsKey && hasElements:
			forEach(value, func(name string, value any) { l.checkElement(roots.at(key), []string{key, name}, value) })
		default:
			l.checkStrictly(roots, false, []string{key}, value)
		}
	})
}

func (l *layerChecker) isInjected(key string) bool {
	if !l.settings.injectsDefaults || !slices.Contains([]string{"version", "channel", "selectedName", "selectedId", "selector", "hub", "state"}, key) {
		return false
	}
	// An ordinary chart may have its own use for the name.
	for dir, keys := range l.charts {
		if _, declared := keys.Defaults[key]; declared && dir != l.settings.lifecycle {
			return false
		}
	}
	return true
}

// checkStrictly checks a key at the top level or under global.
func (l *layerChecker) checkStrictly(parent keyNodes, readWhole bool, key []string, value any) {
	name, rootValues := key[len(key)-1], l.rootValuesAt(key[:len(key)-1]...)
	_, inRoot := rootValues[name]
	known := slices.AppendSeq(parent.names(), maps.Keys(rootValues))
	near := nearName(name, known) != ""
	switch {
	case len(parent.withKey(name)) > 0:
		l.checkLeniently(parent.at(name), key, value)
	case inRoot || l.incomplete || parent.mayRead(name) || !near && l.rootNode().At(key...).HasAnchor():
	case readWhole || parent.anyReadWhole():
		l.checkSpelling(parent, key, mapAt(l.values, key[:len(key)-1]...))
	case !near && parent.anyPassedOn():
		l.addUnknown(key, "is named by no chart, though a template that is handed all of its map may read it", known, nil).Finding.Severity = finding.Warning
	case !near && l.path == l.settings.RootValues && len(key) == 1:
		// A fleet may define its own keys in the root values file.
		l.addUnknown(key, "is read by no chart", known, nil).Finding.Severity = finding.Warning
	default:
		l.addUnknown(key, "is read by no chart", known, nil)
	}
}

// checkElement checks one element's settings. key is stack.<element>.
func (l *layerChecker) checkElement(stack keyNodes, key []string, value any) {
	charts := stack.withKey(key[1]).charts()
	if len(stack.withKey(key[1])) == 0 {
		if !l.incomplete && (nearName(key[1], stack.names()) != "" || !l.rootNode().At(key...).HasAnchor()) {
			l.addUnknown(key, "is no chart's element", stack.names(), nil)
		}
		return
	}
	element := stack.where(func(node keyNode) bool { return node.chart == "" || slices.Contains(charts, node.chart) }).at(key[1])
	settings := maps.Clone(mapAt(value))
	delete(settings, "toggles")
	delete(settings, "config")
	l.checkLeniently(element, key, settings)

	toggles := l.toggleNames(element, key)
	forEach(mapAt(value, "toggles"), func(name string, _ any) {
		if !slices.Contains(toggles, name) {
			l.addUnknown(append(key[:2:2], "toggles", name), "names no entry of the element", toggles, charts)
		}
	})
	config := element.at("config")
	forEach(mapAt(value, "config"), func(name string, value any) {
		at := []string{key[0], key[1], "config", name}
		if len(config.withKey(name)) > 0 {
			l.checkLeniently(config.at(name), at, value)
		} else {
			l.addUnknown(at, "is not in the element's values.yaml", config.names(), charts)
		}
	})
}

// toggleNames returns the valid keys of an element's toggles: the names of its entries, in its defaults or in any layer,
// and the toggles that its templates read by name.
func (l *layerChecker) toggleNames(element keyNodes, key []string) (names []string) {
	for _, node := range element {
		names = append(names, entryNames(mapAt(node.keys.Defaults, key...))...)
	}
	// If the defaults have no entries, every toggle that they name is valid.
	hasEntries := len(names) > 0
	for _, node := range element.at("toggles") {
		for name, toggle := range node.Keys {
			if toggle.Read || !hasEntries {
				names = append(names, name)
			}
		}
	}
	inLayers, _ := l.entries.Get(key[1], func() (found []string, _ error) {
		for _, values := range l.allValues() {
			found = append(found, entryNames(mapAt(values, key...))...)
		}
		return found, nil
	})
	return slices.Concat(names, inLayers, entryNames(mapAt(l.values, key...)))
}

// entryNames returns the names of an element's entries. An entry is a list item with a name, or a key in a map of maps.
func entryNames(element map[string]any) (names []string) {
	forEach(element, func(section string, value any) {
		if section == "toggles" || section == "config" {
			return
		}
		items, _ := value.([]any)
		for _, item := range items {
			if name, ok := mapAt(item)["name"].(string); ok {
				names = append(names, name)
			}
		}
		forEach(value, func(name string, entry any) {
			if mapAt(entry) != nil {
				names = append(names, name)
			}
		})
	})
	return names
}

// checkLeniently looks for typos in everything below a known key.
func (l *layerChecker) checkLeniently(here keyNodes, key []string, value any) {
	if len(here) == 0 {
		return
	}
	key = slices.Clip(key)
	items, _ := value.([]any)
	for i, item := range items {
		l.checkLeniently(here.at(""), append(key, strconv.Itoa(i)), item)
	}
	forEach(value, func(name string, item any) {
		if len(here.withKey(name)) == 0 {
			l.checkSpelling(here, append(key, name), mapAt(value))
		}
		l.checkLeniently(here.at(name), append(key, name), item)
	})
}

// checkSpelling warns about an unknown key that is similar to a known key of the same parent.
func (l *layerChecker) checkSpelling(parent keyNodes, key []string, siblings map[string]any) {
	name := key[len(key)-1]
	if _, inRoot := l.rootValuesAt(key[:len(key)-1]...)[name]; inRoot || parent.mayRead(name) || len(key) > 1 && isFreeForm(key[len(key)-2]) {
		return
	}
	if first, rest, dotted := strings.Cut(name, "."); dotted && len(parent.at(first).withKey(rest)) > 0 {
		l.add(finding.Warningf("values-misspelt", "%s is one key with a dot in it", formatKey(key)).Fix(dottedKeyFix), key, parent.withKey(first).charts())
		return
	}
	near := nearName(name, parent.names())
	// If the layer has both names, and the chart reads the whole map, both are intended.
	if _, both := siblings[near]; near == "" || both && parent.anyReadWhole() {
		return
	}
	f := finding.Warningf("values-misspelt", "%s is not a key that the chart names. Did you mean %q?", formatKey(key), near).
		Fix("Correct the key, or waive this warning if it is intended.")
	l.add(f, key, parent.withKey(near).charts()).RefusedBySchema = parent.withKey(near).anyClosed() || parent.anyClosed() && len(key) > 1
}
