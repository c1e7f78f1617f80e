//go:build servers && linux

package argocdtest

import (
	"encoding/json"
	"fmt"
	"strings"

	model "github.com/sluice-run/sluice/internal/model/application"
)

// echoTemplate shows all that an Application's options can change. Values pass through base64, and also go to the object as they are.
const echoTemplate = `apiVersion: example.com/v1
kind: Echo
metadata:
  name: {{ .Chart.Name }}
spec:
  release: {{ list .Release.Name .Release.Namespace .Release.Service .Release.IsInstall .Release.Revision | toJson }}
  kubernetes: {{ list .Capabilities.KubeVersion.Version .Capabilities.KubeVersion.Minor | toJson }}
  json: {{ toJson .Values | b64enc }}
  types: {{ list (typeOf .Values.a) (typeOf .Values.b) (toString .Values.c) | toJson }}
  values: {{- toYaml .Values | nindent 4 }}
`

func (g *generator) valuesFile() (text string) {
	for _, key := range []string{"a", "b", "c"} {
		if g.oneIn(2) {
			text += key + ": " + g.yamlScalar() + "\n"
		}
	}
	if g.oneIn(2) {
		text += oneOf(g, "nested", "sub", "global") + ":\n  " + oneOf(g, "a", "x") + ": " + g.yamlValue() + "\n"
	}
	if g.oneIn(80) {
		return oneOf(g, "- a\n", "a: [b\n", "text\n")
	}
	return text + oneOf(g, "", "", "", "list: [{a: 1}, 2]\n", "list: []\n", "enabled: false\n", "# A comment.\n", "---\na: second\n")
}

// parameter returns one that sets a key under the given one. Argo CD applies parameters in no fixed order, so they must not overlap.
func (g *generator) parameter(key string) model.HelmParameter {
	// A path below a key fails if the values have a scalar there.
	if key == "new" || g.oneIn(6) {
		key += oneOf(g, ".x", `.a\.b/c`, "[1]", "[0].a", `\,d`, " e")
	}
	return model.HelmParameter{
		Name: key,
		Value: oneOf(g, "text", "", "true", "False", "null", "0", "007", "-5", "1000000", "1.5", "1e3", "9223372036854775808", "a,b", `a\,b`, `a\\,b`, `C:\dir`, `end\`, "a=b", "a.b[0]",
			"{a,b}", "{}", "{1,null,true}", "{a", "{a},b}", `{"a": 1, "b": 2}`, "[]", " a ", "one\ntwo\n", `"quoted"`, "é👋", "#", "--flag",
			"$ARGOCD_APP_NAME", "${ARGOCD_APP_NAMESPACE},x", "$ARGOCD_APP_REVISION_SHORT", "$ARGOCD_APP_PROJECT_NAME $ARGOCD_APP_SOURCE_PATH", "$$a", "$UNSET", "5$", "${"),
		ForceString: g.oneIn(3),
	}
}

func (g *generator) writeChart() {
	metadata := "apiVersion: v2\nname: web\nversion: 1.0.0\n" + oneOf(g, "", "", "", "", "", "kubeVersion: '>=1.30.0-0'\n")
	if g.oneIn(3) {
		metadata += "dependencies: [{name: sub, version: 1.0.0" + oneOf(g, "", ", condition: enabled", ", alias: nested") + "}]\n"
		g.put("chart/charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n")
		g.put("chart/charts/sub/values.yaml", "a: default\nx: 1\n")
		g.put("chart/charts/sub/templates/echo.yaml", echoTemplate)
		if g.oneIn(3) {
			g.put("chart/charts/sub/crds/a.yaml", g.yamlObject())
		}
	}
	g.put("chart/Chart.yaml", metadata)
	g.put("chart/values.yaml", g.valuesFile())
	if !g.oneIn(12) {
		g.put("chart/templates/echo.yaml", echoTemplate)
	}
	if g.oneIn(3) {
		g.put("chart/templates/objects.yaml", oneOf(g, g.yamlStream(), g.yamlStream(), strings.ReplaceAll(g.yamlStream(), "\n", "\r\n"), g.yamlObject()+"---\n"+g.yamlStream()))
	}
	if g.oneIn(3) {
		g.put("chart/crds/a"+oneOf(g, ".yaml", ".yaml", ".json", ".txt"), oneOf(g, g.yamlStream(), g.yamlObject()+"  last: |+\n    text\n", "\ufeff"+g.yamlObject()))
	}
	for i := 0; g.oneIn(3); i++ {
		annotations := "helm.sh/hook: " + oneOf(g, "test", "test-success", "Test", "pre-install", `"test, post-upgrade"`, `"test,pre-delete"`, "crd-install", "post-rollback") +
			oneOf(g, "", "", ", argocd.argoproj.io/hook: "+oneOf(g, "PostSync", "Skip", "Unknown"))
		g.put(fmt.Sprint("chart/templates/hook", i, ".yaml"), fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: hook%d, annotations: {%s}}\nspec:\n  text: %s\n", i, annotations, g.yamlValue()))
	}
	if g.oneIn(8) {
		g.put("chart/values.schema.json", `{"properties": {"a": {"type": ["string", "integer", "boolean"]}}}`)
	}
}

// file writes a file, unless it is to be missing, and returns one of the ways to refer to it from the chart.
func (g *generator) file(name, content string, hasRef bool) string {
	folder, path := "", oneOf(g, "../", "/"+g.dir+"/", "/sources/$ARGOCD_APP_NAME/")
	switch {
	case hasRef && g.oneIn(2):
		path = "$config/" + oneOf(g, g.dir, "sources/${ARGOCD_APP_NAME}") + "/"
	case g.oneIn(2):
		folder, path = "chart/", oneOf(g, "", "./", "templates/../")
	case g.oneIn(40):
		path = oneOf(g, "../../../../", "$other/")
	}
	if !g.oneIn(20) {
		g.put(folder+name, content)
	}
	return path + name
}

func (g *generator) helmOptions(hasRef bool) *model.Helm {
	h := &model.Helm{IgnoreMissingValueFiles: g.oneIn(2), SkipCRDs: g.oneIn(4), SkipTests: g.oneIn(3), SkipSchemaValidation: g.oneIn(4)}
	h.ValueFiles = upTo(g, 3, func() string {
		return g.file(oneOf(g, "one.yaml", "two.yml", "a b.yaml", "three", "ü.yaml", "one.yaml", "two.yml"), oneOf(g, "", "", "", "\ufeff")+g.valuesFile(), hasRef)
	})
	if g.oneIn(3) {
		h.Values = g.valuesFile()
	}
	if g.oneIn(3) {
		// Argo CD silently drops a valuesObject that its YAML parser can't read. Sluice doesn't.
		value := strings.NewReplacer(`\u007f`, "", `\u0093`, "", "\x7f", "").Replace(g.jsonValue())
		h.ValuesObject = json.RawMessage(oneOf(g, `{"a": `+value+"}", `{"c": `+value+"}", `{"list": [`+value+"]}", `{"nested": {"x": `+value+"}}"))
	}
	for _, key := range []string{"a", "b", "c", "nested.a", "list", "new", "sub.a"} {
		if g.oneIn(5) {
			p := g.parameter(key)
			if h.Parameters = append(h.Parameters, p); g.oneIn(5) {
				again := g.parameter(key)
				again.Name = p.Name
				h.Parameters = append(h.Parameters, again)
			}
		}
	}
	if g.oneIn(4) {
		content := oneOf(g, "", "5", "a,b\n", "one\r\ntwo", "{a: 1}\n")
		h.FileParameters = []model.FileParameter{{Name: oneOf(g, "a", "file", "nested.file", `file\.txt`), Path: g.file(oneOf(g, "text.txt", "a,b.txt"), content, hasRef)}}
	}
	if g.oneIn(3) {
		h.ReleaseName = oneOf(g, "web", "web", "web-1", "a.b", "1", "true", strings.Repeat("a", 53), oneOf(g, strings.Repeat("a", 54), "Web", "a_b", "$ARGOCD_APP_NAME"))
	}
	if g.oneIn(4) {
		h.Namespace = oneOf(g, "other", "123", "Not.A.Namespace")
	}
	if g.oneIn(4) {
		h.KubeVersion = oneOf(g, "1.29.3", "v1.31.0", "1.30", "1.30.2-eks-1", "v1.33.1+k3s1", "1.32+", oneOf(g, "1", "latest", "1.31.2.4"))
	}
	if g.oneIn(4) {
		h.APIVersions = []string{oneOf(g, "example.com/v1", "example.com/v1/Thing", "example.com/v1,example.com/v1/Thing")}
		g.put("chart/templates/apis.yaml", `{apiVersion: example.com/v1, kind: APIs, metadata: {name: a}, has: [
  {{- range list "example.com/v1" "example.com/v1/Thing" "apps/v1" "apps/v1/Deployment" }}{{ $.Capabilities.APIVersions.Has . }}, {{ end }}]}`)
	}
	return h
}

func (g *generator) helmSpec() fields {
	g.writeChart()
	hasRef := g.oneIn(4)
	source := model.Source{Path: g.dir + "/chart", TargetRevision: "main", Helm: g.helmOptions(hasRef)}
	for _, name := range []string{"", "-" + g.name, "-other"} {
		if g.oneIn(8) {
			g.put("chart/.argocd-source"+name+".yaml", oneOf(g, "", "helm: {releaseName: override}\n", "helm: {parameters: [{name: b, value: '1'}]}\n", "helm: {valueFiles: []}\n",
				"helm: {valuesObject: {a: null, nested: {z: 1}}}\n", "helm: {values: 'c: override', skipCrds: false}\n", "helm: {namespace: null}\npath: other\n",
				"helm: {parameters: [{name: b, value: 1}]}\n", "helm: {unknown: 1}\n", "directory: {recurse: true}\n"))
		}
	}
	if hasRef {
		return fields{"sources": []model.Source{source, {Ref: "config", TargetRevision: "main"}}}
	}
	return fields{"source": source}
}
