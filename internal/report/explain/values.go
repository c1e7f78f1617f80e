// Package explain computes the output of `sluice explain`: which file set each Helm value of an Application,
// how a value differs across the fleet, and which Applications read a file.
package explain

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// Role is the kind of layer that set a value.
type Role string

// The roles. ByHelm is for a value that Helm set itself, for example through import-values.
const (
	ChartDefaults       Role = "chart defaults"
	ApplicationDefaults Role = "application defaults"
	ValuesFile          Role = "values file"
	InlineValues        Role = "inline values"
	InjectedValues      Role = "injected values"
	Parameters          Role = "parameters"
	ByHelm              Role = "set by Helm"
)

// Location says where a value was set.
type Location struct {
	Role Role   `json:"role"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Section is the key under which the values are nested, if they are only part of the file.
	Section string `json:"section,omitempty"`
	// Revision is empty if the file was read at the run's revision.
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
}

// Layer is a set of values and the Location that they came from.
type Layer struct {
	Location
	helm.ValuesSource
	// IsInManifest is true for the inline values and parameters of an Application's manifest.
	IsInManifest bool
}

// Assignment is a value, as JSON, and the Location that set it.
type Assignment struct {
	Value json.RawMessage `json:"value"`
	Location
	// Origin may be set if the value is in the Application's manifest. InlineKey is then its path there.
	Origin    *Origin  `json:"origin,omitempty"`
	InlineKey []string `json:"-"`
}

// Setting is the final value of one key: a scalar, a list or an empty map.
type Setting struct {
	Key string `json:"key"`
	Assignment
	// Removed is true if the Assignment deleted the key, so templates don't see it.
	Removed bool `json:"removed,omitempty"`
	// Overrides lists the values that this one replaced, highest precedence first.
	Overrides []Assignment `json:"overrides"`

	path []string
	// unmasked is the real value as JSON. It is used to compare values that are hidden in the output.
	unmasked string
}

// Cascade is a chart's merged values and the Layers that they came from, lowest precedence first.
type Cascade struct {
	Values map[string]any
	Layers []Layer
	Masker SecretMasker
}

// RemoveKeys removes the keys of values from every Layer with the given role. Use it if those keys were merged in from another layer.
func (c *Cascade) RemoveKeys(values map[string]any, role Role) {
	for i, layer := range c.Layers {
		if layer.Role == role {
			c.Layers[i].Values = without(layer.Values, values)
		}
	}
}

func without(values, removed map[string]any) map[string]any {
	rest := maps.Clone(values)
	for key, value := range removed {
		below, _ := rest[key].(map[string]any)
		if removedBelow, isMap := value.(map[string]any); isMap && below != nil {
			rest[key] = without(below, removedBelow)
		} else {
			delete(rest, key)
		}
	}
	return rest
}

// Settings explains each key at or below the path under, sorted by key.
func (c *Cascade) Settings(under []string) []Setting {
	paths := map[string][]string{}
	collect := func(values any) {
		if value, depth := keypath.Descend(values, under); depth == len(under) {
			leaves(under, value, func(path []string) { paths[keypath.Format(path)] = path })
		}
	}
	collect(c.Values)
	for _, layer := range c.Layers {
		collect(layer.nestedValues())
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
	final, depth := keypath.Descend(c.Values, path)
	if entries, _ := final.(map[string]any); depth == len(path) && len(entries) > 0 {
		// A map with entries is explained through its keys.
		return Setting{}, false
	}
	shown := slices.Clone(path)
	for i, key := range path {
		shown[i] = c.Masker.name(key)
	}
	setting := Setting{Key: keypath.Format(shown), Removed: depth < len(path), Overrides: []Assignment{}, path: path}
	candidates := c.candidates(path)
	winner := slices.IndexFunc(candidates, func(candidate candidate) bool {
		_, isList := candidate.value.([]any)
		if setting.Removed {
			return candidate.value == nil || !candidate.isExact
		}
		// A parameter may set one item of a list.
		return candidate.isExact && (bytes.Equal(encode(candidate.value), encode(final)) || isList && candidate.Role == Parameters)
	})
	switch {
	// Helm gives each subchart an empty map of globals.
	case winner < 0 && (setting.Removed || string(encode(final)) == "{}"):
		return setting, false
	case setting.Removed:
		setting.Assignment = c.assignment(path, candidates[winner].value, candidates[winner])
	case winner < 0:
		setting.Assignment = c.assignment(path, final, candidate{Location: Location{Role: ByHelm}})
	default:
		setting.Assignment = c.assignment(path, final, candidates[winner])
	}
	if !setting.Removed {
		setting.unmasked = string(encode(final))
	}
	for _, candidate := range candidates[winner+1:] {
		if candidate.isExact {
			setting.Overrides = append(setting.Overrides, c.assignment(path, candidate.value, candidate))
		}
	}
	return setting, true
}

func (c *Cascade) assignment(path []string, value any, from candidate) Assignment {
	from.File = c.Masker.Secrets.HideName(from.File)
	return Assignment{Value: encode(c.Masker.mask(c.Values, path, value)), Location: from.Location, InlineKey: from.inlineKey}
}

// candidate is a Layer's value for a key. If isExact is false, it is a non-map value of a parent key, which removes the key.
type candidate struct {
	Location
	value   any
	isExact bool
	// inlineKey is the value's path, if the Layer IsInManifest.
	inlineKey []string
}

// candidates returns each Layer's value for path, highest precedence first.
func (c *Cascade) candidates(path []string) (candidates []candidate) {
	for _, sourcePath := range sourcePaths(path) {
		for _, layer := range slices.Backward(c.Layers) {
			value, depth := keypath.Descend(layer.nestedValues(), sourcePath)
			if _, isMap := value.(map[string]any); depth <= len(layer.Key) || depth < len(sourcePath) && isMap {
				continue
			}
			at := layer.Location
			if layer.ValuesSource.Line != nil {
				at.Line = layer.ValuesSource.Line(sourcePath[len(layer.Key):depth]...)
			}
			found := candidate{Location: at, value: value, isExact: depth == len(sourcePath)}
			if layer.IsInManifest {
				found.inlineKey = sourcePath[:depth]
			}
			candidates = append(candidates, found)
		}
	}
	return candidates
}

// sourcePaths returns the paths that can set path, highest precedence first. A subchart inherits globals from its parent charts.
func sourcePaths(path []string) (all [][]string) {
	if global := slices.Index(path, "global"); global > 0 {
		for depth := range global {
			all = append(all, slices.Concat(path[:depth], path[global:]))
		}
	}
	return append(all, path)
}

func (l Layer) nestedValues() any {
	values := l.Values
	for _, key := range slices.Backward(l.Key) {
		values = map[string]any{key: values}
	}
	return values
}

// leaves calls found with the path of each leaf value. A list is a leaf, because a layer replaces it as a whole.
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
	text, _ := plainjson.Compact(value) // Helm values can always be encoded as JSON.
	return text
}

// NearestKeys returns the longest prefix of path that exists in the values, and the keys directly under it.
func (c *Cascade) NearestKeys(path []string) (above, keys []string) {
	value, depth := keypath.Descend(c.Values, path)
	entries, _ := value.(map[string]any)
	return path[:depth], slices.Sorted(maps.Keys(entries))
}
