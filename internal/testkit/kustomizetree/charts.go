package kustomizetree

import (
	"maps"
	"path"
	"strings"
)

const chartGenerator = "HelmChartInflationGenerator"

// valuesTemplate shows each value with its type. NAME is the ConfigMap's name.
const valuesTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  annotations:
    bare: {{ .Values.a }}
data:
  url: chart/{{ .Release.Name }}/{{ .Release.Namespace }}
  kubernetes: {{ .Capabilities.KubeVersion.Minor | quote }}
  values: {{ toJson .Values | quote }}
`

// values makes a values file, with few keys, so that the files of a chart overlap.
func (g *generator) values() string {
	var text strings.Builder
	for _, key := range some(g, "a", "b", "c") {
		text.WriteString(key + ": " + g.scalar() + "\n")
	}
	if g.oneIn(2) {
		text.WriteString("nested: " + pick(g, "{x: "+g.scalar()+"}", "{y: 1, z: {}}", "{}", "null") + "\n")
	}
	if g.oneIn(3) {
		text.WriteString("list: " + pick(g, "[]", "[1, two]", "[{name: a, v: 1}]", "[{name: b}]") + "\n")
	}
	return text.String() + pick(g, "", "", "", "text: |\n  one\n  two\n", "shared: &s {k: 1}\ncopy: *s\n", "---\na: second document\n")
}

func (g *generator) inlineValues() fields {
	values := fields{}
	for _, key := range some(g, "a", "b", "c") {
		values[key] = pick[any](g, false, true, 4, 1.5, 3000000, 1e21, "2.0", "off", "010", "text", "", nil, "2001-02-03", "1e3")
	}
	if g.oneIn(2) {
		values["nested"] = pick[any](g, fields{"x": 1}, fields{"y": nil}, fields{}, nil, fields{"$patch": "replace", "w": 1})
	}
	if g.oneIn(3) {
		values["list"] = pick[any](g, []any{}, []any{"three"}, []any{fields{"name": "a", "w": 2}})
	}
	return values
}

// writeChart writes a chart in dir, and adds its objects to the folder's.
func (g *generator) writeChart(f *folder, dir string) {
	put := func(name, text string) { g.files[path.Join(dir, name)] = text }
	metadata := "apiVersion: v2\nname: " + path.Base(dir) + "\nversion: 1.0.0\n"
	if g.oneIn(10) {
		sub := "charts/sub"
		if g.risks(2) {
			sub = "../sub"
		}
		metadata += "dependencies: [{name: sub, version: 1.0.0, repository: 'file://" + sub + "'}]\n"
		put(sub+"/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n")
		put(sub+"/templates/values.yaml", strings.Replace(valuesTemplate, "NAME", g.name("sub"), 1))
	}
	put("Chart.yaml", metadata)
	if !g.risks(8) {
		put("values.yaml", g.values())
	} else if g.oneIn(2) {
		put("values.yaml", "# None.\n")
	}
	values := object{"v1", "ConfigMap", g.name("values")}
	f.objects = append(f.objects, values)
	put("templates/values.yaml", strings.Replace(valuesTemplate, "NAME", values.name, 1))
	for g.oneIn(2) {
		text := g.manifest(f)
		put(g.name("templates/objects")+".yaml", pick(g, text, text, "# Nothing.\n---\n"+text, asList(text)))
	}
	for g.oneIn(3) {
		hook := object{"v1", "Pod", g.name("hook")}
		f.objects = append(f.objects, hook)
		put("templates/"+hook.name+".yaml", hook.head()+"  annotations: {helm.sh/hook: "+pick(g, "test", "test-success", "pre-install", "'test,post-install'")+"}\n")
	}
	if g.oneIn(3) {
		put("crds/crd.yaml", object{"apiextensions.k8s.io/v1", "CustomResourceDefinition", g.name("crd")}.head()+"spec:\n  default: "+g.scalar()+"\n  note: |\n    text\n")
	}
}

func (g *generator) addChart(f *folder) {
	name, home := g.name("chart"), "charts"
	entry := fields{"name": name}
	set := func(field string, value any) func() { return func() { entry[field] = value } }
	for _, option := range []func(){
		set("namespace", "charted"),
		set("valuesInline", g.inlineValues()),
		set("valuesInline", g.inlineValues()),
		set("valuesMerge", pick(g, "merge", "override", "replace")),
		set("includeCRDs", true),
		set(pick(g, "skipTests", "skipHooks"), true),
		set("kubeVersion", "1.30.1"),
		set(pick(g, "debug", "devel"), true),
		func() { entry["valuesFile"] = g.put(f, "values", g.values()) },
		func() {
			entry["additionalValuesFiles"] = []string{g.put(f, "values", g.values()), g.put(f, "values", g.values())}
		},
	} {
		if g.oneIn(3) {
			option()
		}
	}
	switch {
	case g.risks(10):
		maps.Copy(entry, pick(g, fields{"valuesMerge": "mix"}, fields{"releaseName": "one", "nameTemplate": "other"}))
	case g.oneIn(8):
		entry["nameTemplate"] = pick(g, "plain", `{{ "Templated" | lower }}`)
	case !g.oneIn(8):
		entry["releaseName"] = g.name("release")
	}
	switch g.IntN(8) {
	case 0, 1, 2:
		if g.oneIn(3) {
			if home = "vendor"; g.risks(2) {
				home = "../shared"
			}
			entry["chartHome"] = home
		}
		g.addPlugin(f, "generators", chartGenerator, entry)
	case 3:
		f.add("helmChartInflationGenerator", fields{"chartName": name, "releaseName": "old", "releaseNamespace": "ignored", "valuesLocal": g.inlineValues()})
	case 4:
		// With a version and a repo, a chart that was pulled earlier is in a folder of its own.
		entry["repo"], entry["version"], home = "https://charts.example.invalid", "1.0.0", "charts/"+name+"-1.0.0"
		fallthrough
	default:
		f.add("helmCharts", entry)
	}
	g.writeChart(f, path.Join(f.dir, home, name))
}
