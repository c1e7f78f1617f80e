//go:build servers

package cijobs

import (
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func generate(t *testing.T, host string) []byte {
	content, err := Write(host, Repository{Source: "main", Pinned: []string{"release/1.2", "本番"}, Version: "v1.0.0"})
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

func TestGitHubJobsPassActionlint(t *testing.T) {
	// Without shellcheck, actionlint would skip the scripts.
	shellcheck, err := exec.LookPath("shellcheck")
	if err != nil {
		t.Fatal(err)
	}
	lint(t, string(generate(t, "github")), "actionlint", "-shellcheck", shellcheck, "-")
}

func TestGitLabScriptsPassShellcheck(t *testing.T) {
	var jobs map[string]struct {
		Before []string `json:"before_script"`
		Script []string
		After  []string `json:"after_script"`
	}
	if err := yaml.Unmarshal(generate(t, "gitlab"), &jobs); err != nil || len(jobs) != 4 {
		t.Fatalf("%d jobs: %v", len(jobs), err)
	}
	for _, job := range jobs {
		script := strings.Join(append(append(job.Before, job.Script...), job.After...), "\n")
		// Git, and not this shell, expands the credential helper.
		lint(t, script, "shellcheck", "--shell=bash", "--exclude=SC2016", "-")
	}
}
