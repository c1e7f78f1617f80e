package branch

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func TestArgoApplicationKeepsAllButTheSource(t *testing.T) {
	layout := Layout{Branch: "rendered", BootstrapSettings: BootstrapSettings{RepoURL: "https://git.example.com/fleet.git", Namespace: "argocd", Project: "default"}}
	document, err := layout.ArgoApplication(&application.Application{
		Name: "web-prod", Cluster: &application.Cluster{Name: "prod"}, Destination: application.Destination{Name: "prod", Namespace: "shop"},
		ArgoCD: application.ArgoCD{
			Project: "shop", Labels: map[string]string{"tier": "1"}, Finalizers: []string{application.ResourcesFinalizer},
			Annotations:       map[string]string{generatePaths: "/values", "argocd.argoproj.io/sync-wave": "2"},
			SyncPolicy:        json.RawMessage(`{"automated":{"prune":true},"retry":{"limit":10000000}}`),
			IgnoreDifferences: json.RawMessage(`[{"kind":"Deployment","jsonPointers":["/spec/replicas"]}]`),
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = header + `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    argocd.argoproj.io/manifest-generate-paths: "."
    argocd.argoproj.io/sync-wave: "2"
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  labels:
    tier: "1"
  name: web-prod
  namespace: argocd
spec:
  destination:
    name: prod
    namespace: shop
  ignoreDifferences:
  - jsonPointers:
    - /spec/replicas
    kind: Deployment
  project: shop
  source:
    directory:
      include: "*"
    path: clusters/prod/web-prod
    repoURL: https://git.example.com/fleet.git
    targetRevision: rendered
  syncPolicy:
    automated:
      prune: true
    retry:
      limit: 10000000
`
	if got := string(argoFileContent(document)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func FuzzObjectFileNames(f *testing.F) {
	f.Add("ClusterRole", "sys:Admin", "sys:admin", "")
	f.Add("HelmChart", strings.Repeat("n", 253), strings.Repeat("n", 252)+"m", "z")
	f.Add("CON", "", "", "../x")
	f.Add("ConfigMap", "a", "a_1", "名前")
	safe := regexp.MustCompile(`^[a-z0-9-]*[a-z0-9._-]{1,235}\.yaml$`)
	f.Fuzz(func(t *testing.T, kind, first, second, namespace string) {
		var list []manifest.Object
		for i := range 12 {
			list = append(list, manifest.Object{Document: &manifest.Document{
				APIVersion: "example.com/v1", Kind: kind, Name: []string{first, first, second}[i%3], Namespace: []string{namespace, "", "b", "a"}[i%4],
			}})
		}
		names := objectFileNames(list)
		for i, name := range names {
			if !safe.MatchString(name) || len(name) > 255 || slices.Index(names, name) != i {
				t.Errorf("%q is unsafe or taken", name)
			}
			for j := range i {
				if list[j].Name == list[i].Name && names[j] > name {
					t.Errorf("Argo CD would read %s after %s, and keep the wrong one", names[j], name)
				}
			}
		}
	})
}

func TestNamesThatCannotBeFolders(t *testing.T) {
	for name, valid := range map[string]bool{
		"prod-eu.1": true, "東京": true, "Prod_EU": true,
		"": false, "..": false, ".git": false, "git~1": false, "a/b": false, "a:b": false, "a\nb": false, "a.": false, "_empty": false, strings.Repeat("a", 251): false,
	} {
		if err := CheckNames(&application.Application{Name: "x", Cluster: &application.Cluster{Name: name}}); (err == nil) != valid {
			t.Errorf("%q returns %v", name, err)
		}
	}
}
