package cijobs

import (
	"strings"
	"testing"
)

func TestGitLabStage(t *testing.T) {
	for text, want := range map[string]string{
		"":                                               "test",
		"# Nothing yet.\n":                               "test",
		"---\n":                                          "test",
		"stages:\n":                                      "test",
		"lint: {script: [make]}":                         "test",
		"stages: [build, test]":                          "test",
		"stages: [.pre, 検査, deploy]":                     "検査",
		"\ufeffstages:\r\n  - build\r\n":                 "build",
		".s: &s [a, b]\nstages: [*s, c]":                 "a",
		".s: &s {stages: [a]}\n<<: *s":                   "a",
		"stages: [a]\nstages: [b]":                       "b",
		"stages: &loop [*loop, a]":                       "a",
		"include: /ci/stages.yml":                        "included",
		"include: [{local: '**.yml'}]":                   "included",
		"include: ci/*.yml\nstages: [a]":                 "a",
		"spec: {inputs: {}}\n---\nstages: [a]":           "a",
		".s: {list: [a]}\nstages: !reference [.s, list]": "a",
	} {
		if p, err := readGitLabProject(tree(gitLabEntry, text, "ci/stages.yml", "stages: [included]")); err != nil || p.Stage != want {
			t.Errorf("%q: got %q, %v; want %q", text, p.Stage, err, want)
		}
	}
}

func TestGitLabMistakesHaveAFileAndALine(t *testing.T) {
	for text, want := range map[string]string{
		"a: b\n\tc: d":            ".gitlab-ci.yml can't be read, so the stage for Sluice's jobs isn't known: yaml: line 2",
		"\n- a":                   ".gitlab-ci.yml:2: this is not a mapping",
		"\nstages: [.pre, .post]": ".gitlab-ci.yml:2: stages has no stage",
	} {
		if _, err := readGitLabProject(tree(gitLabEntry, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestGitLabCheckJoinsTheProjectsPipeline(t *testing.T) {
	const job, isRequest = "lint: {script: [make]}\n", `if: '$CI_PIPELINE_SOURCE == "merge_request_event"'`
	created := gitLabInclude + gitLabWorkflow([]string{"main"})
	for want, texts := range map[bool][]string{
		true: {
			created, created + job,
			job + "workflow: {rules: [{" + isRequest + "}]}",
			job + "workflow: {rules: [{if: '$CI_MERGE_REQUEST_TITLE =~ /^Draft/', when: never}, {if: $CI_MERGE_REQUEST_IID}]}",
			job + "include: [{template: Workflows/MergeRequest-Pipelines.gitlab-ci.yml}]",
			"lint: {only: [merge_requests]}",
			"lint: {only: {refs: [merge_requests]}}",
			".r: {rules: [{" + isRequest + "}]}\nlint: {extends: [.r]}",
			".r: {rules: [{" + isRequest + "}]}\nlint: {rules: [!reference [.r, rules]]}",
		},
		false: {
			"", job, gitLabInclude + job,
			job + "# " + isRequest,
			job + ".unused: {rules: [{" + isRequest + "}]}",
			job + "sluice-check: {rules: [{" + isRequest + "}]}",
			job + "workflow: {name: CI}",
			job + "workflow: {rules: [{if: $CI_COMMIT_BRANCH}]}",
			job + "workflow: {rules: [{" + isRequest + ", when: never}, {when: always}]}",
			"workflow: {rules: [{when: always}]}\nlint: {rules: [{if: $CI_COMMIT_BRANCH}]}",
			`lint: {rules: [{if: '$CI_PIPELINE_SOURCE != "merge_request_event"'}]}`,
			"lint: {rules: [{if: $CI_MERGE_REQUEST_ID == null}]}",
			"lint: {extends: lint}",
			"include: [{project: group/ci, file: all.yml}]",
		},
	} {
		for _, text := range texts {
			if p, err := readGitLabProject(tree(gitLabEntry, text)); err != nil || p.UsesMergeRequestPipelines != want {
				t.Errorf("%q: got %v, %v", text, p.UsesMergeRequestPipelines, err)
			}
		}
	}
}

func TestGitLabNotesSayWhatToInclude(t *testing.T) {
	for text, want := range map[string]string{
		"a: b\nstages:\n\u00a0 - c: d":      ".gitlab-ci.yml:3 has a no-break space",
		"# include: .gitlab/sluice.yml":     "Add this to .gitlab-ci.yml",
		"include: [{project: group/ci}]":    "Add this to the list under include",
		"include: /.gitlab/sluice.yml":      "The project has no merge request pipelines",
		"include: [{local: .gitlab/*.yml}]": "The project has no merge request pipelines",
	} {
		if p, err := readGitLabProject(tree(gitLabEntry, text)); err != nil || !strings.HasPrefix(p.notes()[0], want) {
			t.Errorf("%q: got %q, %v", text, p.notes(), err)
		}
	}
}
