package marker

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
)

// Values are the values that came out of a render, under the keys that they would have with no markers.
type Values struct {
	marking *Marking
	// below has, for each path, the leaves at or below it.
	below map[string][]leaf
}

type leaf struct {
	// path has the markers.
	path  []string
	value any
}

// NewValues returns empty Values for the output of a render of the marked files.
func NewValues(marking *Marking) Values { return Values{marking, map[string][]leaf{}} }

// Add adds a decoded YAML value at a path.
func (v Values) Add(path []string, value any) {
	switch entries := value.(type) {
	case map[string]any:
		for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return strings.Compare(v.marking.Restore(a), v.marking.Restore(b)) }) {
			v.Add(append(slices.Clip(path), key), entries[key])
		}
		if len(entries) > 0 {
			return
		}
	case []any:
		for i, item := range entries {
			v.Add(append(slices.Clip(path), strconv.Itoa(i)), item)
		}
		if len(entries) > 0 {
			return
		}
	}
	above := ""
	for _, key := range path {
		above = keypath.Join(above, v.marking.Restore(key))
		v.below[above] = append(v.below[above], leaf{path, value})
	}
}

// Read returns the value at a path, which must not be empty.
func (v Values) Read(path []string) Reading {
	leaves := v.below[keypath.Format(path)]
	if len(leaves) == 0 {
		return Reading{}
	}
	var lines []string
	for _, l := range leaves {
		lines = append(lines, Text(l.value))
	}
	return Reading{Key: leaves[0].path[len(path)-1], Value: strings.Join(lines, "\n"), Exists: true}
}

// Target returns the value at a path as something to look for.
func (v Values) Target(path []string) Target {
	t := Target{Reading: v.Read(path)}
	if !t.Exists {
		return t
	}
	first := v.below[keypath.Format(path)][0]
	if t.IsBlock = len(first.path) > len(path) || strings.Contains(t.Value, "\n"); t.Value == "" {
		switch first.value.(type) {
		case map[string]any:
			t.Empty = EmptyMap
		case []any:
			t.Empty = EmptyList
		default:
			t.Empty = EmptyString
		}
	}
	return t
}

// Text returns a decoded scalar as it is usually written. A list or a map has no text of its own.
func Text(value any) string {
	switch value := value.(type) {
	case nil:
		return null
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case map[string]any, []any:
		return ""
	}
	return fmt.Sprint(value)
}
