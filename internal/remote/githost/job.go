// Package githost keeps one comment on a pull request up to date, on GitHub, GitLab, Gitea and Forgejo.
//
// It makes the same few calls to each host, so it doesn't use their Go clients, which would add 13 MB to the binary.
package githost

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Host is a kind of git host.
type Host string

// The hosts. Forgejo has Gitea's API.
const (
	GitHub Host = "GitHub"
	GitLab Host = "GitLab"
	Gitea  Host = "Gitea"
)

// TokenVariable is tried before a host's own variables.
const TokenVariable = "SLUICE_COMMENT_TOKEN"

// Job is what a CI job's environment says about its host and its pull request.
type Job struct {
	Host Host
	// API has no slash at its end. Repository is OWNER/NAME, or a GitLab project's id or path.
	API, Repository string
	// TokenName is the variable that Token came from.
	Token, TokenName string
	// Number is the pull request's, or 0 if the environment has none.
	Number int
	// Commit is the pull request's head as the job checked it, and URL is the page of that job. Either may be empty.
	Commit, URL string
	// FromFork is true if the pull request comes from another repository. ReadOnly is true if the host therefore limits the job's token.
	FromFork, ReadOnly bool
	// checked is set under workflow_run, whose event doesn't list the pull request of a fork.
	checked *head
}

// head is the branch that a pull request asks to merge.
type head struct {
	Ref  string     `json:"ref"`
	SHA  string     `json:"sha"`
	Repo repository `json:"repo"`
}

type repository struct {
	FullName string `json:"full_name"`
}

// Environment reads a job's variables, and the file that describes its event.
type Environment struct {
	Getenv   func(name string) string
	ReadFile func(name string) ([]byte, error)
}

// first returns the first of the variables that is set, and its name.
func (e Environment) first(names ...string) (value, name string) {
	for _, name := range names {
		// A token that was pasted or read from a file often ends in a line break.
		if value := strings.TrimSpace(e.Getenv(name)); value != "" {
			return value, name
		}
	}
	return "", ""
}

func (e Environment) get(names ...string) string {
	value, _ := e.first(names...)
	return value
}

// ReadJob finds the host, the pull request and the token. If number isn't 0, it is the pull request's.
func ReadJob(env Environment, number int) (job Job, err error) {
	switch {
	case env.get("GITHUB_ACTIONS") == "" && env.get("CI_API_V4_URL") != "":
		job, err = gitLabJob(env)
	case env.get("GITHUB_API_URL", "FORGEJO_API_URL") != "":
		job, err = actionsJob(env)
	default:
		return Job{}, errors.New("found no git host to comment on; run this in a job of GitHub, GitLab, Gitea or Forgejo, or set GITHUB_API_URL or CI_API_V4_URL as they do")
	}
	if err != nil {
		return Job{}, err
	}
	if api, err := url.Parse(job.API); err != nil || api.Host == "" || !slices.Contains([]string{"http", "https"}, api.Scheme) {
		return Job{}, fmt.Errorf("the job's address for the API of %s is not an HTTP URL", job.Host)
	}
	job.API = strings.TrimRight(job.API, "/")
	if number != 0 && number != job.Number {
		// What else the environment says is about another pull request.
		job.Number, job.Commit, job.FromFork, job.ReadOnly, job.checked = number, "", false, false, nil
	}
	return job, nil
}

// TokenNames returns the variables that may have the token, in the order in which they are tried.
func (h Host) TokenNames() []string {
	switch h {
	case GitLab:
		// CI_JOB_TOKEN can't write a comment.
		return []string{TokenVariable, "GITLAB_TOKEN"}
	case Gitea:
		return []string{TokenVariable, "FORGEJO_TOKEN", "GITEA_TOKEN", "GITHUB_TOKEN"}
	}
	return []string{TokenVariable, "GITHUB_TOKEN", "GH_TOKEN"}
}

func gitLabJob(env Environment) (job Job, err error) {
	job = Job{
		Host: GitLab, API: env.get("CI_API_V4_URL"), URL: env.get("CI_JOB_URL"),
		Repository: env.get("CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"),
		// In a merged results pipeline, CI_COMMIT_SHA is a merge that GitLab made.
		Commit: env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"),
	}
	job.Token, job.TokenName = env.first(GitLab.TokenNames()...)
	source := env.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "CI_PROJECT_ID")
	job.FromFork = source != "" && source != job.Repository
	job.ReadOnly = job.FromFork

	number, name := env.first("CI_MERGE_REQUEST_IID")
	// A branch's pipeline lists the merge requests from that branch, as PROJECT!NUMBER.
	if open := env.get("CI_OPEN_MERGE_REQUESTS"); number == "" && strings.Count(open, "!") == 1 {
		job.Repository, number, _ = strings.Cut(open, "!")
		name = "CI_OPEN_MERGE_REQUESTS"
	}
	if job.Repository == "" {
		return Job{}, errors.New("CI_PROJECT_ID is not set, so there is no project to comment in")
	}
	if number != "" {
		if job.Number, err = strconv.Atoi(number); err != nil || job.Number < 1 {
			return Job{}, fmt.Errorf("%s has %q, which is not the number of a merge request", name, number)
		}
	}
	return job, nil
}

// actionsJob reads the variables of GitHub Actions, which the runners of Gitea and Forgejo set too.
func actionsJob(env Environment) (Job, error) {
	job := Job{Host: GitHub, API: env.get("GITHUB_API_URL", "FORGEJO_API_URL"), Repository: env.get("GITHUB_REPOSITORY", "FORGEJO_REPOSITORY")}
	if env.get("GITEA_ACTIONS", "FORGEJO_ACTIONS") == "true" || strings.HasSuffix(strings.TrimRight(job.API, "/"), "/api/v1") {
		job.Host = Gitea
	}
	if strings.Count(job.Repository, "/") != 1 {
		return Job{}, fmt.Errorf("GITHUB_REPOSITORY is %q; set it to the OWNER/NAME of the repository to comment in", job.Repository)
	}
	job.Token, job.TokenName = env.first(job.Host.TokenNames()...)
	// Whether the pages of Gitea and Forgejo have a run's id or its number depends on their version.
	if server, run := env.get("GITHUB_SERVER_URL"), env.get("GITHUB_RUN_ID"); job.Host == GitHub && server != "" && run != "" {
		job.URL = server + "/" + job.Repository + "/actions/runs/" + run
	}
	if rest, isPull := strings.CutPrefix(env.get("GITHUB_REF", "FORGEJO_REF"), "refs/pull/"); isPull {
		number, _, _ := strings.Cut(rest, "/")
		job.Number, _ = strconv.Atoi(number)
	}
	file := env.get("GITHUB_EVENT_PATH", "FORGEJO_EVENT_PATH")
	if file == "" {
		return job, nil
	}
	var event actionsEvent
	content, err := env.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(content, &event)
	}
	if err != nil {
		return Job{}, fmt.Errorf("the job's event, which GITHUB_EVENT_PATH names, can't be read: %w", err)
	}
	event.fillIn(&job, env.get("GITHUB_EVENT_NAME", "FORGEJO_EVENT_NAME"))
	return job, nil
}

type pullRequest struct {
	Number int  `json:"number"`
	Head   head `json:"head"`
	// SHA is the head on GitLab.
	SHA string `json:"sha"`
}

type actionsEvent struct {
	Number      int          `json:"number"`
	PullRequest *pullRequest `json:"pull_request"`
	Issue       struct {
		Number      int       `json:"number"`
		PullRequest *struct{} `json:"pull_request"`
	} `json:"issue"`
	WorkflowRun *struct {
		Branch     string     `json:"head_branch"`
		SHA        string     `json:"head_sha"`
		Repository repository `json:"head_repository"`
		URL        string     `json:"html_url"`
	} `json:"workflow_run"`
}

func (e actionsEvent) fillIn(job *Job, eventName string) {
	switch pull, run := e.PullRequest, e.WorkflowRun; {
	case pull != nil:
		job.Number, job.Commit = cmp.Or(pull.Number, e.Number, job.Number), pull.Head.SHA
		job.FromFork = job.isFork(pull.Head.Repo)
		job.ReadOnly = job.FromFork && eventName != "pull_request_target"
	case run != nil:
		job.Commit, job.URL, job.checked = run.SHA, run.URL, &head{Ref: run.Branch, SHA: run.SHA, Repo: run.Repository}
	case e.Issue.PullRequest != nil:
		job.Number = e.Issue.Number
	}
}

func (j Job) isFork(repo repository) bool {
	return repo.FullName != "" && !strings.EqualFold(repo.FullName, j.Repository)
}
