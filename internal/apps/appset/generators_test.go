package appset

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func exampleFiles() map[string]string {
	return map[string]string{
		"apps/Web_Shop/config.json": `{"id": "shop", "ports": [80, 443]}`,
		"apps/db/config.json":       `[{"id": "db-a"}, {"id": "db-b"}]`,
		"apps/db/deep/config.json":  `{"id": "deep"}`,
		"apps/.hidden/README":       "",
		"envs/prod/a.yaml":          "id: a",
		"envs/dev/b.yaml":           "\ufeff# Saved on Windows.\r\nid: b\r\n",
		"bad/text.yaml":             "words",
		"bad/broken.yaml":           "a: b\nid: [a",
		"vendor/module":             sourcetest.Submodule,
	}
}

func TestGenerators(t *testing.T) {
	for name, c := range map[string]struct {
		generator, name string
		goTemplate      bool
		// minor is the minor version of Argo CD 3. The default is 4.
		minor       string
		newGlobbing bool
		want        string
	}{
		"list":                       {generator: `list: {elements: [{id: a, values: {v: x}}, {id: b, values: {v: z}}]}`, name: "{{id}}-{{ values.v }}", want: "a-x b-z"},
		"list of any shape":          {generator: `list: {elements: [{ids: [1, 2]}], elementsYaml: "[{ids: [3]}]"}`, goTemplate: true, name: `{{join "-" .ids}}`, want: "1-2 3"},
		"clusters":                   {generator: `clusters: {}`, name: "{{nameNormalized}}", want: "prod-east dev in-cluster"},
		"clusters before 3.4":        {generator: `clusters: {}`, minor: "3", name: "{{nameNormalized}}", want: "in-cluster prod-east dev"},
		"name is untouched":          {generator: `clusters: {selector: {matchLabels: {env: prod}}}`, goTemplate: true, name: `{{eq .name "Prod_East"}}`, want: "true"},
		"cluster values":             {generator: `clusters: {selector: {matchLabels: {env: dev}}, values: {v: "{{name}}-{{metadata.labels.env}}"}}`, name: "{{values.v}}", want: "dev-dev"},
		"flat list":                  {generator: `clusters: {flatList: true}`, goTemplate: true, name: "{{len .clusters}}", want: "3"},
		"tracking hidden":            {generator: `clusters: {selector: {matchLabels: {env: prod}}}`, goTemplate: true, name: `{{hasKey .metadata "annotations"}}`, want: "false"},
		"tracking shown before 3.3":  {generator: `clusters: {selector: {matchLabels: {env: prod}}}`, minor: "2", goTemplate: true, name: `{{hasKey .metadata "annotations"}}`, want: "true"},
		"selector":                   {generator: `{clusters: {}, selector: {matchLabels: {server: "https://dev.example"}}}`, name: "{{name}}", want: "dev"},
		"selector on labels":         {generator: `{clusters: {}, selector: {matchLabels: {metadata.labels.env: dev}}}`, goTemplate: true, name: "{{.name}}", want: "dev"},
		"labels ignored before 3.4":  {generator: `{clusters: {}, selector: {matchLabels: {metadata.labels.env: dev}}}`, minor: "3", goTemplate: true, name: "{{.name}}"},
		"directories":                {generator: `git: {repoURL: repo, directories: [{path: "apps/*"}]}`, name: "{{path[0]}}-{{path.basenameNormalized}}", want: "apps-web-shop apps-db"},
		"exclude keeps what's below": {generator: `git: {repoURL: repo, directories: [{path: apps/db, exclude: true}, {path: apps/db}, {path: "apps/*/*"}]}`, name: "{{path.basename}}", want: "deep"},
		"files":                      {generator: `git: {repoURL: repo, files: [{path: "apps/*/config.json"}]}`, name: "{{id}}", want: "shop db-a db-b deep"},
		"files by glob":              {generator: `git: {repoURL: repo, files: [{path: "apps/*/config.json"}, {path: "absent/**"}]}`, newGlobbing: true, name: "{{id}}", want: "shop db-a db-b"},
		"files excluded":             {generator: `git: {repoURL: repo, files: [{path: envs/prod, exclude: true}, {path: envs}]}`, name: "{{id}}", want: "b"},
		"no exclusion before 3.1":    {generator: `git: {repoURL: repo, files: [{path: envs/prod, exclude: true}, {path: envs}]}`, minor: "0", name: "{{id}}", want: "b a"},
		"files flattened":            {generator: `git: {repoURL: repo, files: [{path: apps/Web_Shop}], pathParamPrefix: p}`, name: "{{ports.1}}-{{p.path.filename}}", want: "443-config.json"},
		"matrix feeds git": {name: "{{nameNormalized}}-{{id}}", want: "prod-east-a dev-b",
			generator: `matrix: {generators: [{clusters: {}}, {git: {repoURL: repo, files: [{path: "envs/{{metadata.labels.env}}/*"}]}}]}`},
		"matrix of two gits": {goTemplate: true, name: "{{.env.path.basename}}-{{.id}}", want: "dev-b prod-a",
			generator: `matrix: {generators: [{git: {repoURL: repo, directories: [{path: "envs/*"}], pathParamPrefix: env}}, {git: {repoURL: repo, files: [{path: "{{.env.path.path}}"}]}}]}`},
		"matrix leaves values to the second": {goTemplate: true, name: "{{.values.outer}}-{{.values.inner}}", want: "a-dev",
			generator: `matrix: {generators: [{list: {elements: [{id: a}]}}, {clusters: {selector: {matchLabels: {env: dev}}, values: {outer: "{{.id}}", inner: "{{.name}}"}}}]}`},
		"matrix fills all values before 3.4": {goTemplate: true, minor: "3", name: "{{normalize .values.inner}}", want: "no-value",
			generator: `matrix: {generators: [{list: {elements: [{id: a}]}}, {clusters: {selector: {matchLabels: {env: dev}}, values: {inner: "{{.name}}"}}}]}`},
		"merge": {name: "{{nameNormalized}}-{{values.size}}", want: "prod-east-s dev-l in-cluster-s",
			generator: `merge: {mergeKeys: [name], generators: [{clusters: {values: {size: s}}}, {list: {elements: [{name: dev, values: {size: l}}, {name: stray}]}}]}`},
		"merge deeply": {goTemplate: true, name: "{{.m.a}}-{{.m.b}}", want: "1-3",
			generator: `merge: {mergeKeys: [id], generators: [{list: {elements: [{id: x, m: {a: 1, b: 2}}]}}, {list: {elements: [{id: x, m: {b: 3}}]}}]}`},
		"own template": {generator: `list: {elements: [{id: a}], template: {metadata: {name: "own-{{id}}"}, spec: {project: ""}}}`, name: "{{id}}", want: "own-a"},
		"tpl from 3.6": {generator: `list: {elements: [{id: a, text: "{{.id}}{{.absent}}"}]}`, minor: "6", goTemplate: true, name: "{{tpl .text .}}", want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions(exampleFiles())
			options.Version, options.NewGlobbing = version(t, "3."+cmp.Or(c.minor, "4")), c.newGlobbing
			result := mustGenerate(t, fmt.Sprintf("{goTemplate: %t, template: {metadata: {name: %q}}, generators: [%s]}", c.goTemplate, c.name, c.generator), options)
			expect(t, strings.Join(names(result.Applications), " "), c.want)
			expect(t, result.Invalid, nil)
		})
	}
}

func TestAGeneratorErrorFailsTheWholeSet(t *testing.T) {
	const one = "{list: {elements: [{id: a}]}}"
	wide := "{list: {elements: [" + strings.Repeat("{}, ", 320) + "]}}"
	for _, c := range []struct{ generator, rule, message, position string }{
		{`list: {elements: [{id: 1}]}`, ruleGenerator, "spec.generators[1].list.elements[0].id is a number", ""},
		{`list: {elements: a}`, ruleInvalid, "spec.generators[1].list.elements is a string, but must be a list", ""},
		{`list: {elementsYaml: "a: b"}`, ruleGenerator, "elementsYaml is not a YAML list", ""},
		{`{list: {}, selector: {matchExpressions: [{key: a, operator: Like}]}}`, ruleGenerator, "Like", ""},
		{`git: {repoURL: elsewhere, directories: [{path: "*"}]}`, "repository-unreachable", "no elsewhere", ""},
		{`git: {repoURL: repo}`, ruleGenerator, "needs repoURL, and directories or files", ""},
		{`git: {repoURL: repo, directories: [{path: "apps/[a"}]}`, ruleGenerator, "malformed", ""},
		{`git: {repoURL: repo, directories: [{path: "vendor/*/*"}]}`, ruleGenerator, "submodule vendor/module", ""},
		{`git: {repoURL: repo, files: [{path: ../x}]}`, ruleGenerator, "outside the repository", ""},
		{`git: {repoURL: repo, files: [{path: bad/text.yaml}]}`, ruleGenerator, "instead of a map", "bad/text.yaml"},
		{`git: {repoURL: repo, files: [{path: bad/broken.yaml}]}`, "yaml-syntax", "", "bad/broken.yaml:2"},
		{`matrix: {generators: [` + one + `]}`, ruleGenerator, "needs two generators", ""},
		{`matrix: {generators: [` + one + `, {list: {elements: [{id: b}]}}]}`, ruleGenerator, "different values for id", ""},
		{`matrix: {generators: [` + one + `, {lists: {}}]}`, ruleGenerator, `("list", not "lists")`, ""},
		{`matrix: {generators: [` + wide + `, ` + wide + `]}`, ruleLimit, "100000 combinations", ""},
		{`merge: {generators: [` + one + `, ` + one + `]}`, ruleGenerator, "mergeKeys", ""},
		{`merge: {mergeKeys: [absent], generators: [{clusters: {}}, ` + one + `]}`, ruleGenerator, "twice", ""},
		{`pullRequest: {github: {owner: o}}`, ruleLive, "the pullRequest generator at spec.generators[1]", ""},
		{`matrix: {generators: [` + one + `, {scmProvider: {}}]}`, ruleLive, "the scmProvider generator", ""},
	} {
		result, err := Generate(t.Context(), setJSON(t, "generators: ["+one+", "+c.generator+"]"), testOptions(exampleFiles()))
		expect(t, expectFinding(t, err, c.rule, c.message), c.position)
		expect(t, result, Result{})
	}
}

func TestClustersNeedAnInventory(t *testing.T) {
	_, err := Generate(t.Context(), setJSON(t, "generators: [{clusters: {}}]"), Options{})
	expectFinding(t, err, ruleInventory, "no inventory")
}

func TestASecretForTheLocalClusterReplacesIt(t *testing.T) {
	options := testOptions(nil)
	options.Inventory[0].Server = inventory.LocalServer
	result := mustGenerate(t, `{generators: [{clusters: {}}], template: {metadata: {name: "{{nameNormalized}}"}}}`, options)
	expect(t, names(result.Applications), []string{"prod-east", "dev"})
}

func TestWarnings(t *testing.T) {
	for spec, want := range map[string][]string{
		`generators: [{list: {elements: [{id: a}]}}]`: nil,
		`generators: [{cluster: {}}]`:                 {ruleUnknown, ruleEmpty},
		`{goTemplate: true, generators: [{list: {elements: [{id: a}]}}], template: {metadata: {annotations: {a: "{{.b}}"}}}}`: {ruleNoValue},
	} {
		var rules []string
		for _, warning := range mustGenerate(t, spec, testOptions(nil)).Warnings {
			rules = append(rules, warning.Rule)
		}
		expect(t, rules, want)
	}
}

// BenchmarkMatrix runs a separate git query, which matches 10 files, for each of 1,000 clusters.
func BenchmarkMatrix(b *testing.B) {
	files, clusters := map[string]string{}, inventory.Inventory{}
	for i := range 1000 {
		clusters = append(clusters, inventory.Cluster{Name: fmt.Sprint("c", i), Server: fmt.Sprint("https://c", i)})
		for j := range 10 {
			files[fmt.Sprintf("clusters/c%d/%d.yaml", i, j)] = fmt.Sprint("app: a", j)
		}
	}
	options := testOptions(files)
	options.Inventory = clusters
	set := setJSON(b, `{goTemplate: true, generators: [{matrix: {generators: [{clusters: {}}, {git: {repoURL: repo, files: [{path: "clusters/{{.name}}/*.yaml"}]}}]}}],
  template: {metadata: {name: "{{.app}}-{{.name}}"}, spec: {destination: {server: "{{.server}}"}, source: {repoURL: repo, path: "apps/{{.app}}"}}}}`)
	for b.Loop() {
		if result, err := Generate(b.Context(), set, options); len(result.Applications) != 10_000 {
			b.Fatal(len(result.Applications), err)
		}
	}
}
