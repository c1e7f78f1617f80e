package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func TestChartsThatAskAboutAPIs(t *testing.T) {
	const v1, v2 = "a.example/v1/Thing", "a.example/v2/Thing"
	crd := func(version string) string {
		return "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.a.example}, spec: {group: a.example, scope: Namespaced, " +
			"names: {kind: Thing, plural: things}, versions: [{name: " + version + ", served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}\n"
	}
	shown := func(apis ...string) application.APIUse { return application.APIUse{Shown: apis} }
	asked := func(apis ...string) application.APIUse { return application.APIUse{Asked: apis} }
	failed := []result{held("a/crds")}
	moved := []result{rendered("a/crds", strings.Replace(crd("v2"), "versions: [", "versions: [{name: v1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}, ", 1))}
	skipped := rendered("a/skipped", strings.Replace(crd("v2"), "metadata: {", "metadata: {annotations: {argocd.argoproj.io/hook: Skip}, ", 1))
	for _, c := range []struct {
		name           string
		others         []result
		apis           application.APIUse
		listed, absent []string
		stream, want   string
	}{
		{name: "denied an API that stays", others: failed, apis: asked(v1), want: "publish-family"},
		{name: "denied a group and version that stays", others: failed, apis: asked("a.example/v1"), want: "publish-family"},
		{name: "a whole list without one that stays", others: failed, apis: asked("*"), want: "publish-family"},
		{name: "shown an API that doesn't go out", others: failed, apis: shown(v2), want: "publish-family"},
		{name: "shown an API that Argo CD skips", others: append([]result{skipped}, failed...), apis: shown(v2), want: "publish-family"},
		{name: "shown an API that stays", others: failed, apis: shown(v1)},
		{name: "shown a listed API", others: failed, apis: shown(v2), listed: []string{v2}},
		{name: "denied another API", others: failed, apis: asked("b.example/v1")},
		{name: "the same manifests", others: failed, apis: asked(v1), stream: configMap(1)},
		{name: "an API that it installs itself", others: failed, apis: asked(v1), stream: configMap(2) + crd("v1")},
		{name: "the new version goes out", others: moved, apis: application.APIUse{Shown: []string{v2}, Asked: []string{v1}}, absent: []string{"*"}},
		{name: "a removed installer and a glob", apis: asked(v1), absent: []string{"*"}, want: "publish-capability"},
		{name: "a removed installer and a name", apis: asked(v1), absent: []string{"*", v1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, chart := newWorld(t), rendered("a/chart", configMap(1))
			chart.APIs = shown(v1)
			w.run(from(1), chart, rendered("a/crds", crd("v1")))
			if chart = rendered("a/chart", configMap(2)); c.stream != "" {
				chart = rendered("a/chart", c.stream)
			}
			chart.APIs, chart.App.Cluster.APIVersions, chart.App.Cluster.AbsentAPIs = c.apis, c.listed, c.absent
			// A hold must outlast the run in which the installer goes.
			for n := 2; n <= 3; n++ {
				plan, got := w.run(from(n).consenting(), append([]result{chart}, c.others...)...), ""
				for _, f := range plan.Findings {
					if f.ID == chart.App.ID() {
						got += f.Rule
					}
				}
				if got != c.want || slices.Contains(plan.Held, chart.App.ID()) != (c.want != "") {
					t.Errorf("run %d holds %v with %q, want %q", n, plan.Held, got, c.want)
				}
			}
		})
	}
}
