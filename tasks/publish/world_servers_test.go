//go:build servers && unix

package publish_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

type app struct{ cluster, element string }

// The element named passing comes and goes.
func (w *world) apps() (all []app) {
	for _, cluster := range w.clusters {
		all = append(all, app{cluster, "steady"}, app{cluster, "passing"})
	}
	return all
}

// pick returns the commit that an Application is rendered from.
func (a app) pick(source, pin int) int {
	if a.cluster == "pinned" {
		return pin
	}
	return source
}

// world is a source history, a bare origin and its clones. Commits go by their number.
type world struct {
	*testing.T
	dir, program, origin string
	env                  []string

	// The cluster named pinned follows the branch stable.
	clusters []string
	commits  []string
	// values has each commit's value for each cluster. There are few, so that commits often undo one another.
	values     []map[string]int
	hasPassing []bool
	main, pin  int

	// isProtected is true while origin refuses every push to the rendered branch.
	isProtected bool

	// promised is the newest commit that a successful run covered an Application from, and settled the same before this round.
	promised, settled map[app]int
	// newestRun is the newest source commit of any run that covered it.
	newestRun map[app]int
	// offered are the commits that any run covered it from, and written the one that last changed it.
	offered  map[app][]int
	written  map[app]int
	onBranch map[app]string
	history  []string
}

func (w *world) value(a app, commit int) string {
	if a.element == "passing" && !w.hasPassing[commit] {
		return ""
	}
	return fmt.Sprint("v", w.values[commit][a.cluster])
}

// killHook kills a run's process group before the push that KILL_BEFORE names: that of the branch, or the one that follows it.
const killHook = `#!/bin/sh
read -r _ _ ref _
case $KILL_BEFORE,$ref in
branch,refs/heads/rendered) kill -9 "-$(cat "$GIT_TRACE.pid")" $PPID ;;
confirmation,refs/heads/rendered) : >"$GIT_TRACE.pushed" ;;
confirmation,*) test ! -e "$GIT_TRACE.pushed" || kill -9 "-$(cat "$GIT_TRACE.pid")" $PPID ;;
esac
`

func newWorld(t *testing.T, random *rand.Rand, runs int, clusters ...string) *world {
	dir := t.TempDir()
	w := &world{
		T: t, clusters: clusters, dir: dir, program: filepath.Join(dir, "sluice"), origin: filepath.Join(dir, "origin.git"),
		env: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
			"SLUICE_VAR_repo_url=https://git.example.com/fleet.git", "SLUICE_VAR_source_branch=main",
		},
		newestRun: map[app]int{}, promised: map[app]int{}, settled: map[app]int{}, offered: map[app][]int{}, written: map[app]int{}, onBranch: map[app]string{},
	}
	if out, err := exec.Command("go", "build", "-o", w.program, "../../cmd/sluice").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	w.git(dir, "init", "--quiet", "--bare", "--initial-branch=main", w.origin)
	w.writeHistory(random, runs+2*mostRacers)
	for _, setting := range []string{"http.receivepack", "receive.denyNonFastForwards", "receive.denyDeletes", "receive.fsckObjects"} {
		w.git(w.origin, "config", setting, "true")
	}
	w.setHost(plain, false)

	// Half of the clones are shallow: they have each commit, and don't know how any two are related.
	for i := range mostRacers {
		w.git(dir, "init", "--quiet", w.clone(i))
		w.git(w.clone(i), "remote", "add", "origin", w.origin)
		fetch := []string{"fetch", "--quiet", "origin", "refs/heads/all"}
		if i%2 == 0 {
			fetch = append([]string{"fetch", "--quiet", "--depth=1", "origin"}, w.commits...)
		}
		w.git(w.clone(i), fetch...)
		w.writeHook(filepath.Join(w.clone(i), ".git"), "pre-push", killHook)
	}
	return w
}

// host is a limit that some git hosts have.
type host string

const (
	linear       host = "merge commits refused"
	plain        host = "no limit"
	oneRef       host = "one ref a push"
	notAtomic    host = "no atomic push"
	hidesOthers  host = "other refs hidden"
	onlyBranches host = "other refs refused"
)

// setHost changes what origin accepts. No push may be under way.
func (w *world) setHost(h host, isProtected bool) {
	w.isProtected = isProtected
	w.git(w.origin, "config", "receive.advertiseAtomic", fmt.Sprint(h != notAtomic && h != oneRef))
	w.git(w.origin, "config", "--replace-all", "transfer.hideRefs", map[bool]string{true: "refs", false: "refs/none"}[h == hidesOthers])
	w.git(w.origin, "config", "--add", "transfer.hideRefs", "!refs/heads")
	hook := "#!/bin/sh\nrefs=0\nwhile read -r _ new ref; do\nrefs=$((refs + 1))\n"
	if h == onlyBranches {
		hook += "case $ref in refs/heads/*) ;; *) REFUSE=1 ;; esac\n"
	}
	if h == oneRef {
		hook += "test $refs = 1 || REFUSE=1\n"
	}
	if h == linear {
		hook += "test -z \"$(git rev-list --merges $new --not --all)\" || REFUSE=1\n"
	}
	if isProtected {
		hook += "test $ref != refs/heads/rendered || REFUSE=1\n"
	}
	w.writeHook(w.origin, "pre-receive", hook+"done\ntest -z \"$REFUSE\"\n")
}

func (w *world) writeHook(gitDir, name, script string) {
	// A child that is forked while this process writes the file would make it busy for a moment, so another process writes it.
	cmd := exec.Command("sh", "-c", `cat >"$1" && chmod 755 "$1"`, "sh", filepath.Join(gitDir, "hooks", name))
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%v: %s", err, out)
	}
}

func (w *world) writeHistory(random *rand.Rand, length int) {
	var stream bytes.Buffer
	put := func(name, format string, args ...any) {
		text := fmt.Sprintf(format, args...)
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	values, hasPassing := map[string]int{}, true
	for n := range length {
		fmt.Fprintf(&stream, "commit refs/heads/all\ncommitter Test <test@example.invalid> %d +0000\ndata 0\ndeleteall\n", 1_700_000_000+n)
		values = maps.Clone(values)
		for _, cluster := range w.clusters {
			if random.IntN(2) == 0 {
				values[cluster] = random.IntN(3)
			}
			put("fleet/"+cluster+".yaml", "revision: %s\n", map[bool]string{true: "stable", false: "main"}[cluster == "pinned"])
			put("values/clusters/"+cluster+".yaml", "value: v%d\n", values[cluster])
		}
		elements := []string{"steady"}
		if hasPassing = hasPassing != (random.IntN(6) == 0); hasPassing {
			elements = append(elements, "passing")
		}
		for _, element := range elements {
			put("stack/"+element+"/Chart.yaml", "apiVersion: v2\nname: %s\nversion: 1.0.0\n", element)
			put("stack/"+element+"/values.yaml", "value: unset\n")
			put("stack/"+element+"/templates/value.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: {{ .Values.value }}\n", element)
		}
		w.values, w.hasPassing = append(w.values, values), append(w.hasPassing, hasPassing)
	}
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Dir, cmd.Env, cmd.Stdin = w.origin, w.env, &stream
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%v: %s", err, out)
	}
	w.commits = strings.Fields(w.git(w.origin, "rev-list", "--reverse", "all"))
	w.git(w.origin, "update-ref", "refs/heads/stable", w.commits[0])
}

func (w *world) clone(i int) string { return filepath.Join(w.dir, fmt.Sprint("clone", i)) }

func (w *world) git(dir string, args ...string) string {
	w.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, w.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Errorf("git %s: %v: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out))
}

// serve puts git's own HTTP server in front of origin for one run.
func (w *world) serve(r *run) *httptest.Server {
	program, err := exec.LookPath("git")
	if err != nil {
		w.Error(err)
	}
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Env: append(slices.Clone(w.env), "GIT_PROJECT_ROOT="+w.dir, "GIT_HTTP_EXPORT_ALL=1")}
	if r.fault == refused {
		backend.Env = append(backend.Env, "REFUSE=1")
	}
	var requests atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || r.fault == remoteGone && requests.Add(1) > int64(r.lines%12) {
			panic(http.ErrAbortHandler)
		}
		// As on a real host, the server finishes what it began, whatever becomes of the client.
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		answer := httptest.NewRecorder()
		backend.ServeHTTP(answer, request)
		if r.fault == answerLost && strings.HasSuffix(request.URL.Path, "git-receive-pack") && bytes.Contains(answer.Body.Bytes(), []byte("ok refs/")) {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(out.Header(), answer.Header())
		out.WriteHeader(answer.Code)
		_, _ = out.Write(answer.Body.Bytes())
	}))
}
