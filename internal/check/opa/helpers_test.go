package opa

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"
)

const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"}}`

// sourceOf reads a txtar archive. Text before any file name is p/main.rego.
func sourceOf(archive string) Source {
	parsed := txtar.Parse([]byte(archive))
	var source Source
	if len(parsed.Comment) > 0 {
		source.Files = append(source.Files, File{"p/main.rego", parsed.Comment})
	}
	for _, file := range parsed.Files {
		source.Files = append(source.Files, File{file.Name, file.Data})
	}
	return source
}

func withDefaultPaths(options Options) Options {
	if options.Paths == nil {
		options.Paths = []string{"p"}
	}
	return options
}

func mustCompile(t *testing.T, archive string, options Options) *Policy {
	t.Helper()
	policy, err := Compile(sourceOf(archive), withDefaultPaths(options))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func mustCheck(t *testing.T, policy *Policy, object string) []Result {
	t.Helper()
	results, err := policy.CheckObject(t.Context(), Context{}, []byte(object))
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func lines(results []Result) []string {
	var out []string
	for _, r := range results {
		out = append(out, fmt.Sprintf("%s %s %s: %s", r.Position(), r.Severity, r.Rule, r.Message))
	}
	return out
}

// positions returns "file:line rule" for each problem in a policy that is expected not to compile.
func positions(t *testing.T, err error) []string {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want a broken policy", err)
	}
	var out []string
	for _, p := range e.Problems {
		if p.Remedy == "" {
			t.Errorf("%v has no remedy", p)
		}
		out = append(out, p.Position()+" "+p.Rule)
	}
	return out
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
