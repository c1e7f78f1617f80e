//go:build servers

package cijobs

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"sigs.k8s.io/yaml"
)

func generate(t *testing.T, host Host, existing fstest.MapFS) []File {
	release := Release{DefaultReleaseURL, "v1.0.0", []string{digestA, digestB}}
	files, _, err := Generate(host, Repository{Files: existing, Source: "main", Pinned: []string{"release/1.2", "本番"}, Release: release})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func readProjectFile(t *testing.T, name string) []byte {
	content, err := os.ReadFile("../../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func lint(t *testing.T, text string, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(text)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", program, err, output)
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	// Without shellcheck, actionlint would skip the scripts.
	shellcheck, err := exec.LookPath("shellcheck")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range append(generate(t, GitHub, tree()), File{Content: readProjectFile(t, ".github/workflows/release.yml")}) {
		lint(t, string(file.Content), "actionlint", "-shellcheck", shellcheck, "-")
	}
	lint(t, string(generate(t, Gitea, tree())[0].Content), "actionlint", "-shellcheck", shellcheck, "-ignore", `"actions/upload-artifact@v3" action is too old`, "-")
}

func TestActionPassesShellcheck(t *testing.T) {
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal(readProjectFile(t, "action.yml"), &action); err != nil {
		t.Fatal(err)
	}
	script := action.Runs.Steps[0].Run
	if action.Inputs["release-url"].Default != DefaultReleaseURL || strings.Contains(script, "${{") {
		t.Errorf("the action has another address than the jobs, or an expression in its script: %+v", action)
	}
	// The file that it reads is checked by itself.
	lint(t, script, "shellcheck", "--shell=bash", "--exclude=SC1091", "-")
	lint(t, installScript, "shellcheck", "-")
}

func TestGitLabScriptsPassShellcheck(t *testing.T) {
	for _, existing := range []fstest.MapFS{tree(), tree(gitLabEntry, "lint: {script: [make]}")} {
		var jobs map[string]struct {
			Before []string `json:"before_script"`
			Script []string
		}
		if err := yaml.Unmarshal(generate(t, GitLab, existing)[0].Content, &jobs); err != nil || len(jobs) != 4 {
			t.Fatalf("%d jobs: %v", len(jobs), err)
		}
		for _, job := range jobs {
			lint(t, strings.Join(slices.Concat(job.Before, job.Script), "\n"), "shellcheck", "--shell=sh", "-")
		}
	}
}
