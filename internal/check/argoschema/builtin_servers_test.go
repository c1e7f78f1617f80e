//go:build servers

package argoschema

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "write builtin.json from the pinned Argo CD")

// After pinning another Argo CD in internal/testtools/argocd, run this test with -update, and correct additions.
func TestBuiltinMatchesArgoCD(t *testing.T) {
	module, err := exec.Command("go", "list", "-C", "../../testtools/argocd", "-f", "{{.Module.Dir}}", "-find", "github.com/argoproj/argo-cd/v3/cmd").Output()
	if err != nil {
		t.Fatal(err)
	}
	captured := types{}
	for _, kind := range Kinds() {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "manifests", "crds", strings.ToLower(kind)+"-crd.yaml"))
		if err == nil {
			text, err = yaml.YAMLToJSON(text)
		}
		if err != nil {
			t.Fatal(err)
		}
		root, err := readDefinition(kind, text)
		if err != nil {
			t.Fatal(err)
		}
		captured.addKind(kind, root)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(captured)) {
		line, _ := json.Marshal(captured[name])
		lines = append(lines, `"`+name+`":`+string(line))
	}
	got := "{\n" + strings.Join(lines, ",\n") + "\n}\n"
	if *update {
		if err := os.WriteFile("builtin.json", []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(builtinTypes), got); diff != "" {
		t.Errorf("builtin.json differs from Argo CD's definitions (-built in +Argo CD):\n%s", diff)
	}
}
