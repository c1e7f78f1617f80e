package kube_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// updateEntry is a document of testdata/updates: an object, and edits to it grouped by what applying them does on the newest built-in
// Kubernetes version. A Deferred edit changes a pod template but replaces no Pod. A Missed one is refused by the server only.
//
// In an edit, $both is an edit to both versions, and $sync is their sync-options annotation.
type updateEntry struct {
	Object                                              map[string]any
	Update, Deferred, Restart, Replace, Refused, Missed []edit
}

// pair is two versions of an object that no other pair has.
type pair struct {
	name, options string
	before, after *manifest.Document
	// onServer is what the server does, where Restart stands for any change to spec.template.
	want, onServer change.Action
}

// versionKey is an annotation that tells which version of a pair the server has.
const versionKey = "example.com/version"

func loadPairs(t testing.TB) (pairs []pair) {
	t.Helper()
	for _, file := range must(filepath.Glob("testdata/updates/*.yaml")) {
		for _, text := range must(manifest.Split(must(os.ReadFile(file)))) {
			var entry updateEntry
			if err := yaml.UnmarshalStrict(text, &entry); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			add := func(edits []edit, want, onServer change.Action) {
				for _, e := range edits {
					p := editedPair(len(pairs), entry.Object, e)
					p.want, p.onServer = want, onServer
					pairs = append(pairs, p)
				}
			}
			add(entry.Update, change.Update, change.Update)
			add(entry.Deferred, change.Update, change.Restart)
			add(entry.Restart, change.Restart, change.Restart)
			add(entry.Replace, change.Replace, change.Replace)
			add(entry.Refused, change.Refused, change.Refused)
			add(entry.Missed, change.Update, change.Refused)
		}
	}
	if len(pairs) == 0 {
		t.Fatal("no pairs")
	}
	return pairs
}

func editedPair(index int, object map[string]any, e edit) pair {
	name := fmt.Sprintf("%s %s", object["kind"], must(json.Marshal(e)))
	both, _ := e["$both"].(map[string]any)
	options, _ := e["$sync"].(string)
	delete(e, "$both")
	delete(e, "$sync")
	object = runtime.DeepCopyJSON(object)
	if object["metadata"] == nil {
		object["metadata"] = map[string]any{"name": "pair-$HIGH-$LOW"}
	}
	before := edit(both).apply(object)
	return pair{name: name, options: options, before: versionOf(index, before, "before", options), after: versionOf(index, e.apply(before), "after", options)}
}

// versionOf fills in $HIGH and $LOW, two bytes that are unique to the pair, and long texts such as $TEXT_OF_260_KIB.
func versionOf(index int, object map[string]any, version, options string) *manifest.Document {
	text := strings.NewReplacer("$HIGH", strconv.Itoa(1+index/200), "$LOW", strconv.Itoa(1+index%200)).Replace(string(must(json.Marshal(object))))
	text = regexp.MustCompile(`\$TEXT_OF_\d+_KIB`).ReplaceAllStringFunc(text, func(match string) string {
		return strings.Repeat("x", must(strconv.Atoi(strings.Split(match, "_")[2]))<<10)
	})
	var filled unstructured.Unstructured
	if err := filled.UnmarshalJSON([]byte(text)); err != nil {
		panic(err)
	}
	annotations := filled.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	if annotations[versionKey] = version; options != "" {
		annotations["argocd.argoproj.io/sync-options"] = options
	}
	filled.SetAnnotations(annotations)
	return must(manifest.New(filled.Object))
}

func databaseCRD() *manifest.Document {
	return must(manifest.Parse(must(os.ReadFile("testdata/database.yaml")))).Documents[0]
}

// newPairPredictor predicts for Argo CD 3.5, which reconciles RBAC objects only before a client-side apply.
func newPairPredictor(kubeVersion string) func(pair) update.Prediction {
	var predictor update.Predictor
	definition := databaseCRD()
	sync := update.Sync{Namespace: "default", ArgoCD: argoversion.Version{Major: 3, Minor: 5}, KubeVersion: kubeVersion}
	return func(p pair) update.Prediction {
		return predictor.Predict(p.before, p.after, sync, func() *manifest.Document { return definition })
	}
}

func TestUpdates(t *testing.T) {
	predict := newPairPredictor("")
	for _, p := range loadPairs(t) {
		got := predict(p)
		if got.Action != p.want || (got.Action == change.Refused) != (len(got.Findings) > 0) {
			t.Errorf("%s: got %+v, want %s", p.name, got, p.want)
		}
		for _, f := range got.Findings {
			if text := f.Message + f.Remedy; strings.Contains(text, "hunter2") || strings.Contains(text, p.after.Name) || f.Remedy == "" {
				t.Errorf("%s: shows a value or the object's name, or has no remedy: %+v", p.name, f)
			}
		}
	}
}

func BenchmarkPredict(b *testing.B) {
	predict, seen := newPairPredictor(""), map[string]bool{}
	for _, p := range loadPairs(b) {
		if kind := p.after.Kind; !seen[kind] && slices.Contains([]string{"Deployment", "Service", "Database"}, kind) {
			seen[kind] = true
			b.Run(kind, func(b *testing.B) {
				for b.Loop() {
					predict(p)
				}
			})
		}
	}
}
