// Package explain says where an Application's values came from, and how they differ across a fleet.
package explain

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// Role is the part that a Place has in the cascade.
type Role string

// The roles. ByHelm is for a value that Helm made itself, as it does for import-values.
const (
	ChartDefaults       Role = "chart defaults"
	ApplicationDefaults Role = "application defaults"
	ValuesFile          Role = "values file"
	InlineValues        Role = "inline values"
	InjectedValues      Role = "injected values"
	Parameters          Role = "parameters"
	ByHelm              Role = "set by Helm"
)

// Place is where something was written.
type Place struct {
	Role Role   `json:"role"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Section is the key of the file that the values stand under, if they are only a part of it.
	Section string `json:"section,omitempty"`
	// Revision is empty for the run's own tree.
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
}

// Layer is a Place that sets values.
type Layer struct {
	Place
	helm.Setter
}

// Mention is a value at a Place. Value is JSON.
type Mention struct {
	Value json.RawMessage `json:"value"`
	Place
}

// Setting is one key's value, which is a scalar, a list or an empty map.
type Setting struct {
	Key string `json:"key"`
	Mention
	// Removed is whether the Mention took the key away, so that templates don't see it.
	Removed bool `json:"removed,omitempty"`
	// Overrides are what it outranked, strongest first.
	Overrides []Mention `json:"overrides"`

	path []string
	// identity tells values apart, hidden or not.
	identity string
}

// Cascade is a chart's merged values, and the Layers that they came from, weakest first.
type Cascade struct {
	Values map[string]any
	Layers []Layer
	Veil   Veil
}

// Disown takes the keys of values out of the Layers that have a role, which were given them by a merge.
func (c *Cascade) Disown(values map[string]any, role Role) {
	for i, layer := range c.Layers {
		if layer.Role == role {
			c.Layers[i].Values = without(layer.Values, values)
		}
	}
}

func without(values, taken map[string]any) map[string]any {
	rest := maps.Clone(values)
	for key, value := range taken {
		below, _ := rest[key].(map[string]any)
		if takenBelow, isMap := value.(map[string]any); isMap && below != nil {
			rest[key] = without(below, takenBelow)
		} else {
			delete(rest, key)
		}
	}
	return rest
}

// Settings explains each key at or below under, in order.
func (c *Cascade) Settings(under []string) []Setting {
	paths := map[string][]string{}
	collect := func(values any) {
		if value, depth := descend(values, under); depth == len(under) {
			leaves(under, value, func(path []string) { paths[keypath.Format(path)] = path })
		}
	}
	collect(c.Values)
	for _, layer := range c.Layers {
		collect(layer.whole())
	}
	settings := []Setting{}
	for _, path := range slices.SortedFunc(maps.Values(paths), slices.Compare) {
		if setting, ok := c.explain(path); ok {
			settings = append(settings, setting)
		}
	}
	return settings
}

func (c *Cascade) explain(path []string) (Setting, bool) {
	final, depth := descend(c.Values, path)
	if entries, _ := final.(map[string]any); depth == len(path) && len(entries) > 0 {
		// Its own keys tell the story.
		return Setting{}, false
	}
	setting := Setting{Key: keypath.Format(path), Removed: depth < len(path), Overrides: []Mention{}, path: path}
	claims := c.claims(path)
	winner := slices.IndexFunc(claims, func(claim claim) bool {
		_, isList := claim.value.([]any)
		if setting.Removed {
			return claim.value == nil || !claim.isExact
		}
		// A parameter may set one item of a list.
		return claim.isExact && (bytes.Equal(encode(claim.value), encode(final)) || isList && claim.Role == Parameters)
	})
	switch {
	// Helm gives each subchart an empty map of globals.
	case winner < 0 && (setting.Removed || string(encode(final)) == "{}"):
		return setting, false
	case setting.Removed:
		setting.Mention = c.mention(path, claims[winner].value, claims[winner].Place)
	case winner < 0:
		setting.Mention = c.mention(path, final, Place{Role: ByHelm})
	default:
		setting.Mention = c.mention(path, final, claims[winner].Place)
	}
	if !setting.Removed {
		setting.identity = string(encode(final))
	}
	for _, claim := range claims[winner+1:] {
		if claim.isExact {
			setting.Overrides = append(setting.Overrides, c.mention(path, claim.value, claim.Place))
		}
	}
	return setting, true
}

func (c *Cascade) mention(path []string, value any, at Place) Mention {
	return Mention{encode(c.Veil.cover(c.Values, path, value)), at}
}

// claim is a Layer's value for a key or, unless isExact, one above it that leaves no room for the key.
type claim struct {
	Place
	value   any
	isExact bool
}

// claims are strongest first.
func (c *Cascade) claims(path []string) (claims []claim) {
	for _, spelling := range spellings(path) {
		for _, layer := range slices.Backward(c.Layers) {
			value, depth := descend(layer.whole(), spelling)
			if _, isMap := value.(map[string]any); depth <= len(layer.Key) || depth < len(spelling) && isMap {
				continue
			}
			at := layer.Place
			if layer.Setter.Line != nil {
				at.Line = layer.Setter.Line(spelling[len(layer.Key):depth]...)
			}
			claims = append(claims, claim{at, value, depth == len(spelling)})
		}
	}
	return claims
}

// spellings are the keys that may set path, strongest first. A subchart's globals come from the charts above it.
func spellings(path []string) (all [][]string) {
	if global := slices.Index(path, "global"); global > 0 {
		for depth := range global {
			all = append(all, slices.Concat(path[:depth], path[global:]))
		}
	}
	return append(all, path)
}

func (l Layer) whole() any {
	values := l.Values
	for _, key := range slices.Backward(l.Key) {
		values = map[string]any{key: values}
	}
	return values
}

// descend follows path as far as it goes, and returns what it found there.
func descend(value any, path []string) (found any, depth int) {
	for depth, key := range path {
		var next any
		var exists bool
		switch parent := value.(type) {
		case map[string]any:
			next, exists = parent[key]
		case []any:
			index, err := strconv.Atoi(key)
			if exists = err == nil && index >= 0 && index < len(parent); exists {
				next = parent[index]
			}
		}
		if !exists {
			return value, depth
		}
		value = next
	}
	return value, len(path)
}

// leaves doesn't enter lists, since a layer replaces a list whole.
func leaves(path []string, value any, found func(path []string)) {
	entries, _ := value.(map[string]any)
	if len(entries) == 0 && len(path) > 0 {
		found(path)
	}
	for key, entry := range entries {
		leaves(append(slices.Clip(path), key), entry, found)
	}
}

func encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Helm's values were JSON before.
	return bytes.TrimSpace(text.Bytes())
}

// Near returns what stands beside the first step of path that the values lack, and the path above it.
func (c *Cascade) Near(path []string) (above, keys []string) {
	value, depth := descend(c.Values, path)
	entries, _ := value.(map[string]any)
	return path[:depth], slices.Sorted(maps.Keys(entries))
}
