//go:build servers && linux

package citest

import (
	"archive/zip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// project is a repository on Gitea that has the jobs for host.
type project struct {
	*author
	gitea          *gitea
	runner         runner
	host, workflow string
	// target is the branch that pull requests are for.
	target string
}

// newProject returns once the first push has been published.
func newProject(t *testing.T, r release, g *gitea, host string) *project {
	p := &project{author: newAuthor(t), gitea: g, host: host, target: "main", workflow: "." + host + "/workflows/sluice.yml"}
	p.writeJobs(host, r)
	p.Check(g.api("owner", http.MethodPost, "user/repos", fmt.Sprintf(`{"name": %q, "default_branch": "main"}`, host), nil))
	var err error
	p.runner, err = g.newRunner("owner/" + host)
	p.Check(err)
	p.git("remote", "add", "origin", g.cloneURL("owner", host))
	p.git("push", "--quiet", "origin", "main")
	p.git("push", "--quiet", "origin", "--tags")
	p.passes(p.run(p.runner.await(t, "push", "hydrate", p.git("rev-parse", "HEAD"))))
	p.expect("the rendered branch", p.published(), valuesLine)
	return p
}

// act runs a job of the workflow file, on this machine and with stand-ins for the actions that it uses.
func act(t *testing.T, workflow string, j job, args ...string) outcome {
	s := clitest.New(t)
	s.Write("event.json", string(j.Context.Event))
	s.Check(os.Mkdir(s.Path("artifacts"), 0o755))
	// A job must use the Sluice that it installs, and has no git identity.
	_, path, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	s.Env = []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=" + path, "GIT_CONFIG_NOSYSTEM=1", "ACT_DISABLE_VERSION_CHECK=1", "TEST_ARTIFACTS=" + s.Path("artifacts")}
	// When a step fails, act closes its terminal without reading the last lines. So the steps write to a file.
	s.Write("steps.log", "")
	s.Write("bash.env", `unset BASH_ENV; exec >>"$TEST_LOG" 2>&1`)
	s.Env = append(s.Env, "BASH_ENV="+s.Path("bash.env"), "TEST_LOG="+s.Path("steps.log"))
	for action, versions := range map[string][]string{"checkout": {"v4", "v5"}, "upload-artifact": {"v3", "v4"}} {
		folder, err := filepath.Abs(filepath.Join("testdata", action))
		s.Check(err)
		for _, v := range versions {
			args = append(args, "--local-repository", "actions/"+action+"@"+v+"="+folder)
		}
	}
	stdout, stderr, err := s.Try("act", append(args, j.Context.EventName, "--workflows", workflow, "--job", j.Context.Job, "--eventpath", "event.json",
		"--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--action-offline-mode", "--no-cache-server", "--no-skip-checkout",
		"--secret", "GITHUB_TOKEN="+j.Context.Token, "--env", "GITHUB_REF="+j.Context.Ref, "--env", "SHA_REF="+j.Context.Sha)...)
	if err == nil && !strings.Contains(stdout+stderr, "Job succeeded") {
		err = errors.New("act skipped the job")
	}
	return outcome{stdout + stderr + s.Read("steps.log"), s.Path("artifacts/sluice-1"), err}
}

func (p *project) run(j job, args ...string) outcome {
	return act(p.T, p.Path(p.workflow), j, append(args, "--env", "GITHUB_REPOSITORY=owner/"+p.host,
		"--env", "GITHUB_SERVER_URL="+p.gitea.url, "--env", "GITHUB_API_URL="+p.gitea.url+"/api/v1")...)
}

// open pushes the current commit to a branch of the user's repository, and opens a pull request for it.
func (p *project) open(user, branch string) (number int) {
	p.Helper()
	p.git("push", "--quiet", p.gitea.cloneURL(user, p.host), "HEAD:refs/heads/"+branch)
	var pull struct{ Number int }
	// Gitea learns of a new branch a moment after the push.
	servertest.Await(p.T, func() error {
		return p.gitea.api(user, http.MethodPost, "repos/owner/"+p.host+"/pulls", fmt.Sprintf(`{"title": "A change", "base": %q, "head": "%s:%s"}`, p.target, user, branch), &pull)
	})
	return pull.Number
}

// check runs the pull request's job for the current commit.
func (p *project) check() outcome {
	p.Helper()
	j := p.runner.await(p.T, "pull_request", "check", p.git("rev-parse", "HEAD"))
	if p.host == "github" {
		// GitHub gives the job a merge commit that is on no branch.
		j.Context.Sha = p.git("commit-tree", "-m", "Merge", "-p", "origin/"+p.target, "-p", "HEAD", p.git("merge-tree", "--write-tree", "origin/"+p.target, "HEAD"))
		j.Context.Ref = strings.TrimSuffix(j.Context.Ref, "head") + "merge"
		p.git("push", "--quiet", "origin", j.Context.Sha+":refs/merges/"+j.Context.Sha)
	}
	return p.run(j)
}

// comment returns the pull request's comment, which must be its only one.
func (p *project) comment(number int) string {
	p.Helper()
	var comments []struct{ Body string }
	p.Check(p.gitea.api("owner", http.MethodGet, fmt.Sprintf("repos/owner/%s/issues/%d/comments", p.host, number), "", &comments))
	if len(comments) != 1 {
		p.Fatalf("the pull request has %d comments: %v", len(comments), comments)
	}
	return comments[0].Body
}

func (p *project) openFromFork(old string) (number int) {
	p.Helper()
	p.Check(p.gitea.api("visitor", http.MethodPost, "repos/owner/"+p.host+"/forks", "{}", nil))
	// Gitea holds a stranger's jobs for approval. A fork's token is read-only for a collaborator too.
	p.Check(p.gitea.api("owner", http.MethodPut, "repos/owner/"+p.host+"/collaborators/visitor", `{"permission": "write"}`, nil))
	p.git("checkout", "--quiet", "-b", "forked", "origin/main")
	p.change(valuesFile, old, "replicas: 19")
	return p.open("visitor", "forked")
}

// checkIntoOlderBranch opens a pull request into a branch that lacks the published number of replicas. It must not seem to revert that.
func (p *project) checkIntoOlderBranch(start string) {
	p.Helper()
	p.target = "older"
	p.git("checkout", "--quiet", "-b", "mend", start)
	p.git("push", "--quiet", "origin", "HEAD:refs/heads/"+p.target)
	p.change(valuesFile, valuesLine, "replicas: 15")
	number := p.open("owner", "mend")
	p.passes(p.check())
	p.expect("the comment", p.comment(number), "-   5\n+   15\n")
}

// dispatch makes the call with which another repository starts a run.
func (p *project) dispatch() job {
	p.Helper()
	p.Check(p.gitea.api("owner", http.MethodPost, "repos/owner/"+p.host+"/actions/workflows/sluice.yml/dispatches", `{"ref": "main"}`, nil))
	return p.runner.await(p.T, "workflow_dispatch", "hydrate", p.git("rev-parse", "origin/main"))
}

func testGitHub(t *testing.T, r release, g *gitea) {
	p := newProject(t, r, g, "github")
	p.git("checkout", "--quiet", "-b", "more")
	p.change(valuesFile, valuesLine, "replicas: 17")
	number := p.open("owner", "more")
	p.passes(p.check())
	p.reviews(p.comment(number), "17", "18")

	p.change(valuesFile, "replicas: 17", "replicas: many")
	p.git("push", "--quiet", "origin", "more")
	p.reproduces(p.fails(p.check(), "sluice reproduce record.json"))
	p.reviews(p.comment(number), "replicas", "17")

	p.change(valuesFile, "replicas: many", "replicas: 18")
	p.git("push", "--quiet", "origin", "more")
	p.passes(p.check())
	p.reviews(p.comment(number), "18", "17")
	p.refute("the rendered branch", p.published(), "replicas: 18")

	// Gitea refuses until it has looked for conflicts.
	servertest.Await(t, func() error {
		return g.api("owner", http.MethodPost, fmt.Sprintf("repos/owner/github/pulls/%d/merge", number), `{"Do": "merge"}`, nil)
	})
	p.git("fetch", "--quiet", "origin", "main")
	merge := p.runner.await(t, "push", "hydrate", p.git("rev-parse", "origin/main"))
	p.fails(p.run(merge, "--var", "SLUICE_RELEASE_URL="+r.url+"/altered"), "which is not in SLUICE_SHA256")
	p.refute("the rendered branch", p.published(), "replicas: 18")
	p.passes(p.run(merge))
	p.expect("the rendered branch", p.published(), "replicas: 18")

	j := p.dispatch()
	p.expect("the dispatched run's log", p.passes(p.run(j)).log, "reused")
	j.Context.EventName, j.Context.Event = "schedule", []byte(`{"schedule": "17 3 * * *"}`)
	p.refute("the scheduled run's log", p.passes(p.run(j)).log, "reused")

	number = p.openFromFork("replicas: 18")
	artifacts := serveArtifact(t, p.passes(p.check()).artifacts, j.Context.Token)
	// The event is GitHub's, and the token is that of an earlier job on main.
	j.Context.EventName, j.Context.Job, p.workflow = "workflow_run", "comment", ".github/workflows/sluice-comment.yml"
	j.Context.Event = fmt.Appendf(nil, `{"workflow_run": {"event": "pull_request", "conclusion": "success", "run_attempt": 1, "artifacts_url": %q,
		"head_repository": {"full_name": "visitor/github", "owner": {"login": "visitor"}}, "head_branch": "forked", "head_sha": %q, "pull_requests": []}}`,
		artifacts, p.git("rev-parse", "HEAD"))
	p.passes(p.run(j))
	p.reviews(p.comment(number), "19", "17")
	p.expect("the fork's comment", p.comment(number), "as downloaded")

	p.workflow = ".github/workflows/sluice.yml"
	p.checkIntoOlderBranch("main")
}

// serveArtifact answers as GitHub's API does for a run's artifacts. It adds a line to the comment, to show who posted it.
func serveArtifact(t *testing.T, folder, token string) (url string) {
	s := clitest.Scratch{T: t, Dir: folder}
	s.Write("comment.md", s.Read("comment.md")+"\nas downloaded\n")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/storage":
			archive := zip.NewWriter(w)
			if err := errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close()); err != nil {
				t.Error(err)
			}
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/zip":
			http.Redirect(w, r, "/storage", http.StatusFound)
		case r.URL.Query().Get("name") == filepath.Base(folder):
			fmt.Fprintf(w, `{"total_count": 1, "artifacts": [{"archive_download_url": "http://%s/zip"}]}`, r.Host)
		default:
			fmt.Fprint(w, `{"total_count": 0, "artifacts": []}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/artifacts"
}

func testGitea(t *testing.T, r release, g *gitea) {
	p := newProject(t, r, g, "gitea")
	p.git("branch", "behind")
	p.change(valuesFile, valuesLine, "replicas: 17")
	p.git("push", "--quiet", "origin", "main")
	p.passes(p.run(p.dispatch()))
	p.expect("the rendered branch", p.published(), "replicas: 17")

	// A branch that is behind must not seem to revert what was published since.
	p.git("checkout", "--quiet", "behind")
	p.change("README.md", "\n", "\nA line.\n")
	number := p.open("owner", "behind")
	p.passes(p.check())
	p.refute("the comment", p.comment(number), "replicas")

	number = p.openFromFork("replicas: 17")
	p.passes(p.check())
	p.reviews(p.comment(number), "19", "16")
	p.change(valuesFile, "replicas: 19", "replicas: 16")
	p.git("push", "--quiet", g.cloneURL("visitor", p.host), "forked")
	p.passes(p.check())
	p.reviews(p.comment(number), "16", "19")
	p.checkIntoOlderBranch("behind")
}

func testAction(t *testing.T, r release, _ *gitea) {
	a := &author{clitest.New(t)}
	// act would copy the whole repository.
	for _, name := range []string{"action.yml", "internal/scaffold/cijobs/install.sh"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		a.Check(err)
		a.Write("action/"+name, string(content))
	}
	a.Write("workflow.yml", `on: push
jobs:
  install:
    runs-on: ubuntu-latest
    steps:
      - uses: sluice-run/sluice@v1
        with: {version: "${{ vars.VERSION }}", sha256: "${{ vars.SHA256 }}", release-url: "${{ vars.URL }}"}
      - run: command -v sluice && sluice version
`)
	var j job
	j.Context.EventName, j.Context.Job, j.Context.Event, j.Context.Token = "push", "install", []byte("{}"), "unused"
	install := func(version, digest string) outcome {
		return act(t, a.Path("workflow.yml"), j, "--local-repository", "sluice-run/sluice@v1="+a.Path("action"),
			"--var", "VERSION="+version, "--var", "SHA256="+digest, "--var", "URL="+r.url)
	}
	a.expect("the log", a.passes(install(version, strings.Repeat("0", 64)+" "+r.digest)).log, "/sluice-bin/sluice", "helm v3")
	a.fails(install(version, ""), "set SLUICE_VERSION to a release")
	a.fails(install("v1$(echo+2)", r.digest), "sluice_1$(echo+2)_linux")
}
