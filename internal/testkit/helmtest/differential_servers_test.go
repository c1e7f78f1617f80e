//go:build servers

package helmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// helm4Oracle is the program that .ci/helm installs.
func helm4Oracle(t *testing.T, variable string) oracle {
	program, err := exec.LookPath("helm4")
	if err != nil {
		t.Fatal(err)
	}
	// Helm 4.2 has Kubernetes 1.36's client and the engine 1.37's, which differ in these.
	return oracle{program, variable, `without .Capabilities.APIVersions
		"lifecycle.k8s.io/v1alpha1" "scheduling.k8s.io/v1alpha2" "scheduling.k8s.io/v1alpha3" "storagemigration.k8s.io/v1" | sortAlpha`}
}

func TestExampleFleetEqualsHelm4(t *testing.T) {
	compareExampleFleet(t, helm4Oracle(t, "helm_version=4"))
}
func TestRandomLayersEqualHelm4(t *testing.T) {
	compareRandomLayers(t, helm4Oracle(t, "helm_version=4"))
}

func TestPitfallsEqualHelm3(t *testing.T) { comparePitfalls(t, helm3Oracle(t)) }
func TestPitfallsEqualHelm4(t *testing.T) { comparePitfalls(t, helm4Oracle(t, "argocd_version=3.5")) }

func TestHelm3sChartsEqualHelm4(t *testing.T) {
	compareHelmsCharts(t, helm4Oracle(t, "helm_version=4"), goCommand(t, "list", "-m", "-f", "{{.Dir}}", "helm.sh/helm/v3"))
}

func TestHelm4sChartsEqualHelm4(t *testing.T) {
	compareHelmsCharts(t, helm4Oracle(t, "helm_version=4"), goCommand(t, "list", "-C", "../..", "-m", "-f", "{{.Dir}}", "helm.sh/helm/v4"))
}

// pitfalls are charts on which the two engines part ways, or a renderer might part from both. layer.yaml is given with --values.
func pitfalls(o oracle) map[string]map[string]string {
	const dump = "{apiVersion: example.com/v1, kind: Dump, metadata: {name: {{ .Chart.Name }}}, dump: {{ toJson (%s) }} }\n"
	dumping := func(expression string) string { return fmt.Sprintf(dump, expression) }
	withChild := func(file, text string) map[string]string {
		return map[string]string{
			"charts/s/Chart.yaml": "{apiVersion: v2, name: s, version: 1.0.0}", "charts/s/values.yaml": "r: {cpu: 1, mem: 2}",
			"charts/s/templates/a.yaml": dumping(".Values"), file: text,
		}
	}
	scalar := func(kind, name, ending string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\ntext: |+\n  a%s", kind, name, ending)
	}
	return map[string]map[string]string{
		"null-in-parent": withChild("values.yaml", "s: {r: {cpu: null}}"),
		"null-in-layer":  withChild("layer.yaml", "s: {r: {cpu: null}}"),
		"null-default":   {"values.yaml": "nul: null\nm: {nul: null}", "templates/a.yaml": dumping(`list (hasKey .Values "nul") .Values`)},
		"capabilities":   {"templates/a.yaml": dumping(`list (` + o.apis + `) .Capabilities.KubeVersion .Capabilities.KubeVersion.GitVersion (substr 0 3 .Capabilities.HelmVersion.Version)`)},
		"objects": {
			"Chart.yaml":       "{apiVersion: v2, name: objects, version: 1.0.0, keywords: [b, a], maintainers: [{name: m}], annotations: {a: b}, home: h, sources: [s], description: d, icon: i, condition: c, tags: t, appVersion: v, deprecated: true, kubeVersion: '>1.0', type: application}",
			"templates/a.yaml": dumping(`list .Chart .Release .Template (typeOf .Values) (typeOf .Chart.Keywords)`),
		},
		"documents": {
			"values.yaml": "a: {b: 1}\nc: 1\n---\na: {d: 2}", "layer.yaml": "---\na: null\r\n--- # more\r\na: {e: 3}\ntext: |\n  no final newline",
			"templates/a.yaml": dumping(".Values"),
		},
		"endings": {
			"templates/a.yaml": scalar("Service", "a", " \n\n"), "templates/b.yaml": scalar("Service", "b", " \n   \n"),
			"templates/c.yaml": scalar("ConfigMap", "c", ""),
		},
		"endings-before-a-comment": {"templates/a.yaml": scalar("Service", "a", " \n\n"), "templates/b.yaml": "# nothing"},
		"imports": {
			"Chart.yaml":          "{apiVersion: v2, name: imports, version: 1.0.0, dependencies: [{name: s, version: 1.0.0, alias: t, import-values: [e, {child: r, parent: q}]}, {name: s, version: 1.0.0, tags: [more]}]}",
			"charts/s/Chart.yaml": "{apiVersion: v2, name: s, version: 1.0.0}", "charts/s/values.yaml": "r: {cpu: 1, nul: null}\nexports: {e: {x: 1}}",
			"charts/s/templates/a.yaml": dumping("list .Chart .Template"), "layer.yaml": "tags: {more: false}", "templates/a.yaml": dumping("list .Values .Chart.Dependencies"),
		},
	}
}

func comparePitfalls(t *testing.T, o oracle) {
	helm, s := o.start(t)
	var config string
	for name, files := range pitfalls(o) {
		s.Write(name+"/Chart.yaml", "{apiVersion: v2, name: "+name+", version: 1.0.0}")
		s.Write(name+"/layer.yaml", "")
		for file, text := range files {
			s.Write(name+"/"+file, text)
		}
		config += fmt.Sprintf(pitfallApplication, name)
	}
	s.Write("applications.yaml", config)
	s.Write("inline.yaml", "inline: {size: 2000000, flag: yes}\nbig: outranked\n")
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	out := t.TempDir()
	s.Exec("sluice", "render", "--out", out, "--var", "repo_url=https://example.com/charts.git")
	for name := range pitfalls(o) {
		got, err := os.ReadFile(filepath.Join(out, "clusters", "in-cluster", name, "manifest.yaml"))
		s.Check(err)
		s.ExpectSameObjects(name, string(got), s.Exec(helm, append(templateArgs("release", name, "inner", name+"/layer.yaml", "inline.yaml"),
			"--kube-version", "1.30.2", "--api-versions", "example.com/v1/Dump",
			"--set", "big=1000000", "--set", `commas=a\,b`, "--set", "list={1,x}", "--set-string", "forced=true", "--set-file", "file="+name+"/Chart.yaml")...))
	}
}

const pitfallApplication = `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: tests}
  source:
    repoURL: https://example.com/charts.git
    path: %[1]s
    helm:
      releaseName: release
      namespace: inner
      kubeVersion: v1.30.2-eks-1
      apiVersions: [example.com/v1/Dump]
      valueFiles: [layer.yaml]
      values: "inline: {size: 2000000, flag: yes}\nbig: outranked\n"
      parameters: [{name: big, value: "1000000"}, {name: commas, value: "a,b"}, {name: list, value: "{1,x}"}, {name: forced, value: "true", forceString: true}]
      fileParameters: [{name: file, path: Chart.yaml}]
`
