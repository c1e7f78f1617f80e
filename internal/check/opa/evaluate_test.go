package opa

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestResultsNameTheirDefinition(t *testing.T) {
	results := mustCheck(t, mustCompile(t, `package main
deny contains "never" if input.kind == "Service"
deny contains msg if msg := input.metadata.name

# METADATA
# custom:
#   id: annotated
#   remedy: Do this.
deny contains "web" if true
deny contains {"msg": input.kind, "id": "own", "remedy": "Do that."} if true
-- p/other.rego --
package main
deny contains "elsewhere" if true
warn := ["listed"]
`, Options{}), pod)
	expect(t, lines(results),
		"p/main.rego:3 error main.deny: web", "p/main.rego:9 error annotated: web", "p/main.rego:10 error own: Pod",
		"p/other.rego:2 error main.deny: elsewhere", "p/other.rego:3 warning main.warn: listed")
	expect(t, []string{results[0].Remedy, results[1].Remedy, results[2].Remedy}, "", "Do this.", "Do that.")
}

func TestRuleThatFailsToEvaluateIsAnError(t *testing.T) {
	for rules, want := range map[string]string{
		`warn contains {"message": "x"} if true`:                        "p/main.rego:2 error policy-rule-shape: warn holds a result with no msg",
		`deny contains "" if true`:                                      "p/main.rego:2 error policy-rule-shape: deny holds a result with no msg",
		`deny contains 1 if true`:                                       "p/main.rego:2 error policy-rule-shape: deny holds a value of type number",
		`deny := input.kind`:                                            "p/main.rego:2 error policy-rule-shape: deny gave a value of type string",
		"deny contains x if true\nx := v if some v in input":            "p/main.rego:3 error policy-evaluation: rule data.main.x produced conflicting values",
		`deny contains "x" if parse_config("toml", "a = 1")`:            `p/main.rego:2 error policy-evaluation: parse_config reads yaml and json`,
		`deny contains "x" if parse_config_file("../../etc/data.yaml")`: `p/main.rego:2 error policy-evaluation: "../etc/data.yaml" is not`,
	} {
		got := lines(mustCheck(t, mustCompile(t, "package main\n"+rules, Options{}), pod))
		if len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%s\ngot %q, want %s", rules, got, want)
		}
	}
}

func TestConcurrentChecksKeepTheirOwnContext(t *testing.T) {
	policy := mustCompile(t, `package main
deny contains concat(" ", [
	data.sluice.cluster.name, data.sluice.cluster.kube_version, data.sluice.application.namespace,
	data.conftest.file.dir, data.conftest.file.name, data.word,
]) if true
-- p/data.yaml --
word: shared
`, Options{})
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			at := Context{Cluster{Name: fmt.Sprint(i), KubeVersion: "v1.34.0"}, Application{Namespace: "ns", File: "c/a/manifest.yaml"}}
			results, err := policy.CheckObject(t.Context(), at, []byte(pod))
			if err != nil {
				t.Error(err)
			}
			expect(t, lines(results), fmt.Sprintf("p/main.rego:2 error main.deny: %d 1.34.0 ns c/a manifest.yaml shared", i))
		})
	}
	group.Wait()
}

func TestApplicationAndClusterRules(t *testing.T) {
	policy := mustCompile(t, `package main
application_warn_size contains sprintf("%s has %d", [input.name, count(input.objects)]) if true
application_exception contains ["size"] if input.name == "exempt"
cluster_deny contains {"msg": "has pods", "applications": {a.name | some a in input.applications; a.objects[_].kind == "Pod"}} if true
cluster_warn contains input.name if true
cluster_deny_typo contains {"msg": "x", "applications": ["nobody"]} if true
`, Options{})
	expect(t, lines(mustCheck(t, policy, pod)))
	objects := []json.RawMessage{json.RawMessage(pod)}
	for name, want := range map[string][]string{"a": {"p/main.rego:2 warning main.application_warn_size: a has 1"}, "exempt": nil} {
		results, err := policy.CheckApplication(t.Context(), Context{Application: Application{Name: name}}, objects)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, lines(results), want...)
	}
	results, err := policy.CheckCluster(t.Context(), Cluster{Name: "east"}, []ApplicationObjects{{Application{Name: "a"}, objects}, {Application{Name: "b"}, nil}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprint(r.Rule, r.Applications))
	}
	expect(t, got, "main.cluster_deny[a]", "main.cluster_warn[]", "policy-rule-shape[]")
}

func TestCancellationStopsARunawayRule(t *testing.T) {
	policy := mustCompile(t, `package main
n := numbers.range(1, 5000)
deny contains "x" if { n[_] + n[_] + n[_] < 0 }
`, Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := policy.CheckObject(ctx, Context{}, []byte(pod)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestSecretValuesStayOutOfResults(t *testing.T) {
	const secret = `{"kind":"Secret","metadata":{"name":"admin-login"},
		"data":{"a":"SFVOVEVSMkhVTlRFUjI="},
		"stringData":{"b":"SAY \"<HI>\" & 'GO'\nSECOND\tLINE","c":"ZQ","d":424242,"e":"admin",
		"f":"LONG PHRASE THAT YAML WILL FOLD SINCE IT GOES ON FAR BEYOND THE EIGHTY COLUMNS THAT IT ALLOWS ITSELF"}}`
	for _, printed := range []string{
		`sprintf("%v", [input])`, `json.marshal(input)`, `yaml.marshal(input)`,
		`sprintf("%s", [[base64.decode(v) | walk(input, [_, v]); startswith(v, "SFVO")]])`,
	} {
		policy := mustCompile(t, fmt.Sprintf("package main\ndeny contains {\"msg\": %s, \"remedy\": %[1]s, \"id\": \"no-admin\"} if true", printed), Options{})
		for _, object := range []string{secret, `{"kind":"Template","objects":[` + secret + `]}`} {
			results := mustCheck(t, policy, object)
			if len(results) != 1 || results[0].Rule != "no-admin" || !strings.Contains(results[0].Message, redacted) {
				t.Fatalf("%s: got %v", printed, results)
			}
			for _, leak := range []string{"SFVO", "HUNTER", "SAY", "HI", "GO", "SECOND", "LINE", "ZQ", "424242", "PHRASE", "ITSELF"} {
				if text := results[0].Message + results[0].Remedy; strings.Contains(text, leak) {
					t.Errorf("%s leaks %s: %s", printed, leak, results[0].Message)
				}
			}
		}
	}
	policy := mustCompile(t, "package main\ndeny contains \"ask an  administrator\" if true", Options{})
	expect(t, lines(mustCheck(t, policy, secret)), "p/main.rego:2 error main.deny: ask an  administrator")
}
