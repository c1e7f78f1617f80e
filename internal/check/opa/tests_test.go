package opa

import (
	"fmt"
	"testing"
)

func TestRegoTests(t *testing.T) {
	source := sourceOf(`package main
deny contains "pod" if input.kind == "Pod"
status := http.send({"method": "get", "url": "http://example.test"}).status_code
-- p/main_test.rego --
package main
test_fixture if count(deny) == 1 with input as parse_config_file("fixtures/pod.yaml")
test_inline if count(deny) == 0 with input as parse_config("yaml", "kind: Job")
test_combined if parse_combined_config_files(["fixtures/pod.yaml"])[0].contents.kind == "Pod"
test_mock if status == 200 with http.send as {"status_code": 200}
test_unmocked if status == 200
test_wrong if {
	print("looking")
	count(deny) == 7
}
test_cases[n] if { some n in ["a", "b"]; n == "a" }
todo_test_later if false
-- p/fixtures/pod.yaml --
kind: Pod
`)
	results, err := Test(t.Context(), source, withDefaultPaths(Options{}), "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprintf("%d %s %s|%s|%s", r.Line, r.Name, r.Outcome, r.Detail, r.Output))
	}
	expect(t, got,
		"2 main.test_fixture pass||", "3 main.test_inline pass||", "4 main.test_combined pass||", "5 main.test_mock pass||",
		`6 main.test_unmocked fail|p/main.rego:3: http.send: the host "example.test" is not granted|`,
		"7 main.test_wrong fail|line 9 is not true: count(deny) == 7|looking\n",
		"11 main.test_cases fail|failed cases: b|", "12 main.todo_test_later skip||")

	if results, err = Test(t.Context(), source, withDefaultPaths(Options{}), "inline"); err != nil || len(results) != 1 {
		t.Errorf("filtered: got %v, %v", results, err)
	}
	_, err = Test(t.Context(), sourceOf("package main\ntest_a if missing(1)"), withDefaultPaths(Options{}), "")
	expect(t, positions(t, err), "p/main.rego:2 policy-compile")
}
