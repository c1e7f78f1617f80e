package fetch

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/git/repotest"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
)

// In each commit the file f holds a word that names the commit.
const save = `save() { echo "$1" >f; git add f; git commit -qm "$1"; }; `

func newOrigin(t *testing.T) repotest.Dir {
	origin := repotest.New(t)
	origin.Sh(save + `
		save first
		save tagged; git tag light; git tag -am note 1.10; git tag both
		git checkout -qb release/1; save release; git branch both
		git checkout -q --detach; save proposal; git update-ref refs/pull/1/head HEAD
		git checkout -q main; save tip`)
	return origin
}

// own is the key for the task's own revision in the maps of revisions.
const own = "(own)"

// reader is a task that records the content of f at each revision, or the rule and text of the error.
type reader struct {
	revisions []string
	found     map[string]string
}

func (r *reader) Run(ctx context.Context, run task.Run) error {
	fetched := run.Sources()[0]
	pins := fetched.Pins(ctx, slices.DeleteFunc(slices.Clone(r.revisions), func(revision string) bool { return revision == own }))
	pins[own] = source.Pin{Tree: fetched.Tree}
	for _, revision := range r.revisions {
		var content source.Content
		err := pins[revision].Err
		if err == nil {
			content, err = pins[revision].Tree.Reader().ReadFile("f")
		}
		if r.found[revision] = strings.TrimSpace(string(content.Data)); err != nil {
			f := finding.From(err, "other")
			r.found[revision] = f.Rule + ": " + f.Message + " " + f.Remedy
		}
	}
	return nil
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs git many times")
	}
}

func checkout(t *testing.T, dir repotest.Dir) Deps {
	t.Helper()
	repo, err := git.Open(t.Context(), dir.Path)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := repo.WorkingTree(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return Deps{Remotes: &git.ScratchSet{Dir: dir.Path}, Checkout: repo, Tree: tree}
}

func publishing(deps Deps) Deps { deps.Publishing = true; return deps }
func pushing(deps Deps) Deps    { deps.Push = true; return publishing(deps) }

// expect runs a fetch task. want maps a revision to the content of f, or to "rule: … part of the message".
func expect(t *testing.T, deps Deps, settings string, want map[string]string) {
	t.Helper()
	defer deps.Remotes.Close()
	if deps.Commits = new(source.Commits); deps.Checkout != nil {
		defer deps.Checkout.Close()
	}
	r := &reader{slices.Collect(maps.Keys(want)), map[string]string{}}
	config := hcl.Load(hcl.Input{Files: []hcl.File{{Name: "sluice.hcl", Text: fmt.Appendf(nil, `
		variable "repo_url" { default = "https://example.com/fleet.git" }
		variable "source_branch" { default = "main" }
		pipeline "p" {
			task "fetch" "source" {
				%s
			}
			task "read" "read" { source = task.source }
		}`, settings)}}})
	plans := pipelines.Compile(config, []task.Kind{Kind(deps), {Name: "read", Output: task.Applications, Decode: func(s task.Settings) task.Task {
		s.Input("source", task.Source)
		return r
	}}})
	if findings := config.Findings(); len(findings) > 0 {
		t.Fatal(findings)
	}
	collector := report.NewCollector()
	plans["p"].Run(t.Context(), pipelines.Options{Jobs: 1, Collector: collector})
	for _, f := range collector.Report().Findings {
		r.found[own] = f.Rule + ": " + f.Message
	}
	for revision, wanted := range want {
		got := r.found[revision]
		rule, part, isError := strings.Cut(wanted, " … ")
		if matches := got == wanted || isError && strings.HasPrefix(got, rule) && strings.Contains(got, part); !matches || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", revision, got, wanted)
		}
	}
}

func TestPinsInEveryKindOfClone(t *testing.T) {
	skipIfShort(t)
	origin := newOrigin(t)
	first := origin.Sh("git rev-parse main~2")
	for _, flags := range []string{"", "--depth=1", "--single-branch --no-tags"} {
		for _, command := range []func(Deps) Deps{func(deps Deps) Deps { return deps }, pushing} {
			clone := origin.Clone(flags)
			clone.Sh("echo staged >f; git add f; echo edited >f")
			userState := func() []string {
				files := clone.Snapshot()
				return []string{files["f"], files[".git/index"], files[".git/HEAD"], files[".git/config"], files[".git/FETCH_HEAD"],
					clone.Sh("git for-each-ref refs/heads refs/tags refs/remotes")}
			}
			before := userState()
			expect(t, command(checkout(t, clone)), "", map[string]string{
				own: "edited", "": "edited", "HEAD": "edited", "main": "edited", "refs/heads/main": "edited",
				"light": "tagged", "1.10": "tagged", "release/1": "release", "refs/pull/1/head": "proposal",
				first: "first", strings.ToUpper(first[:8]): "first",
				"refs/tags/both": "tagged", "refs/heads/both": "release",
				"relase/1":              `revision-unknown: … Did you mean "release/1"?`,
				"1.1":                   "revision-unknown: … not a branch, tag or commit",
				"main~1":                "revision-unknown: … not a branch, tag or commit",
				"--all":                 "revision-unknown: … not a branch, tag or commit",
				strings.Repeat("a", 40): "revision-unknown: … not a branch, tag or commit",
			})
			if diff := cmp.Diff(before, userState()); diff != "" {
				t.Errorf("clone %s changed:\n%s", flags, diff)
			}
		}
	}
}

func TestShallowCloneFetchesOnlyPinnedCommits(t *testing.T) {
	origin := newOrigin(t)
	clone := origin.Clone("--depth=1")
	expect(t, pushing(checkout(t, clone)), "", map[string]string{"release/1": "release", "both": "revision-unknown: … both a branch and a tag"})
	if commits := clone.Sh("git cat-file --batch-all-objects --batch-check | grep -c commit"); commits != "2" {
		t.Errorf("the clone has %s commits, want 2", commits)
	}
}

func TestServerRefusesFetchByCommitID(t *testing.T) {
	origin := newOrigin(t)
	clone := origin.Clone("--depth=1 -c protocol.version=0")
	expect(t, checkout(t, clone), "", map[string]string{origin.Sh("git rev-parse main~2"): "first"})
}

func TestLocalAndRemoteRefPrecedence(t *testing.T) {
	skipIfShort(t)
	origin := newOrigin(t)
	origin.Sh("git branch doomed")
	clone := origin.Clone("")
	clone.Sh(save + "git checkout -q release/1; save mine; git tag unpushed; git checkout -q main")
	origin.Sh(save + "git branch -qD doomed; git checkout -q release/1; save moved; git tag -f light; git checkout -q main")

	expect(t, checkout(t, clone), "", map[string]string{"release/1": "release", "light": "tagged", "doomed": "tip", "unpushed": "mine"})
	const gone = "revision-unknown: … not a branch"
	expect(t, publishing(checkout(t, clone)), "", map[string]string{"release/1": "moved", "light": "moved", "doomed": gone, "unpushed": "mine"})
	expect(t, pushing(checkout(t, clone)), "", map[string]string{"unpushed": "revision-unknown: … Push it first"})

	clone.Sh("git remote set-url origin ./absent")
	const unreachable = "revision-unreachable: … can't be fetched from origin"
	commit := clone.Sh("git rev-parse main")
	expect(t, checkout(t, clone), "", map[string]string{"release/1": "release", "other": unreachable})
	expect(t, publishing(checkout(t, clone)), "", map[string]string{"release/1": unreachable, "1.10": "tagged", commit[:7]: "tip"})
	expect(t, pushing(checkout(t, clone)), "", map[string]string{"1.10": unreachable, commit: "tip"})

	clone.Sh("git remote remove origin")
	expect(t, publishing(checkout(t, clone)), "", map[string]string{"release/1": "mine", "other": gone})
}

func TestRevisionSettings(t *testing.T) {
	skipIfShort(t)
	origin := newOrigin(t)
	clone := origin.Clone("--depth=1")
	clone.Sh("echo edited >f")
	url := fmt.Sprintf("url = %q\n", origin.Path)
	for settings, want := range map[string]map[string]string{
		`revision = "HEAD"`:                    {own: "edited"},
		`revision = "1.10"`:                    {own: "tagged", "HEAD": "tagged", "main": "tagged"},
		`revision = "absent"`:                  {own: "revision-unknown: … absent"},
		`source_branch = "release/1"`:          {"release/1": "edited", "main": "tip"},
		`url = "https://u@example.com/fleet/"`: {own: "edited"},
		url:                                    {own: "tip", "main": "tip", "release/1": "release", origin.Sh("git rev-parse --short main~2"): "first"},
		url + `revision = "light"`:             {own: "tagged", "HEAD": "tagged"},
		url + `source_branch = "release/1"`:    {own: "release", "main": "tip"},
		`url = "absent"`:                       {own: `revision-unreachable: … "HEAD"`},
	} {
		expect(t, checkout(t, clone), settings, want)
	}
	expect(t, Deps{Remotes: &git.ScratchSet{Dir: origin.Path}, Revision: "light"}, `url = "."`, map[string]string{own: "tagged"})
	expect(t, Deps{Remotes: &git.ScratchSet{}}, "", map[string]string{own: "source-missing: … not in a git repository"})
	origin.Sh("git symbolic-ref HEAD refs/heads/unborn")
	expect(t, checkout(t, clone), url, map[string]string{own: "revision-unknown: … no default branch"})
}

// serve serves origin over HTTP with the password hunter2. intercept returns true if it has handled the request.
func serve(t *testing.T, origin repotest.Dir, intercept func(http.ResponseWriter, *http.Request) bool) (host string) {
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + origin.Path, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if !intercept(w, r) {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestOverHTTP(t *testing.T) {
	skipIfShort(t)
	origin := newOrigin(t)
	var failuresLeft atomic.Int64
	host := serve(t, origin, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/stalls") {
			// This waits for the test and not the request, because git's helper outlives the timeout and may connect after it.
			<-t.Context().Done()
			return true
		}
		failing := failuresLeft.Add(-1) >= 0
		if failing {
			w.WriteHeader(http.StatusBadGateway)
		}
		return failing
	})
	clone, good := origin.Clone("--depth=1"), "http://user:hunter2@"+host+"/.git"
	from := func(url, more string, want string) {
		t.Helper()
		expect(t, checkout(t, clone), fmt.Sprintf("url = %q\n%s", url, more), map[string]string{own: want})
	}
	from(good, "", "tip")
	from("http://user:hunter2x@"+host+"/.git", "", "revision-unreachable: … Authentication failed")
	from("http://hunter2@"+host+"/.git", "", "revision-unreachable: … could not read Password")
	from("http://user:hunter2@"+host+"/absent?token=hunter2", "", "revision-unreachable: … "+host)
	from("http://user:hunter2@"+host+"/stalls", `timeout = "100ms"`, "task-timeout: … 100ms")
	failuresLeft.Store(1)
	from(good, "", "revision-unreachable: … 502")
	failuresLeft.Store(1)
	from(good, "retry = 1", "tip")

	requests := func(settings string) int64 {
		failuresLeft.Store(0)
		from(good, "revision = \"absent\"\n"+settings, "revision-unknown: … absent")
		return -failuresLeft.Load()
	}
	if once, retried := requests(""), requests("retry = 3"); retried != once {
		t.Errorf("an unknown revision was asked for again: %d requests, not %d", retried, once)
	}

	clone.Sh("git remote set-url origin " + good)
	failuresLeft.Store(1)
	expect(t, pushing(checkout(t, clone)), "", map[string]string{own: "tip", "light": "revision-unreachable: … 502"})
	failuresLeft.Store(1)
	expect(t, pushing(checkout(t, clone)), "retry = 1", map[string]string{"light": "tagged"})
}
