//go:build servers && linux

package argocdtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report"
)

// TestSameResultsAsArgoCD runs the corpus through Argo CD and through `sluice run`. Both must generate the same
// Applications, render the same objects and fail on the same inputs.
func TestSameResultsAsArgoCD(t *testing.T) {
	c := readCorpus(t)
	serveCharts(t)
	clone := serveRepositories(t, c.files)
	ours := hydrateCorpus(t, clone, "--var=inventory=clusters.yaml")
	argo := startReferenceArgoCD(t, c)
	setFailures := argo.generate(t, c.sets)
	theirs := argo.render(t, c.applications)

	// Only cases that produce output in both count towards the minimum size of the corpus.
	var rendered, generating, generated int
	for _, name := range slices.Sorted(maps.Keys(c.applications)) {
		t.Run("Application/"+name, func(t *testing.T) {
			if app := c.applications[name]; app.fails+app.rule != "" {
				expectArgoError(t, theirs[name].failure, app.fails)
				ours.expectErrorRule(t, name, app.rule)
				expect(t, "whether it is published", ours.folders[name] != "", app.rule == "")
				return
			}
			ours.expectSame(t, name, theirs[name])
			rendered += min(1, len(theirs[name].objects))
		})
	}
	for _, name := range slices.Sorted(maps.Keys(c.sets)) {
		t.Run("ApplicationSet/"+name, func(t *testing.T) {
			set, members := c.sets[name], 0
			expectArgoError(t, setFailures[name], set.fails)
			ours.expectErrorRule(t, "ApplicationSet/"+name, set.rule)
			for app, v := range theirs {
				if v.set == name {
					members++
					t.Run(app, func(t *testing.T) { ours.expectSame(t, app, v) })
				}
			}
			generating, generated = generating+min(1, members), generated+members
		})
	}
	for name := range ours.folders {
		if theirs[name] == nil {
			t.Errorf("Sluice published %s, which Argo CD doesn't generate", name)
		}
	}

	t.Logf("%d Applications, of which %d render objects; %d sets, of which %d generate %d Applications", len(c.applications), rendered, len(c.sets), generating, generated)
	if rendered < 60 || generating < 30 {
		t.Error("want at least 60 Applications that render objects, and 30 sets that generate Applications")
	}
}

// expectArgoError checks that message contains part. If part is empty, message must be empty.
func expectArgoError(t *testing.T, message, part string) {
	t.Helper()
	if !strings.Contains(message, part) || part == "" && message != "" {
		t.Errorf("want an error about %q from Argo CD, got %q", part, message)
	}
}

// sluiceResult is Sluice's output for the corpus.
type sluiceResult struct {
	report.Report
	// dir is a checkout of the branch. folders maps each Application to its cluster's folder.
	dir     string
	folders map[string]string
}

func hydrateCorpus(t *testing.T, clone *repository, flags ...string) sluiceResult {
	t.Helper()
	h := sluiceResult{dir: t.TempDir(), folders: map[string]string{}}
	cmd := exec.Command("sluice", append([]string{"-C", clone.dir, "run", "--report=-", "--var=argocd_version=3.2", "--var=absent_api_versions=*"}, flags...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() > 1 || json.Unmarshal(stdout, &h.Report) != nil || !h.Complete() {
		t.Fatalf("want a report of a whole run, got %v\n%s", err, &stderr)
	}
	clone.git(t, "worktree", "add", h.dir, "rendered")
	if strings.Contains(string(stdout)+stderr.String()+clone.git(t, "log", "--patch", "sluice-state/rendered", "rendered"), "never-printed") {
		t.Error("a cluster's token is in the output")
	}
	folders, err := filepath.Glob(filepath.Join(h.dir, "clusters/*/*"))
	check(t, err)
	for _, folder := range folders {
		h.folders[filepath.Base(folder)] = filepath.Base(filepath.Dir(folder))
	}
	return h
}

// errorsOf returns the rules and messages of the errors of an Application or ApplicationSet.
func (h sluiceResult) errorsOf(subject string) (rules, messages []string) {
	for _, f := range h.Findings {
		if f.Severity == finding.Error && (f.File == "manifests/"+subject+".yaml" || slices.Contains(slices.Concat(f.Applications, f.Objects), subject)) {
			rules, messages = append(rules, f.Rule), append(messages, f.Message)
		}
	}
	return rules, messages
}

// expectErrorRule checks that an Application or ApplicationSet has errors of exactly that rule, or none if rule is empty.
func (h sluiceResult) expectErrorRule(t *testing.T, subject, rule string) {
	t.Helper()
	rules, messages := h.errorsOf(subject)
	slices.Sort(rules)
	if got := strings.Join(slices.Compact(rules), ", "); got != rule {
		t.Fatalf("want the rule %q from Sluice, got %q: %q", rule, got, messages)
	}
}

// expectSame compares an Application's manifest and its objects with Argo CD's.
func (h sluiceResult) expectSame(t *testing.T, name string, theirs *argoResult) {
	t.Helper()
	if theirs.failure != "" {
		t.Fatalf("Argo CD: %s", theirs.failure)
	}
	h.expectErrorRule(t, name, "")
	if h.folders[name] == "" {
		t.Fatal("Sluice didn't publish it")
	}
	published := readObjects(t, filepath.Join(h.dir, "argocd/clusters", h.folders[name], name+".yaml"))[0]
	expect(t, "the Application", withoutSource(t, published), withoutSource(t, theirs.manifest))
	namespace, _, _ := unstructured.NestedString(published, "spec", "destination", "namespace")
	objects := readObjects(t, filepath.Join(h.dir, "clusters", h.folders[name], name, "manifest.yaml"))
	expect(t, "the objects", byIdentity(asApplied(objects), namespace), byIdentity(asApplied(theirs.objects), namespace))
}

// readObjects decodes a file with the same library as Argo CD.
func readObjects(t *testing.T, name string) (objects []fields) {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	for decoder := kubeyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		if check(t, err); object != nil {
			objects = append(objects, object.Object)
		}
	}
}

// withoutSource returns the parts of an Application that must not change when it is pointed at the branch.
func withoutSource(t *testing.T, app fields) any {
	t.Helper()
	var kept struct {
		Metadata struct {
			Name, Namespace     string
			Labels, Annotations map[string]string
			Finalizers          []string
		}
		Spec fields
	}
	text, err := json.Marshal(app)
	check(t, errors.Join(err, json.Unmarshal(text, &kept)))
	if delete(kept.Metadata.Annotations, "argocd.argoproj.io/manifest-generate-paths"); len(kept.Metadata.Annotations) == 0 {
		kept.Metadata.Annotations = nil
	}
	for _, key := range []string{"source", "sources", "sourceHydrator"} {
		delete(kept.Spec, key)
	}
	// Argo CD doesn't store empty fields.
	maps.DeleteFunc(childMap(kept.Spec, "destination"), func(_ string, value any) bool { return value == "" })
	return kept
}

// A Helm test is applied if it also has one of these phases. This is written apart from Sluice's own decision, so that it checks it.
var (
	argoPhase   = regexp.MustCompile(`\b(PreSync|Sync|PostSync|SyncFail)\b`)
	helmPhase   = regexp.MustCompile(`\b(pre|post)-(install|upgrade)\b`)
	deletePhase = regexp.MustCompile(`\b(pre-d|post-d|PreD|PostD)elete\b`)
)

// asApplied removes what Argo CD renders but the branch may omit: its tracking annotation, and the Helm tests that it never applies.
func asApplied(objects []fields) (kept []fields) {
	for _, object := range objects {
		unstructured.RemoveNestedField(object, "metadata", "annotations", "argocd.argoproj.io/tracking-id")
		// Adding that annotation also turns a null value of another into an empty string.
		u := unstructured.Unstructured{Object: object}
		annotations := u.GetAnnotations()
		if u.SetAnnotations(annotations); len(annotations) == 0 {
			u.SetAnnotations(nil)
		}
		helm, argo := annotations["helm.sh/hook"], annotations["argocd.argoproj.io/hook"]
		if !strings.Contains(strings.ToLower(helm), "test") || argoPhase.MatchString(argo) || helmPhase.MatchString(helm) && argo != "Skip" || deletePhase.MatchString(helm+" "+argo) {
			kept = append(kept, object)
		}
	}
	return kept
}

// byIdentity groups objects by identity. Order matters only within a group, because Argo CD applies the last duplicate.
func byIdentity(objects []fields, namespace string) map[string][]fields {
	groups := map[string][]fields{}
	for _, object := range objects {
		u := unstructured.Unstructured{Object: object}
		key := path.Join(u.GroupVersionKind().GroupKind().String(), cmp.Or(u.GetNamespace(), namespace), u.GetName())
		groups[key] = append(groups[key], object)
	}
	return groups
}
