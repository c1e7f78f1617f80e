//go:build servers && linux

package citest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/remote/githost"
	"github.com/sluice-run/sluice/internal/remote/githost/githosttest"
	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

const (
	jobToken, pushToken, commentToken = "job-token", "push-token", githosttest.Token
	projectPath                       = githosttest.Repository
)

// gitLab is a git server on which only pushToken may push, and an API with one merge request.
type gitLab struct {
	*author
	url string
	api *githosttest.Server
}

func startGitLab(t *testing.T) *gitLab {
	g, server := &gitLab{author: newAuthor(t)}, clitest.New(t)
	server.Exec("git", "init", "--quiet", "--bare", "--initial-branch=main", projectPath+".git")
	server.Exec("git", "-C", projectPath+".git", "config", "uploadpack.allowAnySHA1InWant", "true")
	program, err := exec.LookPath("git")
	g.Check(err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + server.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=git"}}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case password != pushToken && (user != "gitlab-ci-token" || password != jobToken):
			w.Header().Set("WWW-Authenticate", `Basic realm="GitLab"`)
			w.WriteHeader(http.StatusUnauthorized)
		case password != pushToken && strings.Contains(r.URL.String(), "git-receive-pack"):
			http.Error(w, "You are not allowed to upload code.", http.StatusForbidden)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(site.Close)
	g.url, g.api = site.URL, githosttest.Start(githost.GitLab)
	t.Cleanup(g.api.Close)
	g.git("remote", "add", "origin", g.cloneURL("owner:"+pushToken))
	return g
}

func (g *gitLab) cloneURL(login string) string {
	return strings.Replace(g.url, "://", "://"+login+"@", 1) + "/" + projectPath + ".git"
}

// note returns the merge request's note, which must be its only one.
func (g *gitLab) note() string {
	g.Helper()
	notes := g.api.Comments(g.api.Me)
	if len(notes) != 1 {
		g.Fatalf("the merge request has %d notes: %v", len(notes), notes)
	}
	return notes[0].Body
}

type gitLabJob struct {
	Extends   string
	Variables map[string]string
	Before    []string `json:"before_script"`
	Script    []string
}

// job returns a job of the generated file, with what it extends.
func (g *gitLab) job(name string) gitLabJob {
	var jobs map[string]gitLabJob
	g.Check(yaml.Unmarshal([]byte(g.Read(".gitlab/sluice.yml")), &jobs))
	own := jobs[name]
	if own.Extends == "" {
		return own
	}
	merged := g.job(own.Extends)
	maps.Copy(merged.Variables, own.Variables)
	if own.Script != nil {
		merged.Script = own.Script
	}
	return merged
}

// clone checks out the author's commit as GitLab's runner does: origin has no login, and an included file adds the job's token to it.
func (g *gitLab) clone(depth string) clitest.Scratch {
	s := clitest.New(g.T)
	origin, included := g.url+"/"+projectPath+".git", g.TempDir()+"/.gitlab-runner.ext.conf"
	s.Exec("git", "init", "--quiet")
	s.Exec("git", "config", "--file", included, "url."+g.cloneURL("gitlab-ci-token:"+jobToken)+".insteadOf", origin)
	// With FF_GIT_URLS_WITHOUT_TOKENS, a helper gives the token instead.
	s.Exec("git", "config", "--file", included, "credential."+g.url+".username", "gitlab-ci-token")
	s.Exec("git", "config", "--file", included, "credential."+g.url+".helper", "!f() { echo password="+jobToken+"; }; f")
	s.Exec("git", "config", "include.path", included)
	s.Exec("git", "config", "credential.interactive", "never")
	s.Exec("git", "remote", "add", "origin", origin)
	fetch := []string{"fetch", "--quiet", "origin", "+" + g.git("rev-parse", "HEAD") + ":refs/pipelines/1"}
	if depth != "0" {
		fetch = append(fetch, "--depth", depth)
	}
	s.Exec("git", fetch...)
	s.Exec("git", "checkout", "--quiet", "refs/pipelines/1")
	return s
}

// run pushes the author's branch, and runs a job's scripts for it.
func (g *gitLab) run(name string, variables ...string) outcome {
	g.git("push", "--quiet", "--tags", "origin", "HEAD")
	j := g.job(name)
	s := g.clone(j.Variables["GIT_DEPTH"])
	s.Env = []string{"HOME=" + g.TempDir(), "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "CI=true", "GITLAB_CI=true", "CI_JOB_TOKEN=" + jobToken,
		"CI_SERVER_URL=" + g.url, "CI_API_V4_URL=" + g.api.API(), "CI_PROJECT_PATH=" + projectPath, "CI_PROJECT_ID=42"}
	for name, value := range j.Variables {
		s.Env = append(s.Env, name+"="+value)
	}
	s.Env = append(s.Env, variables...)
	stdout, stderr, err := s.Try("bash", "-e", "-o", "pipefail", "-c", strings.Join(slices.Concat(j.Before, j.Script), "\n"))
	for _, token := range []string{jobToken, pushToken, commentToken} {
		g.refute("the log", stdout+stderr, token)
	}
	return outcome{stdout + stderr, s.Path(".sluice"), err}
}

func testGitLab(t *testing.T, r release) {
	const canPush, canComment = "SLUICE_PUSH_TOKEN=" + pushToken, "SLUICE_COMMENT_TOKEN=" + commentToken
	g := startGitLab(t)
	g.writeJobs("gitlab", r)
	g.fails(g.run("sluice-hydrate"), "SLUICE_PUSH_TOKEN: is not set")
	g.fails(g.run("sluice-hydrate", canPush, "SLUICE_RELEASE_URL="+r.url+"/altered"), "which is not in SLUICE_SHA256")
	asTheRunner := g.clone("1")
	_, refusal, _ := asTheRunner.Try("git", "push", "origin", "HEAD:refs/heads/other")
	g.expect("a push with the job's token", refusal, "403")
	g.passes(g.run("sluice-hydrate", canPush))

	g.git("branch", "behind")
	base := g.git("rev-parse", "HEAD")
	g.change(valuesFile, valuesLine, "replicas: 17")
	g.expect("the log", g.passes(g.run("sluice-hydrate", canPush)).log, "reused")
	g.expect("the rendered branch", g.published(), "replicas: 17")
	g.refute("the rendered branch", g.git("grep", "-h", "repoURL:", "FETCH_HEAD"), "@")
	g.refute("the scheduled run's log", g.passes(g.run("sluice-rerender", canPush)).log, "reused")

	g.git("checkout", "--quiet", "behind")
	g.change(valuesFile, valuesLine, "replicas: 18")
	request := []string{"CI_MERGE_REQUEST_EVENT_TYPE=detached", "CI_MERGE_REQUEST_DIFF_BASE_SHA=" + base, "CI_MERGE_REQUEST_PROJECT_ID=42", fmt.Sprint("CI_MERGE_REQUEST_IID=", githosttest.Number)}
	g.passes(g.run("sluice-check", append(request, canComment)...))
	g.reviews(g.note(), "18", "17")

	// The merged result of a request into another branch lacks what was published too.
	merged := []string{"CI_MERGE_REQUEST_EVENT_TYPE=merged_result", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=older", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA=" + base}
	g.passes(g.run("sluice-check", slices.Concat(request, merged, []string{canComment})...))
	g.reviews(g.note(), "18", "17")

	// A fork has no token, and keeps the text as an artifact.
	g.change(valuesFile, "replicas: 18", "replicas: many")
	failed := g.fails(g.run("sluice-check", request...), "sluice reproduce record.json")
	artifacts := clitest.Scratch{T: t, Dir: failed.artifacts}
	g.expect("the artifact", artifacts.Read("comment.md"), "<!-- sluice -->")
	g.reproduces(failed)

	// The project's own job runs in branch pipelines, so the check must too.
	g.Write(".gitlab-ci.yml", "include: .gitlab/sluice.yml\nlint: {script: [make]}\n")
	g.writeJobs("gitlab", r)
	g.change(valuesFile, "replicas: many", "replicas: 19")
	g.passes(g.run("sluice-check", canComment))
	g.reviews(g.note(), "18", "19")
	g.passes(g.run("sluice-check", canComment, fmt.Sprint("CI_OPEN_MERGE_REQUESTS=", projectPath, "!", githosttest.Number)))
	g.reviews(g.note(), "19", "17")
}
