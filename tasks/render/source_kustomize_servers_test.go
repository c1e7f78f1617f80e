//go:build servers

package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// TestAgreementWithKustomize edits and builds each case with the kustomize binary, as Argo CD would, and compares the output.
func TestAgreementWithKustomize(t *testing.T) {
	for _, e := range kustomizeCases() {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			s, root := fixture{files: with(overlayFiles(), e.extraFiles), sources: e.sources, options: e.options}, t.TempDir()
			for name, content := range s.files {
				name = filepath.Join(root, name)
				if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := buildWithBinary(t, filepath.Join(root, "k"), s.parse(t)[0].Kustomize, e.options)
			got := s.render(t)
			if finding.HasError(got.findings) != (err != nil) || got.json() != want.json() {
				t.Errorf("got %s %v\nwant %s %v", got.json(), got.findings, want.json(), err)
			}
		})
	}
}

func buildWithBinary(t *testing.T, dir string, edits *application.Kustomize, options string) (o outcome, _ error) {
	build := append([]string{"build", ".", "--helm-kube-version", "1.34.2"}, strings.Fields(options)...)
	var commands [][]string
	if edits != nil {
		commands = editCommands(dir, *edits)
		appendPatches(t, filepath.Join(dir, "kustomization.yaml"), edits.Patches)
	}
	var output []byte
	for _, args := range append(commands, build) {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "kustomize", args...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		var err error
		if output, err = cmd.Output(); cmd.ProcessState == nil {
			t.Fatal(err)
		} else if err != nil {
			return o, fmt.Errorf("%s: %s", args, &stderr)
		}
	}
	texts, err := manifest.Split(output)
	for _, text := range texts {
		parsed, err := manifest.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, document := range parsed.Documents {
			o.objects = append(o.objects, manifest.Object{Document: document})
		}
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

// appendPatches adds patches to a kustomization file that has none.
func appendPatches(t *testing.T, file string, patches []json.RawMessage) {
	if len(patches) == 0 {
		return
	}
	before, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	field, err := yaml.Marshal(map[string][]json.RawMessage{"patches": patches})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, append(before, field...), 0o644); err != nil {
		t.Fatal(err)
	}
}
