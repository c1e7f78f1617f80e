package render

import (
	"os"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "nginx:1"}]}
`

// overlayFiles has an overlay in k, a base, a component and a chart.
func overlayFiles() files {
	return files{
		"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": deployment,
		"k/kustomization.yaml":     "resources: [../base]\nnamePrefix: old-\nnamespace: old\ncommonAnnotations: {team: a}\nimages: [{name: nginx, newName: mirror/nginx, newTag: '2'}]\n",
		"extra/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nconfigMapGenerator: [{name: extra, literals: [a=b]}]\n",
		"k/charts/web/Chart.yaml":  chartYAML, "k/charts/web/values.yaml": "k: default\nkept: 1\n",
		"k/charts/web/templates/v.yaml": configMap("'{{ .Release.Name }}'") + "data: {seen: '{{ .Values.k }} {{ .Values.kept }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }}'}\n",
		"k/charts/web/crds/c.yaml":      "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: crd}\n",
		"k/v.yaml":                      "k: file\n",
	}
}

// kustomizeCases are also compared with the kustomize binary.
func kustomizeCases() []testCase {
	edit := func(settings string) string { return "path: k, kustomize: {" + settings + "}" }
	file := func(name, text, has, fails string) testCase {
		return testCase{name: name, sources: "path: k", extraFiles: files{"k/kustomization.yaml": text}, has: has, fails: fails}
	}
	chart := func(name, text, has string) testCase {
		e := file(name, text, has, "")
		e.options = "--enable-helm"
		return e
	}
	refused := func(name, text, fails string) testCase {
		e := chart(name, text, "")
		e.fails = fails
		return e
	}
	and := func(e testCase, more files) testCase {
		e.extraFiles = with(e.extraFiles, more)
		return e
	}
	const generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: web, releaseName: r, valuesFile: v.yaml, valuesInline: {path: \"https://a.example\"}}"
	const template = "k/charts/web/templates/v.yaml"
	tenant := func(name string) string {
		return "resources: [../shared]\nnamePrefix: " + name + "-\nnamespace: " + name
	}
	options := func(e testCase, flags string) testCase {
		e.options = flags
		return e
	}
	return []testCase{
		{name: "no edits", sources: "path: k", has: `"name":"old-web","namespace":"old"`},
		{name: "names are replaced", sources: edit("namePrefix: new-, nameSuffix: -x, namespace: new"), has: `"name":"new-web-x","namespace":"new"`},
		{name: "an image's entry is replaced", sources: edit("images: ['nginx:3']"), has: `"image":"nginx:3"`},
		{name: "a star keeps the name", sources: edit("images: ['nginx=*:3']"), has: `"image":"mirror/nginx:3"`},
		{name: "a digest", sources: edit("images: ['nginx=r.example:5000/n@sha256:ab']"), has: `"image":"r.example:5000/n@sha256:ab"`},
		{name: "an image without a new name or tag", sources: edit("images: [nginx]"), fails: "kustomize-override"},
		{name: "replicas", sources: edit("replicas: [{name: web, count: '4'}]"), has: `"replicas":4`},
		{name: "labels", sources: edit("commonLabels: {l: v}"), has: `"matchLabels":{"app":"web","l":"v"}`},
		{name: "labels without selector", sources: edit("commonLabels: {l: v}, labelWithoutSelector: true"), has: `"matchLabels":{"app":"web"}},"template":{"metadata":{"annotations":{"team":"a"},"labels":{"app":"web"}}`},
		{name: "labels in templates", sources: edit("commonLabels: {l: v}, labelWithoutSelector: true, labelIncludeTemplates: true"), has: `"matchLabels":{"app":"web"}},"template":{"metadata":{"annotations":{"team":"a"},"labels":{"app":"web","l":"v"}}`},
		{name: "an annotation that is already set", sources: edit("commonAnnotations: {team: b}"), fails: "kustomize-override k/kustomization.yaml: the kustomization already has team"},
		{name: "a forced annotation", sources: edit("commonAnnotations: {team: 'b: c'}, forceCommonAnnotations: true"), has: `"team":"b: c"`},
		{name: "a patch", sources: edit(`patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/replicas, value: 7}'}]`), has: `"replicas":7`},
		{name: "a component", sources: edit("components: [../extra]"), has: `"name":"old-extra-`},
		{name: "a missing component", sources: edit("components: [../gone]"), fails: "kustomize-error k/kustomization.yaml"},
		{name: "a missing component, ignored", sources: edit("components: [../gone], ignoreMissingComponents: true"), names: "old-web"},

		file("generators", "configMapGenerator: [{name: c, files: [v.yaml, other=v.yaml]}]", `{"other":"k: file\n","v.yaml":"k: file\n"}`, ""),
		file("old fields", "bases: [../base]\ncommonLabels: {l: v}\nimageTags: [{name: nginx, newTag: '5'}]", `"nginx:5"`, ""),
		file("replacements", "resources: [../base]\nreplacements: [{source: {kind: Deployment}, targets: [{select: {kind: Deployment}, fieldPaths: [metadata.labels.copy], options: {create: true}}]}]", `"copy":"web"`, ""),
		file("a built-in plugin", "resources: [../base]\ntransformers:\n- |\n  apiVersion: builtin\n  kind: PrefixTransformer\n  metadata: {name: p}\n  prefix: p-\n  fieldSpecs: [{path: metadata/name}]\n", `"p-web"`, ""),
		file("nothing", "resources: []", "", ""),
		file("an empty file", "", "", "kustomize-error"),
		file("a missing resource", "resources:\n- ../base\n- gone.yaml", "", "kustomize-error k/kustomization.yaml:3: k/gone.yaml doesn't exist"),
		file("an unknown field", "resources: [../base]\nnamePrefx: a", "", "kustomize-error k/kustomization.yaml:2"),
		file("a cycle", "resources: [../k]", "", "kustomize-error"),
		file("a file outside the folder", "resources: [../base/web.yaml]", "", "kustomize-error"),
		options(file("a file outside the folder, allowed", "resources: [../base/web.yaml]", `"name":"web"`, ""), "--load-restrictor LoadRestrictionsNone"),
		options(file("the managed-by flag", "resources: [../base]", `"app.kubernetes.io/managed-by":"kustomize-v5.8.1"`, ""), "--enable-alpha-plugins --enable-managedby-label"),
		options(file("Helm turned off", "helmCharts: [{name: web}]", "", "kustomize-error"), "--enable-helm=false"),
		and(options(file("API versions as a flag", "helmCharts: [{name: web}]", `"has":"true"`, ""), "--enable-helm --helm-api-versions=flag.example/v1"),
			files{template: configMap("c") + `data: {has: '{{ .Capabilities.APIVersions.Has "flag.example/v1" }}'}`}),

		file("a chart, not enabled", "helmCharts: [{name: web}]", "", "kustomize-error k/kustomization.yaml:1: helmCharts needs"),
		chart("a chart", "helmCharts: [{name: web, releaseName: r, namespace: ns}]", `"default 1 ns v1.34.2"`),
		chart("a chart's CRDs", "namePrefix: p-\nhelmCharts: [{name: web, releaseName: r, namespace: ns, includeCRDs: true}]", `"name":"crd"`),
		chart("a chart's values", "namespace: top\nhelmCharts: [{name: web, releaseName: r, valuesFile: v.yaml, valuesInline: {kept: 2}}]", `"file 2 top v1.34.2"`),
		chart("a chart's file over inline", "helmCharts: [{name: web, releaseName: r, namespace: ns, valuesFile: v.yaml, valuesInline: {k: inline}, valuesMerge: merge}]", `"file 1 ns v1.34.2"`),
		chart("a chart's annotations", "helmCharts: [{name: web, releaseName: r, namespace: ns}]\npatches: [{target: {name: r}, patch: '- {op: add, path: /metadata/annotations, value: {a: b}}'}]", `"annotations":{"a":"b"}`),
		chart("a chart's additional values files", "helmCharts: [{name: web, releaseName: r, namespace: ns, valuesInline: {k: inline}, additionalValuesFiles: [v.yaml], kubeVersion: 1.30.0}]", `"file 1 ns v1.30.0"`),
		chart("the old field for charts", "helmChartInflationGenerator: [{chartName: web, releaseName: r, valuesLocal: {k: old}}]", `"old 1 default v1.34.2"`),
		chart("a name template", `helmCharts: [{name: web, nameTemplate: '{{ lower "R" }}'}]`, `"name":"r"`),
		and(chart("inline values keep their types", "helmCharts: [{name: web, valuesInline: {k: false}}]", `"k":"bool"`),
			files{"k/charts/web/values.yaml": `k: ""`, template: configMap("c") + "data: {k: {{ kindOf .Values.k }}}"}),
		and(chart("a chart's output is YAML 1.2", "helmCharts: [{name: web}]", `"k":"off"`), files{template: configMap("c") + "data: {k: off}"}),
		and(chart("patches see a chart's tests", "resources: [../base]\nhelmCharts: [{name: web}]\npatches: [{patch: '{$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: t}}'}]", `"name":"web"`),
			files{template: configMap("t") + "  annotations: {helm.sh/hook: test}"}),
		chart("a chart's origin", "buildMetadata: [originAnnotations, transformerAnnotations]\nhelmCharts: [{name: web}]",
			`{"config.kubernetes.io/origin":"configuredIn: kustomization.yaml\nconfiguredBy:\n  apiVersion: builtin\n  kind: HelmChartInflationGenerator\n"}`),
		chart("an inline chart generator", "namespace: top\ngenerators: ['"+generator+"']", `"file 1 default v1.34.2"`),
		and(chart("a folder of chart generators", "generators: [../g]", `"file 1 patched v1.34.2"`), files{
			"g/g.yaml": generator, "g/kustomization.yaml": "resources: [g.yaml]\npatches: [{target: {name: g}, patch: '- {op: add, path: /namespace, value: patched}'}]",
		}),
		and(chart("a generator after a chart", "helmCharts: [{name: web, releaseName: r}]\ngenerators: [g.yaml]", `"data":{"a":"b","seen"`),
			files{"k/g.yaml": "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: r}, behavior: merge, literals: [a=b]}"}),
		and(chart("a chart under two namespaces", "resources: [../one, ../two]", `{"in":"two"},"kind":"ConfigMap","metadata":{"name":"two-c"}`), files{
			"one/kustomization.yaml": tenant("one"), "two/kustomization.yaml": tenant("two"), "shared/kustomization.yaml": "helmCharts: [{name: web}]",
			"shared/charts/web/Chart.yaml": chartYAML, "shared/charts/web/values.yaml": "", "shared/charts/web/templates/c.yaml": configMap("c") + "data: {in: {{ .Release.Namespace }}}",
		}),
		refused("a generator before a chart", "helmCharts: [{name: web, releaseName: r}]\nconfigMapGenerator: [{name: r, behavior: merge}]", "kustomize-error k/kustomization.yaml: merging"),
		and(refused("a chart's object with a base's old name", "resources: [../renamed]\nhelmCharts: [{name: web, releaseName: r}]", "kustomize-error k/kustomization.yaml: a chart renders ConfigMap"),
			files{"renamed/kustomization.yaml": "resources: [r.yaml]\nnamePrefix: p-", "renamed/r.yaml": configMap("r")}),
		refused("two release names", "helmCharts: [{name: web, releaseName: r, nameTemplate: t}]", "kustomize-error k/kustomization.yaml:1: a chart can't have both"),
		refused("an unknown valuesMerge", "helmCharts: [{name: web, valuesMerge: mix}]", "kustomize-error k/kustomization.yaml:1: valuesMerge"),
		and(refused("inline values and an empty file", "helmCharts: [{name: web, valuesFile: v.yaml, valuesInline: {k: v}}]", "kustomize-error k/kustomization.yaml:1: Kustomize can't merge"), files{"k/v.yaml": ""}),
		and(refused("a chart without values.yaml", "helmCharts: [{name: bare}]", "kustomize-error k/kustomization.yaml:1: k/charts/bare/values.yaml doesn't exist"), files{"k/charts/bare/Chart.yaml": chartYAML}),
		and(refused("a chartHome outside the folder", "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: web}]", "kustomize-error k/kustomization.yaml:2: web/values.yaml is not in"),
			files{"web/Chart.yaml": chartYAML, "web/values.yaml": ""}),
		and(refused("a dependency that isn't committed", "helmCharts: [{name: web}]", "chart-dependency k/charts/web/Chart.yaml"), files{
			"k/charts/web/Chart.yaml": chartYAML + "dependencies: [{name: sub, version: 1.0.0, repository: 'file://../sub'}]", "k/charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}",
		}),
	}
}

func TestKustomize(t *testing.T) {
	bare := files{"bare/README": ""}
	const ignoring = "path: k, kustomize: {components: [../bare], ignoreMissingComponents: true}"
	expect(t, overlayFiles(), append(kustomizeCases(), []testCase{
		{name: "variables in images", sources: "path: k, kustomize: {images: ['nginx:$ARGOCD_APP_REVISION_SHORT_8']}", has: `"nginx:01234567"`},
		{name: "variables in labels", sources: "path: k, kustomize: {commonLabels: {l: $ARGOCD_APP_NAME}}", has: `"l":"app"`},
		{name: "no variables in annotations", sources: "path: k, kustomize: {commonAnnotations: {a: $ARGOCD_APP_NAME}}", has: `"a":"$ARGOCD_APP_NAME"`},
		{name: "variables in annotations with envsubst", sources: "path: k, kustomize: {commonAnnotations: {a: $ARGOCD_APP_NAME}, commonAnnotationsEnvsubst: true}", has: `"a":"app"`},
		{name: "a component without a kustomization", sources: ignoring, extraFiles: bare, fails: "kustomize-error"},
		{name: "a component without a kustomization in 3.6", argoCD: "3.6", sources: ignoring, extraFiles: bare, names: "old-web"},
		{name: "from Windows", sources: "path: k", extraFiles: files{"k/kustomization.yaml": "\ufeffresources:\r\n- ../base\r\n"}, names: "web"},
	}...))
}

// remoteKustomizeCases are also compared with the kustomize binary.
func remoteKustomizeCases(t *testing.T) []testCase {
	other := newGitRepo(t)
	other.Sh("mkdir base top reach; echo 'resources: [c.yaml]' >base/kustomization.yaml; echo '{resources: [../base], commonAnnotations: {a: b}}' >top/kustomization.yaml;" +
		"echo 'resources: [../base/c.yaml]' >reach/kustomization.yaml;" +
		"echo '" + configMap("first") + "' >base/c.yaml; git add .; git commit -qm 1; git tag v1; echo '" + configMap("second") + "' >base/c.yaml; git commit -qam 2")
	archive, err := chartutil.Save(&chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "far", Version: "1.0.0"},
		Raw:       []*chart.File{{Name: "values.yaml", Data: []byte("name: default")}},
		Files:     []*chart.File{{Name: "prod.yaml", Data: []byte("name: prod")}},
		Templates: []*chart.File{{Name: "templates/c.yaml", Data: []byte(configMap("{{ .Values.name }}"))}},
	}, t.TempDir())
	packed, readErr := os.ReadFile(archive)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	site := serve(t, files{
		"/c.yaml": configMap("served"), "/values.yaml": "name: served", "/far.tgz": string(packed),
		"/index.yaml": "apiVersion: v1\nentries: {far: [{apiVersion: v2, name: far, version: 1.0.0, urls: [far.tgz]}]}",
	})
	row := func(name, text, names, fails string) testCase {
		return testCase{name: name, sources: "path: k", options: "--enable-helm --load-restrictor LoadRestrictionsNone", extraFiles: files{"k/kustomization.yaml": text}, names: names, fails: fails}
	}
	base, far := "file://"+other.Path+"//top", "name: far, version: 1.0.0, repo: '"+site+"'"
	return []testCase{
		row("origins", "buildMetadata: [originAnnotations, transformerAnnotations]\nresources: ['"+base+"?ref=v1', '"+site+"/c.yaml']", "first served", ""),
		row("a base's file outside its folder", "resources: ['file://"+other.Path+"//reach']", "", "kustomize-error file://"),
		row("a chart", "helmCharts: [{"+far+"}]", "default", ""),
		row("a chart's generator", `generators: ["{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, `+far+`}"]`, "default", ""),
		row("a values file of the pulled chart", "helmCharts: [{"+far+", valuesFile: charts/far-1.0.0/far/prod.yaml}]", "prod", ""),
		row("a values file that the pulled chart lacks", "helmCharts: [{"+far+", valuesFile: charts/far-1.0.0/far/gone.yaml}]", "", "kustomize-error k/kustomization.yaml:1: the chart far has no gone.yaml"),
		row("a values file at a URL", "helmCharts: [{"+far+", valuesFile: '"+site+"/values.yaml'}]", "served", ""),
		row("an additional values file at a URL", "helmCharts: [{"+far+", additionalValuesFiles: ['"+site+"/values.yaml']}]", "", "kustomize-error"),
		row("a base", "namePrefix: p-\nresources: ['"+base+"']", "p-second", ""),
		row("two revisions", "resources: ['"+base+"?ref=v1', '"+base+"?ref=main']", "first second", ""),
		row("an unknown revision", "resources: ['"+base+"?ref=gone']", "", "revision-unknown"),
		row("an unknown folder", "resources: ['"+base+"/gone']", "", "kustomize-error k/kustomization.yaml:1"),
		row("a file", "resources: ['"+site+"/c.yaml']", "served", ""),
		row("a missing file", "resources: ['"+site+"/gone.yaml']", "", "repository-unreachable"),
	}
}

func TestKustomizeRemoteResources(t *testing.T) {
	const plugin = `generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: c}, files: ["http://files.example.invalid/c.yaml"]}']`
	expect(t, files{}, append(remoteKustomizeCases(t), testCase{
		name: "a plugin's file", sources: "path: k", extraFiles: files{"k/kustomization.yaml": plugin}, fails: "kustomize-error k/kustomization.yaml: the configuration",
	}))
}

func TestKustomizeLeavesOutUnusedTests(t *testing.T) {
	test := func(name, more string) string {
		return "---\n" + configMap(name) + "  annotations: {helm.sh/hook: test" + more + "}\n"
	}
	row := func(name, text, names string) testCase {
		return testCase{name: name, sources: "path: k", options: "--enable-helm", extraFiles: files{"k/kustomization.yaml": text}, names: names}
	}
	expect(t, with(overlayFiles(), files{"k/charts/web/templates/v.yaml": test("plain", "") + test("smoke", ", argocd.argoproj.io/hook: PostSync")}), []testCase{
		row("by default", "helmCharts: [{name: web}]", "smoke"),
		row("skipTests", "helmCharts: [{name: web, skipTests: true}]", ""),
		row("after the patches", "helmCharts: [{name: web}]\ncommonAnnotations: {argocd.argoproj.io/hook: PostSync}", "plain smoke"),
	})
}

func TestKustomizeErrorsShowNoSecrets(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: hunter2}\n"
	for name, extraFiles := range map[string]files{
		"no name":    {"k/kustomization.yaml": "resources: [s.yaml]", "k/s.yaml": strings.Replace(secret, "name: s", "", 1)},
		"no target":  {"k/kustomization.yaml": "resources: [../base]\npatches: [{path: s.yaml}]", "k/s.yaml": secret},
		"no patch":   {"k/kustomization.yaml": "resources: [../base]\npatches: [{patch: 'password: hunter2'}]"},
		"no key":     {"k/kustomization.yaml": "secretGenerator: [{name: s, literals: [hunter2]}]"},
		"a bad file": {"k/kustomization.yaml": "resources: [s.yaml]", "k/s.yaml": secret + "\t- hunter2"},
	} {
		o := fixture{files: with(overlayFiles(), extraFiles), sources: "path: k"}.render(t)
		if len(o.findings) != 1 || strings.Contains(o.findings[0].Message, "hunter2") {
			t.Errorf("%s: %v", name, o.findings)
		}
	}
}

func TestKustomizeDoesNotShareRandomBuilds(t *testing.T) {
	s := fixture{sources: "path: k", options: "--enable-helm", unchecked: true, files: with(overlayFiles(), files{
		"k/kustomization.yaml": "helmCharts: [{name: web}]", "k/charts/web/templates/v.yaml": configMap("{{ randAlpha 30 | lower }}"),
	})}
	shared, names := newOps(), map[string]bool{}
	for range 2 {
		j := s.job(t)
		j.ops = shared
		if err := j.prepare(t.Context()); err != nil {
			t.Fatal(err)
		}
		result, _ := j.renderAll(t.Context())
		names[outcome{objects: result.Objects}.names()] = true
	}
	if len(names) != 2 {
		t.Errorf("two Applications got %v", names)
	}
}
