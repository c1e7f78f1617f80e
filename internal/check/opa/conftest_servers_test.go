//go:build servers

package opa

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"
)

// Each archive is a set of policies. Its first line may hold conftest's flags.
func TestAgreesWithConftest(t *testing.T) {
	archives, err := filepath.Glob("testdata/conftest/*.txtar")
	if err != nil || len(archives) == 0 {
		t.Fatal("no archives", err)
	}
	objects, err := os.ReadFile("testdata/objects.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			var flags []string
			if strings.HasPrefix(string(archive.Comment), "--") {
				flags = strings.Fields(string(archive.Comment))
			}
			archive.Comment = nil
			files, documents := string(txtar.Format(archive)), strings.Split(string(objects), "---\n")
			want, err := runConftest(t, files, flags, documents)
			if err != nil || len(want) == 0 {
				t.Fatalf("conftest returned %v, %v", want, err)
			}
			got, err := runSluice(t, files, flags, documents)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, got, want...)
			t.Logf("%d results agree", len(want))
		})
	}
}

// These are the rows of "Differences from conftest" in docs/tasks/policy.md that affect results.
func TestDiffersFromConftestAsDocumented(t *testing.T) {
	const fails, passes = "fails", "passes"
	const plain = "kind: Pod\nsize: 9007199254740993"
	const secret = "kind: Secret\nstringData: {a: hunter22}"
	for _, c := range []struct{ rules, object, conftest, sluice string }{
		{`deny := true`, plain, passes, fails},
		{`deny := input.kind`, plain, passes, "policy-rule-shape"},
		{`deny contains 1 if true`, plain, passes, "policy-rule-shape"},
		{`deny contains "" if true`, plain, passes, "policy-rule-shape"},
		{`allow := true`, plain, passes, fails},
		{`deny["old"] { true }`, plain, fails, "old"},
		{`deny contains "env" if opa.runtime().env.PATH`, plain, "env", fails},
		{`deny contains "toml" if parse_config("toml", "a = 1").a == 1`, plain, "toml", "policy-evaluation"},
		{`deny contains "exact" if input.size == 9007199254740993`, plain, passes, "exact"},
		{`deny contains input.stringData.a if true`, secret, "hunter22", redacted},
		{"deny contains data.a if true\n-- policy/data.yaml --\na: found", plain, passes, "found"},
		{"deny contains \"ran\" if true\n-- policy/a_test.rego --\npackage main\ntest_a if missing(1)", plain, fails, "ran"},
	} {
		files := "-- policy/main.rego --\npackage main\n" + c.rules
		verdict := func(results []string, err error) string {
			switch {
			case err != nil:
				return fails
			case len(results) == 0:
				return passes
			}
			return strings.Join(results, "\n")
		}
		if got := verdict(runConftest(t, files, nil, []string{c.object})); !strings.Contains(got, c.conftest) {
			t.Errorf("%s: conftest returned %q, want %q", c.rules, got, c.conftest)
		}
		if got := verdict(runSluice(t, files, nil, []string{c.object})); !strings.Contains(got, c.sluice) {
			t.Errorf("%s: Sluice returned %q, want %q", c.rules, got, c.sluice)
		}
	}
}

func objectFile(index int) string { return fmt.Sprintf("objects/%d.yaml", index) }

func runConftest(t *testing.T, files string, flags, objects []string) ([]string, error) {
	t.Helper()
	program, err := exec.LookPath("conftest")
	if err != nil {
		t.Fatal(err)
	}
	archive, dir := txtar.Parse([]byte(files)), t.TempDir()
	for i, object := range objects {
		archive.Files = append(archive.Files, txtar.File{Name: objectFile(i), Data: []byte(object)})
	}
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(flags, "--namespace") {
		flags = append(slices.Clone(flags), "--all-namespaces")
	}
	command := exec.CommandContext(t.Context(), program, slices.Concat([]string{"test", "--no-fail", "--output", "json"}, flags, []string{"objects"})...)
	var stderr strings.Builder
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	type result struct {
		Msg      string
		Metadata struct{ Query string }
	}
	var report []struct {
		Filename           string
		Failures, Warnings []result
	}
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, file := range report {
		for severity, results := range map[string][]result{"error": file.Failures, "warning": file.Warnings} {
			for _, r := range results {
				found = append(found, fmt.Sprintf("%s %s %s: %s", file.Filename, severity, strings.TrimPrefix(r.Metadata.Query, "data."), r.Msg))
			}
		}
	}
	slices.Sort(found)
	return found, nil
}

// runSluice lets Sluice detect the Rego version.
func runSluice(t *testing.T, files string, flags, objects []string) ([]string, error) {
	t.Helper()
	options := Options{Paths: []string{"policy"}}
	for flag := range slices.Chunk(flags, 2) {
		switch flag[0] {
		case "--namespace":
			options.Namespaces = append(options.Namespaces, flag[1])
		case "--data":
			options.Data = append(options.Data, flag[1])
		}
	}
	policy, err := Compile(sourceOf(files), options)
	if err != nil {
		return nil, err
	}
	var found []string
	for i, object := range objects {
		asJSON, err := yaml.YAMLToJSON([]byte(object))
		if err != nil {
			t.Fatal(err)
		}
		results, err := policy.CheckObject(t.Context(), Context{Application: Application{File: objectFile(i)}}, asJSON)
		if err != nil {
			return nil, err
		}
		for _, r := range results {
			found = append(found, fmt.Sprintf("%s %s %s: %s", objectFile(i), r.Severity, r.Rule, r.Message))
		}
	}
	slices.Sort(found)
	return found, nil
}
