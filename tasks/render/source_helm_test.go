package render

import "testing"

const chartYAML = "apiVersion: v2\nname: web\nversion: 1.0.0\n"

// valuesChart renders its values, and has a file for each of the values a, b and c of the key k.
func valuesChart() files {
	return files{
		"web/Chart.yaml":       chartYAML,
		"web/values.yaml":      "k: default\n",
		"web/templates/v.yaml": configMap("web") + "values: {{ toJson .Values }}\n",
		"web/a.yaml":           "k: a\n",
		"web/b.yaml":           "k: b\n",
		"shared/c.yaml":        "k: c\n",
	}
}

func TestValues(t *testing.T) {
	site := serve(t, files{"/v.yaml": "k: served\n"})
	helm := func(settings string) string { return "path: web, helm: {" + settings + "}" }
	expect(t, valuesChart(), []testCase{
		{name: "defaults", sources: "path: web", has: `{"k":"default"}`},
		{name: "the last file wins", sources: helm("valueFiles: [b.yaml, a.yaml]"), has: `{"k":"a"}`},
		{name: "inline over files", sources: helm("valueFiles: [a.yaml], values: 'k: inline'"), has: `{"k":"inline"}`},
		{name: "valuesObject replaces values", sources: helm("values: 'other: 1', valuesObject: {k: object}"), has: `"values":{"k":"object"}`},
		{name: "null removes a default", sources: helm("values: 'k: null'"), has: `"values":{}`},
		{name: "parameters over inline", sources: helm("values: 'k: inline', parameters: [{name: k, value: '1'}]"), has: `{"k":1}`},
		{name: "strings over parameters", sources: helm("parameters: [{name: k, value: '2', forceString: true}, {name: k, value: '1'}]"), has: `{"k":"2"}`},
		{name: "files over strings", sources: helm("fileParameters: [{name: k, path: a.yaml}], parameters: [{name: k, value: x, forceString: true}]"), has: `{"k":"k: a\n"}`},
		{name: "a comma", sources: helm("parameters: [{name: k, value: 'x,z'}]"), has: `{"k":"x,z"}`},
		{name: "a list", sources: helm("parameters: [{name: k, value: '{x,z}'}]"), has: `{"k":["x","z"]}`},

		{name: "above the chart", sources: helm("valueFiles: [../shared/c.yaml]"), has: `{"k":"c"}`},
		{name: "from the root", sources: helm("valueFiles: [/shared/c.yaml]"), has: `{"k":"c"}`},
		{name: "through a link", sources: helm("valueFiles: [l.yaml]"), extraFiles: files{"web/l.yaml": "-> ../shared/c.yaml"}, has: `{"k":"c"}`},
		{name: "missing", sources: helm("valueFiles: [gone.yaml]"), fails: "values-missing app.yaml: there is no file web/gone.yaml"},
		{name: "missing and ignored", sources: helm("valueFiles: [a.yaml, gone.yaml, 'gone/*'], ignoreMissingValueFiles: true"), has: `{"k":"a"}`},
		{name: "a file parameter is never ignored", sources: helm("fileParameters: [{name: k, path: gone}], ignoreMissingValueFiles: true"), fails: "values-missing"},
		{name: "malformed", sources: helm("valueFiles: [a.yaml]"), extraFiles: files{"web/a.yaml": "k: a\n\tx: 1\n"}, fails: "yaml-syntax web/a.yaml:2"},
		{name: "a URL", sources: helm("valueFiles: ['" + site + "/v.yaml']"), has: `{"k":"served"}`},
		{name: "a URL is never ignored", sources: helm("valueFiles: ['" + site + "/gone.yaml'], ignoreMissingValueFiles: true"), fails: "repository-unreachable"},

		{name: "a repeated file is applied once", sources: helm("valueFiles: [a.yaml, b.yaml, a.yaml]"), has: `{"k":"b"}`},
		{name: "a repeated file is applied twice in 3.3", argoCD: "3.3", sources: helm("valueFiles: [a.yaml, b.yaml, a.yaml]"), has: `{"k":"a"}`},
		{name: "a glob", sources: helm("valueFiles: ['?.yaml']"), has: `{"k":"b"}`},
		{name: "a deep glob", sources: helm("valueFiles: ['/**/c.yaml']"), has: `{"k":"c"}`},
		{name: "an explicit entry wins over a glob match", sources: helm("valueFiles: ['?.yaml', a.yaml]"), has: `{"k":"a"}`},
		{name: "an empty glob", sources: helm("valueFiles: ['gone/*']"), fails: "values-missing"},
		{name: "no globs in 3.3", argoCD: "3.3", sources: helm("valueFiles: ['?.yaml']"), fails: "values-missing"},

		{name: "variables in parameters", sources: helm("parameters: [{name: k, value: '$ARGOCD_APP_NAME ${ARGOCD_APP_NAMESPACE} $ARGOCD_APP_REVISION_SHORT $$ [$PATH]'}]"), has: `{"k":"app there 0123456 $ []"}`},
		{name: "variables in paths", sources: helm("valueFiles: [$ARGOCD_APP_NAME.yaml]"), extraFiles: files{"web/app.yaml": "k: named"}, has: `{"k":"named"}`},
		{name: "no variables inline", sources: helm("values: 'k: $ARGOCD_APP_NAME'"), has: `{"k":"$ARGOCD_APP_NAME"}`},
	})
}

func TestChartSettings(t *testing.T) {
	chart := files{
		"web/Chart.yaml": chartYAML,
		"web/templates/v.yaml": configMap("web") + `seen: "{{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Version }}` +
			` {{ .Capabilities.APIVersions.Has "cluster.example/v1" }} {{ .Capabilities.APIVersions.Has "own.example/v1" }}"`,
	}
	crd := files{"web/crds/c.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: crd}\n"}
	schema := files{"web/values.schema.json": `{"required": ["k"]}`}
	expect(t, chart, []testCase{
		{name: "defaults", sources: "path: web", has: "app there v1.34.2 true false"},
		{name: "the source's settings", sources: "path: web, helm: {releaseName: r, namespace: ns, kubeVersion: v1.30.2-eks-1, apiVersions: [own.example/v1]}", has: "r ns v1.30.2 false true"},
		{name: "no patch number in 3.2", argoCD: "3.2", sources: "path: web", has: " v1.34 "},
		{name: "an invalid Kubernetes version", sources: "path: web, helm: {kubeVersion: new}", fails: "source-invalid"},
		{name: "a long name", sources: "path: web, helm: {releaseName: a23456789012345678901234567890123456789012345678901234}", fails: "release-name"},
		{name: "Helm 2", sources: "path: web, helm: {version: v2}", fails: "source-invalid"},
		{name: "CRDs", sources: "path: web", extraFiles: crd, names: "web crd"},
		{name: "no CRDs", sources: "path: web, helm: {skipCrds: true}", extraFiles: crd, names: "web"},
		{name: "a schema", sources: "path: web", extraFiles: schema, fails: "values-schema"},
		{name: "schema validation skipped", sources: "path: web, helm: {skipSchemaValidation: true}", extraFiles: schema, names: "web"},
	})
}

func TestSeveralSources(t *testing.T) {
	other := newGitRepo(t)
	other.Sh("mkdir plain; echo 'k: first' >v.yaml; echo '" + configMap("plain") + "' >plain/c.yaml; git add .; git commit -qm 1; git tag v1.0.0;" +
		"echo 'k: second' >v.yaml; git commit -qam 2")
	reading := func(ref string) string {
		return "[{path: web, helm: {valueFiles: [$v/v.yaml]}}, {ref: v, " + ref + "}]"
	}
	url := "repoURL: 'file://" + other.Path + "'"
	expect(t, valuesChart(), []testCase{
		{name: "in order", sources: "[{" + url + ", path: plain}, {path: web}]", names: "plain web"},
		{name: "a ref", sources: reading(url), names: "web", has: `{"k":"second"}`},
		{name: "a tag", sources: reading(url + ", targetRevision: v1.0.0"), has: `{"k":"first"}`},
		{name: "a range of tags", sources: reading(url + ", targetRevision: 1.x"), has: `{"k":"first"}`},
		{name: "a ref that renders, and is read from its root", sources: reading(url + ", path: plain"), names: "web plain", has: `{"k":"second"}`},
		{name: "a ref in a file parameter", sources: "[{path: web, helm: {fileParameters: [{name: k, path: $v/v.yaml}]}}, {ref: v, " + url + "}]", has: `"k: second\n"`},
		{name: "an unknown revision", sources: reading(url + ", targetRevision: gone"), fails: "revision-unknown"},
		{name: "an unknown ref", sources: "[{path: web, helm: {valueFiles: [$x/v.yaml]}}, {ref: v}]", fails: `source-invalid app.yaml: no source has the ref "x"`},
		{name: "a ref twice", sources: "[{path: web, ref: v}, {ref: v}]", fails: "source-invalid app.yaml: two sources"},
		{name: "a ref's name", sources: "[{path: web}, {ref: a.b}]", fails: "source-invalid"},
		{name: "a ref to a chart", sources: reading("repoURL: 'https://charts.example.invalid', chart: db, targetRevision: 1.0.0"), fails: "source-invalid"},
		{name: "only refs", sources: "[{ref: a}, {ref: b}]", fails: "source-invalid app.yaml: the source has neither"},
		{name: "no path", sources: "[{path: web}, {" + url + "}]", fails: "source-invalid app.yaml: the source has neither"},
		{name: "one fails", sources: "[{path: web}, {path: bad}]", extraFiles: files{"bad/x.json": "{"}, fails: "manifest-syntax bad/x.json"},
	})
}
