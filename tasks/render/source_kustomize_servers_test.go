//go:build servers

package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/testkit/kustomizetree" //nolint:depguard // Only this test imports it.
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the first random Kustomize tree")
	trees = flag.Uint64("trees", 30, "how many random Kustomize trees to compare")
)

// TestAgreementWithKustomize edits and builds each case with the kustomize binary, as Argo CD would, and compares the output.
func TestAgreementWithKustomize(t *testing.T) {
	for _, e := range append(kustomizeCases(), remoteKustomizeCases(t)...) {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			_, _ = compareWithKustomize(t, fixture{files: with(overlayFiles(), e.extraFiles), sources: e.sources, options: e.options}) // It reports any difference itself.
		})
	}
}

func TestAgreementOnRandomKustomizeTrees(t *testing.T) {
	var refused, objects atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d trees: Kustomize refused %d, and built %d objects from the others", *trees, refused.Load(), objects.Load())
	})
	for n := *seed; n < *seed+*trees; n++ {
		t.Run(fmt.Sprint("seed ", n), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(n, 0))
			tree := kustomizetree.New(random, "tree")
			s := fixture{files: tree.Files, sources: "[" + string(asJSON(tree.Source)) + "]", options: "--enable-helm"}
			if random.IntN(4) == 0 {
				s.options += " --load-restrictor LoadRestrictionsNone"
			}
			count, err := compareWithKustomize(t, s)
			if objects.Add(int64(count)); err != nil {
				refused.Add(1)
			}
		})
	}
}

// compareWithKustomize returns how many objects the binary built, or its error. With -artifacts, the files are kept.
func compareWithKustomize(t *testing.T, s fixture) (objects int, refusal error) {
	root, source := t.ArtifactDir(), s.parse(t)[0]
	for name, content := range s.files {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, refusal := buildWithBinary(t, filepath.Join(root, source.Path), source.Kustomize, s.options)
	got := s.render(t)
	if finding.HasError(got.findings) != (refusal != nil) {
		t.Errorf("%s %s\nSluice: %v\nKustomize: %v", s.sources, s.options, got.findings, refusal)
	} else if diff := cmp.Diff(applied(want), applied(got)); diff != "" {
		t.Errorf("%s %s (-Kustomize +Sluice):\n%s", s.sources, s.options, diff)
	}
	for _, object := range got.objects {
		if _, exists := s.files[object.File]; !exists && !strings.Contains(object.File, "://") && !strings.Contains(object.File, "/templates/") {
			t.Errorf("%s is said to come from %q", object.Label(), object.File)
		}
	}
	return len(want.objects), refusal
}

// applied returns the YAML of the objects, without the Helm tests that Argo CD never applies.
func applied(o outcome) (all []string) {
	for _, object := range o.objects {
		if !object.IsUnusedTest() {
			all = append(all, string(object.YAML))
		}
	}
	return all
}

// buildWithBinary edits and builds as Argo CD does.
func buildWithBinary(t *testing.T, dir string, edits *application.Kustomize, options string) (o outcome, err error) {
	var output []byte
	run := func(commands ...[]string) {
		for _, args := range commands {
			if err != nil {
				return
			}
			var stderr bytes.Buffer
			cmd := exec.CommandContext(t.Context(), "kustomize", args...)
			cmd.Dir, cmd.Stderr = dir, &stderr
			if output, err = cmd.Output(); cmd.ProcessState == nil {
				t.Fatal(err)
			} else if err != nil {
				err = fmt.Errorf("%s: %s", args, &stderr)
			}
		}
	}
	if edits != nil {
		run(editCommands(dir, *edits)...)
		appendPatches(t, dir, edits.Patches)
	}
	if run(append([]string{"build", ".", "--helm-kube-version", "1.34.2", "--helm-api-versions", "cluster.example/v1"}, strings.Fields(options)...)); err != nil {
		return o, err
	}
	documents, err := manifest.ParseStream(output)
	for _, document := range documents {
		o.objects = append(o.objects, manifest.Object{Document: document})
	}
	return o, err
}

func editCommands(dir string, e application.Kustomize) (commands [][]string) {
	add := func(words string, flags map[string]bool, args ...string) {
		if len(args) == 0 || args[0] == "" {
			return
		}
		command := strings.Fields("edit " + words)
		for flag, isSet := range flags {
			if isSet {
				command = append(command, flag)
			}
		}
		commands = append(commands, append(command, args...))
	}
	pairs := func(of map[string]string) (args []string) {
		for key, value := range of {
			args = append(args, key+":"+value)
		}
		return args
	}
	add("set nameprefix --", nil, e.NamePrefix)
	add("set namesuffix --", nil, e.NameSuffix)
	add("set image", nil, e.Images...)
	for _, replica := range e.Replicas {
		add("set replicas", nil, replica.Name+"="+replica.Count.String())
	}
	add("add label", map[string]bool{"--force": e.ForceCommonLabels, "--without-selector": e.LabelWithoutSelector, "--include-templates": e.LabelIncludeTemplates}, pairs(e.CommonLabels)...)
	add("add annotation", map[string]bool{"--force": e.ForceCommonAnnotations}, pairs(e.CommonAnnotations)...)
	add("set namespace --", nil, e.Namespace)
	add("add component", nil, slices.DeleteFunc(e.Components, func(component string) bool {
		_, err := os.Stat(filepath.Join(dir, component))
		return err != nil && e.IgnoreMissingComponents
	})...)
	return commands
}

func appendPatches(t *testing.T, dir string, patches []json.RawMessage) {
	if len(patches) == 0 {
		return
	}
	files, _ := filepath.Glob(filepath.Join(dir, "[kK]ustomization*"))
	text, err := os.ReadFile(files[0])
	var fields map[string]any
	if err := errors.Join(err, yaml.Unmarshal(text, &fields)); err != nil {
		t.Fatal(err)
	}
	all, _ := fields["patches"].([]any)
	for _, patch := range patches {
		all = append(all, patch)
	}
	fields["patches"] = all
	text, err = yaml.Marshal(fields)
	if err := errors.Join(err, os.WriteFile(files[0], text, 0o644)); err != nil {
		t.Fatal(err)
	}
}
