package argoschema

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/argoversion"
)

func TestProblems(t *testing.T) {
	const app, set = "kind: Application\nspec: {project: p, destination: {}, ", "kind: ApplicationSet\nspec: {template: {metadata: {}, spec: {project: p, destination: {}}}, "
	for _, c := range []struct {
		minor        int
		object, want string
	}{
		{4, app + "source: {repoURL: u, helm: {valuesObject: {any: [1]}}, kustomize: {replicas: [{name: a, count: 1}, {name: b, count: '2'}]}}}\nstatus: {x: 1}", ""},
		{4, app + "syncPolicy: null, source: {repoURL: u, path: null}}\nmetadata: {creationTimestamp: null, labels: {a: null}}", ""},
		{4, app + "syncPolicyy: {}}", "spec.syncPolicyy ~syncPolicy"},
		{4, app + "}\nmetadata: {annotatons: {}, labels: {a: 1}}", "metadata.annotatons ~annotations; metadata.labels.a must be a string, not a number"},
		{4, app + "sources: [{repoURL: u}, {repoUrl: u}, {}, null]}", "spec.sources[1].repoUrl ~repoURL; spec.sources[2].repoURL; spec.sources[3] must be a map, not null"},
		{4, app + "revisionHistoryLimit: 1.5, syncPolicy: {automated: true, syncOptions: a}}",
			"spec.revisionHistoryLimit must be a whole number, not a number; spec.syncPolicy.automated must be a map, not a boolean; spec.syncPolicy.syncOptions must be a list, not a string"},
		{0, app + "syncPolicy: {automated: {enabled: true}}}", "spec.syncPolicy.automated.enabled since 3.1"},
		{4, app + "source: {repoURL: u, tagPrefix: a}}", "spec.source.tagPrefix since 3.5"},
		{5, app + "source: {repoURL: u, tagPrefix: a}}", ""},
		{9, app + "future: 1, sorce: {}}", "spec.future new; spec.sorce ~source"},
		{4, set + "generators: [{list: {elements: [{any: {thing: 1}}]}}], syncPolicy: {applicationsSync: create}}",
			"spec.syncPolicy.applicationsSync must be one of create-only, create-update, create-delete, sync"},
		{4, set + "generators: [{clusters: {template: {metadata: {}, spec: {project: p, destination: {naem: a}}}}}]}", "spec.generators[0].clusters.template.spec.destination.naem ~name"},
		{4, set + "generators: [{merge: {mergeKeys: [], generators: [{matrix: {generators: [{git: {revison: a}}]}}]}}]}",
			"spec.generators[0].merge.generators[0].matrix.generators[0].git.revison ~revision"},
		{4, "kind: AppProject", "spec"},
		{2, "kind: AppProject\nspec: {clusterResourceWhitelist: [{group: a, kind: b, name: c}]}", "spec.clusterResourceWhitelist[0].name since 3.3"},
		{5, "kind: AppProject\nspec: {sourceIntegrity: {git: {policies: [{repos: [{url: a}], gpg: {mode: head}}]}}}", "spec.sourceIntegrity.git.policies[0].gpg.keys"},
	} {
		object := map[string]any{"metadata": map[string]any{}}
		if err := yaml.Unmarshal([]byte(c.object), &object); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, p := range Builtin(argoversion.Version{Major: 3, Minor: c.minor}).Problems(object) {
			switch {
			case p.Nearest != "":
				p.Detail = "~" + p.Nearest
			case p.Since != "":
				p.Detail = "since " + p.Since
			case p.MayBeNew:
				p.Detail = "new"
			}
			got = append(got, strings.TrimSpace(p.Path+" "+p.Detail))
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("3.%d: %s\n got %s\nwant %s", c.minor, c.object, got, c.want)
		}
	}
}

func TestAdditionsNameKnownTypes(t *testing.T) {
	newest := Builtin(argoversion.Version{Major: 3, Minor: newestMinor})
	for _, a := range additions() {
		if what := newest.types[a.typeName][a.field]; what == "" || strings.HasPrefix(what, ".") && newest.types[what] == nil {
			t.Errorf("%s has %s as %q", a.typeName, a.field, what)
		}
	}
}
