package kube_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// corpusEntry is one document of testdata/corpus: a valid object, and edits to it grouped by their result on the newest captured Kubernetes
// version. A Missed edit is one that the server rejects and Sluice accepts.
type corpusEntry struct {
	Object                    map[string]any
	Accepted, Refused, Missed []edit
}

// edit sets values by dotted path. The value "$delete" removes a field.
type edit map[string]any

type sample struct {
	name                         string
	object                       map[string]any
	serverRefuses, sluiceRefuses bool
}

func loadCorpus(t testing.TB) []corpusEntry {
	t.Helper()
	files, err := filepath.Glob("testdata/corpus/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no corpus: %v", err)
	}
	var entries []corpusEntry
	for _, file := range files {
		for _, text := range must(manifest.Split(must(os.ReadFile(file)))) {
			var f corpusEntry
			if err := yaml.UnmarshalStrict(text, &f); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			entries = append(entries, f)
		}
	}
	return entries
}

func loadSamples(t testing.TB) []sample {
	t.Helper()
	var samples []sample
	for _, f := range loadCorpus(t) {
		add := func(edits []edit, serverRefuses, sluiceRefuses bool) {
			for _, e := range edits {
				samples = append(samples, sample{fmt.Sprintf("%s %s", f.Object["kind"], must(json.Marshal(e))), e.apply(f.Object), serverRefuses, sluiceRefuses})
			}
		}
		add(append(f.Accepted, edit{}), false, false)
		add(f.Refused, true, true)
		add(f.Missed, true, false)
	}
	return samples
}

const remove = "$delete"

func (e edit) apply(original map[string]any) map[string]any {
	object := runtime.DeepCopyJSON(original)
	for _, path := range slices.Sorted(maps.Keys(e)) {
		set(object, strings.Split(path, "."), runtime.DeepCopyJSONValue(e[path]))
	}
	return object
}

func set(parent any, path []string, value any) {
	items, isList := parent.([]any)
	switch {
	case isList && len(path) > 1:
		set(items[must(strconv.Atoi(path[0]))], path[1:], value)
	case isList:
		items[must(strconv.Atoi(path[0]))] = value
	case len(path) > 1:
		set(parent.(map[string]any)[path[0]], path[1:], value)
	case value == remove:
		delete(parent.(map[string]any), path[0])
	default:
		parent.(map[string]any)[path[0]] = value
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func widgetCRD() []byte { return must(yaml.YAMLToJSON(must(os.ReadFile("testdata/widget.yaml")))) }

// widgetValidator is a validator that knows the Widget kind.
type widgetValidator struct {
	validator *kube.Validator
	widget    *custom.Definition
}

func newWidgetValidator(minor int) widgetValidator {
	return widgetValidator{kube.NewValidator(must(catalog.Builtin(minor)), minor), must(custom.ParseDefinition(widgetCRD()))}
}

func (w widgetValidator) check(t testing.TB, object map[string]any) kube.Result {
	t.Helper()
	var source kube.Source
	if object["kind"] == "Widget" {
		source.Definition = w.widget
	}
	result, err := w.validator.Check(t.Context(), must(json.Marshal(object)), source)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestCorpus(t *testing.T) {
	validator := newWidgetValidator(catalog.NewestCaptured)
	for _, s := range loadSamples(t) {
		result := validator.check(t, s.object)
		if refused := finding.HasError(result.Findings); refused != s.sluiceRefuses || result.Unchecked {
			t.Errorf("%s: refused is %v, want %v; got %+v", s.name, refused, s.sluiceRefuses, result)
		}
		for _, f := range result.Findings {
			if strings.Contains(f.Message+f.Remedy, "hunter2") || f.Remedy == "" {
				t.Errorf("%s: shows a Secret's value, or has no remedy: %+v", s.name, f)
			}
		}
	}
}

func TestNewerVersionsAcceptTheValidObjects(t *testing.T) {
	validator := newWidgetValidator(catalog.NewestMinor)
	for _, f := range loadCorpus(t) {
		if result := validator.check(t, f.Object); finding.HasError(result.Findings) {
			t.Errorf("%s: %+v", f.Object["kind"], result.Findings)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	validator := newWidgetValidator(catalog.NewestCaptured)
	for _, f := range loadCorpus(b) {
		if kind := f.Object["kind"].(string); slices.Contains([]string{"Pod", "Deployment", "Widget"}, kind) {
			b.Run(kind, func(b *testing.B) {
				for b.Loop() {
					validator.check(b, f.Object)
				}
			})
		}
	}
}
