package cascade

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const ruleUnknownKey = "values-unknown-key"

// keyFinding is a mistake in a layer. It is remembered between runs.
type keyFinding struct {
	Finding finding.Finding
	// Charts are those whose Applications it bears on. Nil is all of them.
	Charts          []string
	RefusedBySchema bool
}

func (f keyFinding) concerns(chart string) bool {
	return f.Charts == nil || slices.Contains(f.Charts, chart)
}

// review holds one layer against a vocabulary. A key that nothing reads is an error at the
// levels where all keys can be known. Deeper down it is a warning, and only if it looks like a slip.
type review struct {
	*vocabulary
	*parsedLayer
	settings       *settings
	path, revision string
	findings       []keyFinding
	// hasDeclared is whether a declared task reads fleet.SectionsKey, and checks it.
	hasDeclared bool
}

// each visits the entries of value, if it is a map, in order.
func each(value any, visit func(key string, value any)) {
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		visit(key, entries[key])
	}
}

func under(value any, key ...string) map[string]any {
	entries, _ := value.(map[string]any)
	if len(key) == 0 {
		return entries
	}
	return under(entries[key[0]], key[1:]...)
}

func (r *review) add(f finding.Finding, key []string, charts []string) *keyFinding {
	f = f.At(r.path, r.outline().At(key...).Line())
	f.Revision = r.revision
	r.findings = append(r.findings, keyFinding{Finding: f, Charts: charts})
	return &r.findings[len(r.findings)-1]
}

func (r *review) unknown(key []string, problem string, known, charts []string) *keyFinding {
	f := finding.Errorf(ruleUnknownKey, "%s %s.%s", spell(key), problem, suggest.Hint(key[len(key)-1], known)).Fix("Correct the key, or remove it.")
	if strings.Contains(key[len(key)-1], ".") {
		f = f.Fix(nestRemedy)
	}
	f.Severity = finding.Severity(r.settings.unknownKeys)
	return r.add(f, key, charts)
}

const nestRemedy = "A dot doesn't nest keys in YAML: put each on its own line, indented."

func spell(key []string) string {
	steps := slices.Clone(key)
	for i, step := range steps {
		if strings.Contains(step, ".") {
			steps[i] = strconv.Quote(step)
		}
	}
	return strings.Join(steps, ".")
}

// fromRoot returns what the root values file has at a place, which other layers may override.
func (r *review) fromRoot(key ...string) map[string]any {
	root, err := r.layers.get(r.settings.RootValues)
	if err != nil || r.path == r.settings.RootValues {
		return nil
	}
	return under(root.values, key...)
}

func (r *review) top() {
	roots := r.roots()
	hasElements := slices.ContainsFunc(roots, func(p place) bool { return len(under(p.keys.Defaults, r.settings.elementsKey)) > 0 })
	each(r.values, func(key string, value any) {
		switch {
		case r.isInjected(key):
			r.add(finding.Warningf("values-injected", "%s is an injected value, which outranks every layer", key).
				Fix("Remove it. version, channel, hub and state belong in the fleet file."), []string{key}, nil)
		case key == fleet.SectionsKey && r.hasDeclared:
		case key == "global":
			each(value, func(name string, value any) { r.strictly(roots.at(key), roots.anyWhole(), []string{key, name}, value) })
		case key == r.settings.elementsKey && hasElements:
			each(value, func(name string, value any) { r.element(roots.at(key), []string{key, name}, value) })
		default:
			r.strictly(roots, false, []string{key}, value)
		}
	})
}

func (r *review) isInjected(key string) bool {
	if !r.settings.injectsDefaults || !slices.Contains([]string{"version", "channel", "selectedName", "selectedId", "selector", "hub", "state"}, key) {
		return false
	}
	// An ordinary chart may have its own use for the name.
	for dir, keys := range r.charts {
		if _, declared := keys.Defaults[key]; declared && dir != r.settings.lifecycle {
			return false
		}
	}
	return true
}

// strictly checks a key at the top or under global.
func (r *review) strictly(parent places, whole bool, key []string, value any) {
	name, fromRoot := key[len(key)-1], r.fromRoot(key[:len(key)-1]...)
	_, inRoot := fromRoot[name]
	known := slices.AppendSeq(parent.names(), maps.Keys(fromRoot))
	near := nearName(name, known) != ""
	switch {
	case len(parent.naming(name)) > 0:
		r.leniently(parent.at(name), key, value)
	case inRoot || r.partial || parent.mayRead(name) || !near && r.outline().At(key...).HasAnchor():
	case whole || parent.anyWhole():
		r.misspelt(parent, key, under(r.values, key[:len(key)-1]...))
	case !near && parent.anyPassed():
		r.unknown(key, "is named by no chart, though a template that is handed all of its map may read it", known, nil).Finding.Severity = finding.Warning
	case !near && r.path == r.settings.RootValues && len(key) == 1:
		// The root file is where a fleet declares keys of its own.
		r.unknown(key, "is read by no chart", known, nil).Finding.Severity = finding.Warning
	default:
		r.unknown(key, "is read by no chart", known, nil)
	}
}

// element checks one element's settings: key is stack.<element>.
func (r *review) element(stack places, key []string, value any) {
	owners := stack.naming(key[1]).charts()
	if len(stack.naming(key[1])) == 0 {
		if !r.partial && (nearName(key[1], stack.names()) != "" || !r.outline().At(key...).HasAnchor()) {
			r.unknown(key, "is no chart's element", stack.names(), nil)
		}
		return
	}
	element := stack.where(func(p place) bool { return p.chart == "" || slices.Contains(owners, p.chart) }).at(key[1])
	settings := maps.Clone(under(value))
	delete(settings, "toggles")
	delete(settings, "config")
	r.leniently(element, key, settings)

	toggles := r.toggles(element, key)
	each(under(value, "toggles"), func(name string, _ any) {
		if !slices.Contains(toggles, name) {
			r.unknown(append(key[:2:2], "toggles", name), "names no entry of the element", toggles, owners)
		}
	})
	config := element.at("config")
	each(under(value, "config"), func(name string, value any) {
		at := []string{key[0], key[1], "config", name}
		if len(config.naming(name)) > 0 {
			r.leniently(config.at(name), at, value)
		} else {
			r.unknown(at, "is not in the element's values.yaml", config.names(), owners)
		}
	})
}

// toggles lists what an element's toggles can switch: the named items of its lists and
// the keys of its maps of entries, in its defaults or in any layer, and what its templates ask for by name.
func (r *review) toggles(element places, key []string) (names []string) {
	for _, p := range element {
		names = append(names, entriesOf(under(p.keys.Defaults, key...))...)
	}
	// Where the defaults have no entries, their toggles are all there is to go by.
	hasEntries := len(names) > 0
	for _, p := range element.at("toggles") {
		for name, shape := range p.Keys {
			if shape.Read || !hasEntries {
				names = append(names, name)
			}
		}
	}
	inLayers, _ := r.entries.Get(key[1], func() (found []string, _ error) {
		for _, values := range r.allValues() {
			found = append(found, entriesOf(under(values, key...))...)
		}
		return found, nil
	})
	return slices.Concat(names, inLayers, entriesOf(under(r.values, key...)))
}

func entriesOf(element map[string]any) (names []string) {
	each(element, func(section string, value any) {
		if section == "toggles" || section == "config" {
			return
		}
		items, _ := value.([]any)
		for _, item := range items {
			if name, ok := under(item)["name"].(string); ok {
				names = append(names, name)
			}
		}
		each(value, func(name string, entry any) {
			if under(entry) != nil {
				names = append(names, name)
			}
		})
	})
	return names
}

// leniently checks all that is below a known key.
func (r *review) leniently(here places, key []string, value any) {
	if len(here) == 0 {
		return
	}
	key = slices.Clip(key)
	items, _ := value.([]any)
	for i, item := range items {
		r.leniently(here.at(""), append(key, strconv.Itoa(i)), item)
	}
	each(value, func(name string, item any) {
		if len(here.naming(name)) == 0 {
			r.misspelt(here, append(key, name), under(value))
		}
		r.leniently(here.at(name), append(key, name), item)
	})
}

// misspelt warns about a key that parent doesn't name, if it nearly names it.
func (r *review) misspelt(parent places, key []string, siblings map[string]any) {
	name := key[len(key)-1]
	if _, inRoot := r.fromRoot(key[:len(key)-1]...)[name]; inRoot || parent.mayRead(name) || len(key) > 1 && isFreeForm(key[len(key)-2]) {
		return
	}
	if first, rest, dotted := strings.Cut(name, "."); dotted && len(parent.at(first).naming(rest)) > 0 {
		r.add(finding.Warningf("values-misspelt", "%s is one key with a dot in it", spell(key)).Fix(nestRemedy), key, parent.naming(first).charts())
		return
	}
	near := nearName(name, parent.names())
	// One who writes both names, in a map that takes any, means both.
	if _, both := siblings[near]; near == "" || both && parent.anyWhole() {
		return
	}
	f := finding.Warningf("values-misspelt", "%s is not a key that the chart names. Did you mean %q?", spell(key), near).
		Fix("Correct the key, or waive this warning if it is meant.")
	r.add(f, key, parent.naming(near).charts()).RefusedBySchema = parent.naming(near).anyClosed() || parent.anyClosed() && len(key) > 1
}
