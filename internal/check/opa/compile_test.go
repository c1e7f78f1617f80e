package opa

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const denyAll = "package main\ndeny contains \"no\" if true\n"

func TestBrokenPolicies(t *testing.T) {
	for name, c := range map[string]struct {
		files   string
		options Options
		want    []string
	}{
		"no file":                {files: "-- q/a.rego --\n" + denyAll, want: []string{"p policy-no-rules"}},
		"one path is empty":      {denyAll, Options{Paths: []string{"p", "q"}}, []string{"q policy-no-rules"}},
		"nothing configured":     {denyAll, Options{Paths: []string{}}, []string{" policy-no-rules"}},
		"helpers only":           {files: "package lib\nallow := true", want: []string{"p policy-no-rules"}},
		"misspelt namespace":     {denyAll, Options{Namespaces: []string{"main", "mian"}}, []string{" policy-no-rules"}},
		"comments only":          {files: denyAll + "-- p/b.rego --\n# later", want: []string{"p/b.rego policy-compile"}},
		"boolean":                {files: "package main\ndeny := true", want: []string{"p/main.rego:2 policy-rule-shape"}},
		"no head":                {files: "package main\ndeny if input.kind", want: []string{"p/main.rego:2 policy-rule-shape"}},
		"if without contains":    {files: "package main\ndeny[msg] if msg := \"x\"", want: []string{"p/main.rego:2 policy-rule-shape"}},
		"v0 string":              {files: "package main\nwarn = \"x\" { true }", want: []string{"p/main.rego:2 policy-rule-shape"}},
		"function":               {files: "package main\ndeny(x) := [x]", want: []string{"p/main.rego:2 policy-rule-shape"}},
		"v0 fixed as v1":         {"package main\ndeny[\"x\"] { true }", Options{RegoVersion: "v1"}, []string{"p/main.rego:2 policy-compile"}},
		"v1 with a syntax error": {files: denyAll + "\nwarn contains \"x\" { true }", want: []string{"p/main.rego:4 policy-compile"}},
		"reserved package":       {files: "package sluice.cluster\ndeny contains \"x\" if true", want: []string{"p/main.rego:1 policy-compile"}},
		"reserved data":          {files: denyAll + "-- p/data.yaml --\nsluice: 1", want: []string{"p/data.yaml policy-data"}},
		"no data":                {denyAll, Options{Data: []string{"d"}}, []string{"d policy-data"}},
		"conflicting data":       {denyAll + "-- d/a.yaml --\nx: {z: 1}\n-- d/b.json --\n{\"x\": {\"z\": 1}}", Options{Data: []string{"d"}}, []string{"d/b.json policy-data"}},
		"two documents":          {files: denyAll + "-- p/data.yaml --\na: 1\n---\nb: 2", want: []string{"p/data.yaml policy-data"}},
		"list as root":           {files: denyAll + "-- p/data.yaml --\n[1]", want: []string{"p/data.yaml policy-data"}},
		"every mistake at once": {files: `package main
deny contains msg if msg := data.lib.name(input)
warn contains msg if msg := undefined_function(1)
-- p/data.yaml --
a: 1
b: [
-- p/lib.rego --
package lib
name(x) := x.
-- p/net.rego --
package net
deny contains "x" if http.send({"method": "get", "url": input.url})
deny contains "y" if opa.runtime().env.HOME
deny contains "z" if count(net.lookup_ip_addr(input.host)) > 0
warn := 1
`, want: []string{
			"p/data.yaml:2 policy-data", "p/lib.rego:3 policy-compile", "p/main.rego:3 policy-compile",
			"p/net.rego:2 policy-refused", "p/net.rego:3 policy-refused", "p/net.rego:4 policy-refused", "p/net.rego:5 policy-rule-shape",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Compile(sourceOf(c.files), withDefaultPaths(c.options))
			expect(t, positions(t, err), c.want...)
		})
	}
}

func TestEveryPackageRunsUnlessNamespacesAreSet(t *testing.T) {
	const files = `package k8s.pods
import data.lib
deny contains lib.word if true
deny_because(x) := x
-- p/lib.rego --
package lib
word := "new"
-- p/main_test.rego --
package k8s.pods
deny_fixture := {"kind": "Pod"}
-- p/old.rego --
package old
warn[msg] { msg := "old" }
-- p/mixed.rego --
package mixed
import future.keywords
violation contains "mixed" if re_match("P", input.kind)
`
	const current, mixed, old = "p/main.rego:3 error k8s.pods.deny: new", "p/mixed.rego:3 error mixed.violation: mixed", "p/old.rego:2 warning old.warn: old"
	expect(t, lines(mustCheck(t, mustCompile(t, files, Options{}), pod)), current, mixed, old)
	expect(t, lines(mustCheck(t, mustCompile(t, files, Options{Namespaces: []string{"k8s.*"}}), pod)), current)
}

func TestLineEndingsAndEncodings(t *testing.T) {
	const files = "package main\n\n# METADATA\n# custom:\n#   id: mine\ndeny contains concat(`\n`, [data.a, data.sub.b]) if true\n" +
		"-- p/data.yaml --\n---\na: x\n-- p/sub/data.json --\n{\"b\": \"z\"}\n-- p/later/data.yml --\n# nothing yet\n"
	for name, save := range map[string]func(string) string{
		"clean": func(s string) string { return s },
		"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":   func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		source := sourceOf(files)
		for i, file := range source.Files {
			source.Files[i].Data = []byte(save(string(file.Data)))
		}
		policy, err := Compile(source, withDefaultPaths(Options{}))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		expect(t, lines(mustCheck(t, policy, pod)), "p/main.rego:6 error mine: x\nz")
	}
}

func TestUndefinedDataIsAWarning(t *testing.T) {
	policy := mustCompile(t, `package main
deny contains "a" if input.kind in data.forbidden
deny contains "b" if data.sluice.cluster.lables.env == "prod"
deny contains "c" if data.known.optional
deny contains "d" if data.sluice.cluster.labels.env == "prod"
cluster_deny contains "e" if data.sluice.application.name == "x"
-- p/data.yaml --
known: {}
`, Options{})
	var got []string
	for _, warning := range policy.Warnings() {
		got = append(got, warning.Position())
	}
	expect(t, got, "p/main.rego:2", "p/main.rego:3", "p/main.rego:6")
}

func TestViewContainsOnlyWhatRulesCanRead(t *testing.T) {
	base := Context{Cluster{"a", "1.34.0", map[string]string{"env": "dev"}}, Application{Name: "x", File: "a/x/m.yaml"}}
	otherCluster, otherLabel, otherApplication := base, base, base
	otherCluster.Cluster.Name = "b"
	otherLabel.Cluster.Labels = map[string]string{"env": "prod"}
	otherApplication.Application = Application{Name: "z", File: "a/z/m.yaml"}
	for rules, want := range map[string]string{
		`deny contains "x" if input.kind`: "",
		"deny contains \"x\" if input.kind\nunused := data.sluice.cluster.name\ncluster_deny contains data.sluice.cluster.name if true": "",
		`deny contains "x" if data.sluice.cluster.labels.env`:                                                                           "label",
		"import data.sluice.cluster\nf(_) := 1 if false else := cluster.name\ndeny contains f(1) if true":                               "cluster",
		`deny contains $"{data.conftest.file.dir}" if true`:                                                                             "application",
		"deny contains \"x\" if true\nexception contains [\"\"] if data.sluice.application.name":                                        "application",
		`deny contains "x" if { every key in ["name"] { data.sluice.cluster[key] } }`:                                                   "cluster label",
		`deny contains "x" if object.get(data.sluice, input.path, false)`:                                                               "cluster label application",
		`deny contains "x" if data[input.root].cluster.name`:                                                                            "cluster label application",
	} {
		policy := mustCompile(t, "package main\n"+rules, Options{})
		var seen []string
		for i, other := range []Context{otherCluster, otherLabel, otherApplication} {
			if policy.View(ObjectScope, other) != policy.View(ObjectScope, base) {
				seen = append(seen, []string{"cluster", "label", "application"}[i])
			}
		}
		if got := strings.Join(seen, " "); got != want {
			t.Errorf("%s\nsees %q, want %q", rules, got, want)
		}
	}
}
