package appset

import "testing"

const suppliedFile = `
- {set: other, generator: pullRequest, parameters: [{number: "0"}]}
- set: argocd/set
  generator: pullRequest
  when: {github: {repo: shop}}
  parameters: [{number: "1"}, {number: "2"}]
- {set: set, generator: pullRequest, when: {github.repo: quiet}, parameters: []}
- {set: set, generator: plugin, parameters: [{deep: {id: a}}]}
`

func TestSuppliedParameters(t *testing.T) {
	options := testOptions(nil)
	var err error
	if options.Supplied, err = ParseSupplied("live.yaml", []byte(suppliedFile)); err != nil {
		t.Fatal(err)
	}
	const pulls = `{pullRequest: {github: {repo: "{{repo}}"}, values: {label: "pr-{{number}}"}}}`
	result := mustGenerate(t, `
generators: [{matrix: {generators: [{list: {elements: [{repo: quiet}, {repo: shop}]}}, `+pulls+`]}}]
template: {metadata: {name: "{{repo}}-{{values.label}}"}}`, options)
	expect(t, names(result.Applications), []string{"shop-pr-1", "shop-pr-2"})

	result = mustGenerate(t, `
goTemplate: true
generators: [{plugin: {input: {parameters: {asked: b}}}}]
template: {metadata: {name: "{{.deep.id}}-{{.generator.input.parameters.asked}}"}}`, options)
	expect(t, names(result.Applications), []string{"a-b"})

	_, err = Generate(t.Context(), setJSON(t, "generators: ["+pulls+"]"), options)
	expectFinding(t, err, ruleLive, "pullRequest")
}

func TestFaultySuppliedFiles(t *testing.T) {
	const good = "- {set: a, generator: plugin, parameters: []}\n"
	for _, c := range []struct{ text, rule, message, position string }{
		{"words", ruleSupplied, "not a list of maps", "live.yaml"},
		{good + "- {set: a, generator: plugin, parameter: []}", ruleSupplied, `"parameters"`, "live.yaml:2"},
		{good + "- {set: a, generator: plugin}", ruleSupplied, "lacks set or parameters", "live.yaml:2"},
		{good + "- {set: a, generator: git, parameters: []}", ruleSupplied, "generator must be", "live.yaml:2"},
		{good + "- {set: a, generator: plugin, parameters: [a]}", ruleSupplied, "but must be a map", "live.yaml:2"},
		{good + "- set: a: b", "yaml-syntax", "", "live.yaml:2"},
	} {
		_, err := ParseSupplied("live.yaml", []byte(c.text))
		expect(t, expectFinding(t, err, c.rule, c.message), c.position)
	}
}
