package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	lines "github.com/rogpeppe/go-internal/diff"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/report/hide"
)

// field is a comparable form of Field, for use in map keys.
type field struct {
	path, before, after, patch string
	uncertain                  bool
}

func (f field) export() Field {
	return Field{Path: f.path, Before: json.RawMessage(f.before), After: json.RawMessage(f.after), Patch: f.patch, Uncertain: f.uncertain}
}

// unmarked returns f as it is shown.
func (f field) unmarked() field {
	return field{path: hide.Unmark(f.path), before: hide.Unmark(f.before), after: hide.Unmark(f.after), patch: hide.Unmark(f.patch)}
}

// absent marks a missing key, which is different from a null value.
type absent struct{}

func compareValues(path string, before, after any) []field {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch old := before.(type) {
	case map[string]any:
		if now, ok := after.(map[string]any); ok {
			return compareMaps(old, now, func(key string) string { return keypath.Join(path, key) })
		}
	case []any:
		if now, ok := after.([]any); ok {
			return compareLists(path, old, now)
		}
	case string:
		if now, ok := after.(string); ok && !isHidden(old) && !isHidden(now) && (strings.Contains(old, "\n") || strings.Contains(now, "\n")) {
			return []field{{path: path, patch: patch(old, now)}}
		}
	}
	return []field{{path: path, before: asJSON(hiddenLike(after, before)), after: asJSON(hiddenLike(before, after))}}
}

func compareMaps(before, after map[string]any, pathOf func(key string) string) (fields []field) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		fields = append(fields, compareValues(pathOf(key), valueOf(before, key), valueOf(after, key))...)
	}
	return fields
}

func valueOf(values map[string]any, key string) any {
	if value, ok := values[key]; ok {
		return value
	}
	return absent{}
}

func compareLists(path string, before, after []any) (fields []field) {
	old, oldNames := byName(before)
	now, newNames := byName(after)
	switch {
	case old != nil && now != nil:
		// Order matters: an environment variable can refer to earlier ones, and init containers run in order.
		oldNames = slices.DeleteFunc(oldNames, func(name string) bool { return now[name] == nil })
		newNames = slices.DeleteFunc(newNames, func(name string) bool { return old[name] == nil })
		if !slices.Equal(oldNames, newNames) {
			fields = []field{{path: path + " (order)", before: asJSON(oldNames), after: asJSON(newNames)}}
		}
		return append(fields, compareMaps(old, now, func(name string) string { return path + "[name=" + name + "]" })...)
	case len(before) == len(after):
		for i := range before {
			fields = append(fields, compareValues(fmt.Sprintf("%s[%d]", path, i), before[i], after[i])...)
		}
		return fields
	}
	return []field{{path: path, patch: patch(asYAML(asJSON(before)), asYAML(asJSON(after)))}}
}

// byName indexes a list by the name field of its items. It returns nil unless every item has a unique name.
func byName(list []any) (items map[string]any, names []string) {
	items = map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		name, isNamed := fields["name"].(string)
		if !isNamed || items[name] != nil {
			return nil, nil
		}
		items[name], names = item, append(names, name)
	}
	return items, names
}

// patch returns a unified diff without line numbers, so the same edit is grouped even if it is on different lines.
func patch(before, after string) string {
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before, after = before+"\n", after+"\n"
	}
	const headerLines = 4
	var out []string
	number := 0
	for line := range bytes.Lines(lines.Diff("", []byte(before), "", []byte(after))) {
		if number++; number <= headerLines {
			continue
		}
		if bytes.HasPrefix(line, []byte("@@")) {
			line = []byte(" ...\n")
		}
		out = append(out, string(line))
	}
	hideCounterparts(out)
	return strings.Join(out, "")
}

func asJSON(value any) string {
	if value == (absent{}) {
		return ""
	}
	text, _ := plainjson.Compact(value) // It was decoded from JSON.
	return string(text)
}

func asYAML(encoded string) string {
	text, err := yaml.JSONToYAML([]byte(encoded))
	if err != nil {
		// JSON allows some characters that YAML doesn't, so fall back to JSON.
		return encoded + "\n"
	}
	return string(text)
}
