package appset

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

// testOptions returns options for Argo CD 3.4 with two remote clusters and one repository.
func testOptions(files map[string]string) Options {
	tree := sourcetest.Tree(files)
	return Options{
		Version: argoversion.Version{Major: 3, Minor: 4},
		Inventory: inventory.Inventory{
			{Name: "Prod_East", Object: "a", Server: "https://east.example", Labels: map[string]string{"env": "prod"},
				Annotations: map[string]string{"argocd.argoproj.io/tracking-id": "tracked"}},
			{Name: "dev", Object: "b", Server: "https://dev.example", Labels: map[string]string{"env": "dev"}},
		},
		Tree: func(_ context.Context, url, _ string) (*source.Tree, error) {
			if url != "repo" {
				return nil, finding.Errorf("repository-unreachable", "no %s", url)
			}
			return tree, nil
		},
	}
}

// setJSON builds an ApplicationSet from a spec in YAML. It fills in the template's name, project and destination if missing.
func setJSON(t testing.TB, spec string) []byte {
	t.Helper()
	var fields object
	if err := yaml.Unmarshal([]byte(spec), &fields); err != nil {
		t.Fatal(err)
	}
	own, _ := fields["template"].(object)
	template := mergeTemplate(own, object{"metadata": object{"name": "app"}, "spec": object{"project": "default"}})
	if inner := template["spec"].(object); inner["destination"] == nil {
		inner["destination"] = object{"name": "dev"}
	}
	fields["template"] = template
	text, err := json.Marshal(object{"metadata": object{"name": "set", "namespace": "argocd"}, "spec": fields})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func mustGenerate(t *testing.T, spec string, options Options) Result {
	t.Helper()
	result, err := Generate(t.Context(), setJSON(t, spec), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func expectFinding(t *testing.T, err error, rule, part string) (position string) {
	t.Helper()
	f, _ := errors.AsType[finding.Finding](err)
	if f.Rule != rule || !strings.Contains(f.Message, part) {
		t.Errorf("want %s about %q, got %s: %v", rule, part, f.Rule, err)
	}
	return f.Position()
}

func names(applications []Application) (all []string) {
	for _, app := range applications {
		all = append(all, app.Name)
	}
	return all
}

func version(t *testing.T, text string) argoversion.Version {
	t.Helper()
	v, err := argoversion.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}
