package cijobs

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file fits the jobs into a project's own GitLab pipeline.

const (
	gitLabEntry   = ".gitlab-ci.yml"
	gitLabInclude = "include:\n  - local: " + gitLabJobs + "\n"
)

// gitLabWorkflow makes the jobs that a project adds later run in the same pipeline as Sluice's.
func gitLabWorkflow(branches []string) string {
	return "# One pipeline for each change, so that no success hides a failure.\nworkflow:\n  rules:\n" +
		"    - if: $CI_PIPELINE_SOURCE == \"push\" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS" +
		" && $CI_COMMIT_BRANCH != \"" + strings.Join(branches, "\" && $CI_COMMIT_BRANCH != \"") + "\"\n      when: never\n    - when: always\n"
}

// gitLabProject is what the project's own files mean for the jobs.
type gitLabProject struct {
	Stage string
	// UsesMergeRequestPipelines is false if the project's jobs check a merge request only in its branch's pipeline.
	UsesMergeRequestPipelines bool

	exists, hasInclude, includesSluice, hasWorkflowRules, hasJobs bool
	// unread are the included files that are not in the repository.
	unread   []string
	warnings []string
}

func readGitLabProject(files fs.FS) (gitLabProject, error) {
	if _, err := fs.Stat(files, gitLabEntry); err != nil {
		return gitLabProject{Stage: "test", UsesMergeRequestPipelines: true}, nil //nolint:nilerr // The project has no pipeline yet.
	}
	c := gitLabConfig{files: files, keys: map[string][]*yaml.Node{}, read: map[string]bool{}}
	if err := c.load(gitLabEntry); err != nil {
		return gitLabProject{}, err
	}
	p := gitLabProject{Stage: "test", exists: true, hasInclude: c.keys["include"] != nil, includesSluice: c.read[gitLabJobs], unread: c.unread, warnings: c.warnings}
	if stages := c.texts(c.lookup("stages")); len(stages) > 0 && !slices.Contains(stages, p.Stage) {
		// GitLab creates no pipeline that has only .pre and .post.
		i := slices.IndexFunc(stages, func(name string) bool { return name != ".pre" && name != ".post" && !strings.Contains(name, "$[[") })
		if i < 0 {
			return p, fmt.Errorf("%s: stages has no stage that Sluice's jobs can be in; add one, such as test", c.stagesAt)
		}
		p.Stage = stages[i]
	}

	workflow := c.lookup("workflow", "rules")
	p.hasWorkflowRules = workflow != nil
	allowed, byName := c.admitsMergeRequests(workflow)
	var hasMergeRequestJob bool
	for name := range c.keys {
		if isJob(name) {
			p.hasJobs = true
			hasMergeRequestJob = hasMergeRequestJob || c.runsForMergeRequests(name, p.hasWorkflowRules)
		}
	}
	switch {
	case p.hasWorkflowRules && (!allowed || byName):
		p.UsesMergeRequestPipelines = allowed
	case slices.Contains(c.unread, "Workflows/MergeRequest-Pipelines.gitlab-ci.yml"):
		p.UsesMergeRequestPipelines = true
	default:
		// Where there is no job yet, the first one would run in a branch pipeline.
		p.UsesMergeRequestPipelines = hasMergeRequestJob || p.hasWorkflowRules && !p.hasJobs && len(c.unread) == 0
	}
	return p, nil
}

func isJob(name string) bool {
	keywords := []string{"after_script", "before_script", "cache", "default", "image", "include", "services", "spec", "stages", "variables", "workflow"}
	// The project may add settings to Sluice's own jobs.
	ours := []string{"sluice-check", "sluice-hydrate", "sluice-rerender"}
	return !strings.HasPrefix(name, ".") && !slices.Contains(keywords, name) && !slices.Contains(ours, name)
}

func (c *gitLabConfig) runsForMergeRequests(job string, hasWorkflowRules bool) bool {
	if rules := c.inherited(job, "rules", map[string]bool{}); rules != nil {
		admits, _ := c.admitsMergeRequests(rules)
		return admits
	}
	if only := c.inherited(job, "only", map[string]bool{}); only != nil {
		return slices.Contains(c.texts(only), "merge_requests") || slices.Contains(c.texts(field(only, "refs")), "merge_requests")
	}
	return hasWorkflowRules && !slices.Contains(c.texts(c.inherited(job, "except", map[string]bool{})), "merge_requests")
}

// mergeRequestCondition matches a condition that holds in a merge request pipeline, and not in a branch's.
var mergeRequestCondition = regexp.MustCompile(`(==\s*["']|=~\s*/[^/]*)merge_request|merge_request_event["']\s*==|` +
	`\$\{?CI_MERGE_REQUEST_\w+\}?\s*($|&&|\|\||\)|=~|==\s*["'$]|!=\s*null)`)

// admitsMergeRequests reports whether rules let a merge request pipeline through, and whether the rule that does so names it.
func (c *gitLabConfig) admitsMergeRequests(rules *yaml.Node) (admits, byName bool) {
	for _, rule := range c.items(rules) {
		condition := text(field(rule, "if"))
		if condition != "" && !mergeRequestCondition.MatchString(condition) {
			continue
		}
		if text(field(rule, "when")) != "never" {
			return true, condition != ""
		}
		// Otherwise the rule refuses only some merge requests, such as drafts.
		if isPartial := strings.Contains(condition, "&&") || strings.Contains(condition, "=~") || field(rule, "changes") != nil; !isPartial {
			break
		}
	}
	return false, false
}

func (p gitLabProject) notes() []string {
	notes := slices.Clone(p.warnings)
	switch {
	case !p.exists || p.includesSluice:
	case p.hasInclude:
		notes = append(notes, fmt.Sprintf("Add this to the list under include in %s:\n\n  - local: %s\n", gitLabEntry, gitLabJobs))
	default:
		notes = append(notes, fmt.Sprintf("Add this to %s:\n\n%s", gitLabEntry, gitLabInclude))
	}
	if !p.UsesMergeRequestPipelines {
		notes = append(notes, "The project has no merge request pipelines, so sluice-check runs in each branch's pipeline. It comments from the first push after a merge request is opened.")
	}
	if len(p.unread) > 0 {
		notes = append(notes, fmt.Sprintf("The included %s is not in this repository. Check that the stage %q exists, and that sluice-check runs for a merge request.", p.unread[0], p.Stage))
	}
	if p.hasWorkflowRules {
		notes = append(notes, "Check that the project's workflow rules allow pushes, schedules and triggers on the source branch.")
	}
	return append(notes, `In GitLab, add the two tokens that are described at the top of `+gitLabJobs+`, and a pipeline schedule with "sluice" in its description.`)
}
