//go:build servers && unix

package publish_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	seed      = flag.Uint64("seed", 1, "the seed of the fault test")
	leastRuns = flag.Int("runs", 200, "the least number of runs in the fault test")
)

const mostRacers = 16

// fault is what is done to one run.
type fault string

const (
	none       fault = "unharmed"
	killGroup  fault = "killed with its children"
	killAlone  fault = "killed alone"
	killBefore fault = "killed before it pushed the branch"
	killAfter  fault = "killed after it pushed the branch"
	interrupt  fault = "interrupted"
	noSpace    fault = "unable to write"
	refused    fault = "refused by a hook"
	remoteGone fault = "cut off from origin"
	answerLost fault = "left without an answer to its push"
)

// run is one start of the real program.
type run struct {
	clone, commit int
	cluster, app  string
	fault         fault
	overHTTP      bool
	// A signal comes this long after git's trace has this many lines, or else the lines of this many pushes.
	lines, pushes int
	delay         time.Duration

	// leastPin is where the pinned branch was when it started.
	leastPin int
	status   int
	output   string
}

func (r *run) covers(a app) bool {
	return (r.cluster == "" || r.cluster == a.cluster) && (r.app == "" || r.app == a.element)
}

// TestFaults races publishers from stale and fresh commits against one bare
// remote, harms some of them, and reuses their clones with no clean-up. The remote's limits change from round to round.
func TestFaults(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	w := newWorld(t, random, *leastRuns, "a", "b", "c", "pinned")
	tally, total := map[string]int{}, 0
	for round := 0; total < *leastRuns; round++ {
		size, harmed := []int{1, 2, 4, 8, mostRacers}[random.IntN(5)], true
		if round%8 == 0 {
			size, harmed = mostRacers, false
		}
		hosts := []host{oneRef, notAtomic, hidesOthers, onlyBranches, linear, plain}
		w.setHost(hosts[round%len(hosts)], harmed && random.IntN(8) == 0)
		runs := w.plan(random, size, harmed)
		w.race(runs, harmed && random.IntN(2) == 0)
		if w.check(runs); w.isLagging() {
			tally["rounds that left the branch lagging"]++
		}
		for _, r := range runs {
			tally["on a host with "+string(hosts[round%len(hosts)])]++
			if strings.Contains(r.output, "so this run pushed it") {
				tally["finished another's push"]++
			}
			if w.isProtected {
				tally["with the branch protected"]++
			}
			tally[fmt.Sprintf("%s, exit %d", r.fault, r.status)]++
			if strings.Contains(r.output, "superseded") {
				tally["superseded in part or whole"]++
			}
		}
		if total += size; t.Failed() {
			for _, r := range runs {
				t.Logf("%+v", *r)
			}
			t.Fatalf("seed %d fails in round %d", *seed, round)
		}
	}

	// Every clone still works, whatever was done to its last run.
	w.setHost(oneRef, false)
	for clone := range mostRacers {
		last := []*run{{clone: clone, commit: w.main, fault: none}}
		w.race(last, false)
		w.check(last)
		w.git(w.clone(clone), "fsck", "--no-dangling")
	}
	if out := w.git(w.origin, "fsck", "--strict", "--no-dangling"); out != "" {
		t.Error(out)
	}
	t.Logf("%d runs, %s commits on the branch: %v", total+mostRacers, w.git(w.origin, "rev-list", "--count", "rendered"), tally)
}

// The worst case for retries: every racer has a change of its own, so none is superseded.
func TestEveryRacerGetsThrough(t *testing.T) {
	var clusters []string
	var runs []*run
	for i := range mostRacers {
		clusters = append(clusters, fmt.Sprintf("c%02d", i))
		runs = append(runs, &run{clone: i, cluster: clusters[i], fault: none, overHTTP: i%3 == 0})
	}
	w := newWorld(t, rand.New(rand.NewPCG(*seed, 0)), 0, clusters...)
	w.git(w.origin, "update-ref", "refs/heads/main", w.commits[0])
	w.race(runs, false)
	if w.check(runs); len(w.history) != mostRacers {
		t.Errorf("the branch has %d commits", len(w.history))
	}
}

// plan moves the source on, and picks runs from its last few commits.
func (w *world) plan(random *rand.Rand, size int, harmed bool) (runs []*run) {
	w.main += min(size, 1+random.IntN(8))
	w.git(w.origin, "update-ref", "refs/heads/main", w.commits[w.main])
	for _, clone := range random.Perm(mostRacers)[:size] {
		r := &run{clone: clone, commit: max(0, w.main-random.IntN(size+1)), fault: none, overHTTP: random.IntN(2) == 0}
		switch random.IntN(4) {
		case 0:
			r.cluster = w.clusters[random.IntN(len(w.clusters))]
		case 1:
			r.app = "steady"
		}
		if faults := []fault{killGroup, killGroup, killBefore, killBefore, killAfter, killAlone, interrupt, noSpace, refused, remoteGone, answerLost}; harmed && random.IntN(3) > 0 {
			r.fault, r.delay = faults[random.IntN(len(faults))], time.Duration(random.IntN(30_000))*time.Microsecond
			if r.lines, r.pushes = 5+random.IntN(60), 1+random.IntN(3); random.IntN(2) == 0 {
				r.lines = 1000
			}
		}
		runs = append(runs, r)
	}
	return runs
}

// race starts the runs together, and may move the pinned branch among them.
func (w *world) race(runs []*run, movePin bool) {
	var running sync.WaitGroup
	for i, r := range runs {
		if movePin && i == len(runs)/2 {
			time.Sleep(time.Duration(i) * 100 * time.Millisecond)
			w.pin = w.main
			w.git(w.origin, "update-ref", "refs/heads/stable", w.commits[w.pin])
		}
		r.leastPin = w.pin
		running.Go(func() { w.start(r) })
	}
	running.Wait()
}

func (w *world) start(r *run) {
	args := []string{w.program, "run", "--push", "--revision", w.commits[r.commit]}
	if r.cluster != "" {
		args = append(args, "--cluster", r.cluster)
	}
	if r.app != "" {
		args = append(args, "--app", r.app+"-*")
	}
	trace := filepath.Join(w.TempDir(), "trace")
	url, env := w.origin, []string{"GIT_TRACE=" + trace}
	if r.overHTTP || slices.Contains([]fault{refused, remoteGone, answerLost}, r.fault) {
		server := w.serve(r)
		defer server.Close()
		url = server.URL + "/origin.git"
	}
	w.git(w.clone(r.clone), "config", "remote.origin.url", url)
	if r.fault == noSpace {
		args, env = append([]string{"sh", "-c", `ulimit -f 1; exec "$@"`, "sh"}, args...), nil
	}
	if point := map[fault]string{killBefore: "branch", killAfter: "confirmation"}[r.fault]; point != "" {
		args, env = append([]string{"sh", "-c", `echo $$ >"$GIT_TRACE.pid"; exec "$@"`, "sh"}, args...), append(env, "KILL_BEFORE="+point)
	}

	var output bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.clone(r.clone), append(slices.Clone(w.env), env...), &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Every git inherits this pipe, so it closes only when the last orphan has ended.
	orphans, held, err := os.Pipe()
	if cmd.ExtraFiles = []*os.File{held}; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		w.Error(err)
		return
	}
	_ = held.Close()
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	if signal := map[fault]syscall.Signal{killGroup: syscall.SIGKILL, killAlone: syscall.SIGKILL, interrupt: syscall.SIGINT}[r.fault]; signal != 0 && reaches(r, trace, ended) {
		if time.Sleep(r.delay); r.fault == killAlone {
			_ = cmd.Process.Signal(signal)
		} else {
			_ = syscall.Kill(-cmd.Process.Pid, signal)
		}
	}
	<-ended
	_, _ = orphans.Read(make([]byte, 1))
	_ = orphans.Close()
	r.status, r.output = cmd.ProcessState.ExitCode(), output.String()
}

// reaches waits for the point at which a run is to be signalled, and is false if it ends first.
func reaches(r *run, trace string, ended <-chan struct{}) bool {
	for {
		text, _ := os.ReadFile(trace)
		if bytes.Count(text, []byte("\n")) >= r.lines || bytes.Count(text, []byte("git push")) >= r.pushes {
			return true
		}
		select {
		case <-ended:
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (w *world) check(runs []*run) {
	for _, r := range runs {
		for _, a := range w.apps() {
			if r.covers(a) {
				w.newestRun[a] = max(w.newestRun[a], r.commit)
			}
		}
	}
	for _, r := range runs {
		pinMoved := r.leastPin != w.pin && strings.Contains(r.output, "publish-pin-moved")
		isRefused := w.isProtected && strings.Contains(r.output, "publish-refused")
		if r.status != 0 && (r.fault == none || r.fault == answerLost) && !pinMoved && !isRefused {
			w.Errorf("a run that nothing stopped failed: %+v", *r)
		}
		if strings.Contains(r.output, "publish-state") {
			w.Errorf("a run distrusted the state that another one wrote: %+v", *r)
		}
		for _, a := range w.apps() {
			// A run from an older commit is superseded however fresh its pin is, so it promises nothing about the pin.
			if r.covers(a) && r.status == 0 && (a.cluster != "pinned" || r.commit == w.newestRun[a]) {
				w.promised[a] = max(w.promised[a], a.pick(r.commit, r.leastPin))
			}
			if r.covers(a) && r.fault != refused && (!isRefused || r.fault != none) {
				w.offered[a] = append(w.offered[a], a.pick(r.commit, r.leastPin), a.pick(r.commit, w.pin))
			}
		}
	}
	if w.git(w.origin, "for-each-ref", "refs/heads/rendered") == "" {
		w.Fatal("there is no branch")
	}
	w.checkHistory()

	// No lost update: each Application is as some run had it that is no older than the newest to report success.
	for _, a := range w.apps() {
		if !slices.ContainsFunc(w.offered[a], func(commit int) bool { return commit >= w.promised[a] && w.value(a, commit) == w.onBranch[a] }) {
			w.Errorf("%v has %q, though a run from commit %d, which has %q, succeeded", a, w.onBranch[a], w.promised[a], w.value(a, w.promised[a]))
		}
	}
	isUnharmed := !slices.ContainsFunc(runs, func(r *run) bool { return r.fault != none })
	if w.isLagging() && (isUnharmed || w.git(w.origin, "ls-tree", "sluice-state/rendered", "pending.json") == "") {
		w.Error("the state doesn't describe the branch")
	}
}

func (w *world) isLagging() bool {
	trees := strings.Fields(w.git(w.origin, "rev-parse", "rendered^{tree}", "sluice-state/rendered:written/rendered"))
	return trees[0] != trees[1]
}

// checkHistory reads each new commit of the branch, since Argo CD may have synced any of them.
func (w *world) checkHistory() {
	history := strings.Fields(w.git(w.origin, "rev-list", "--reverse", "rendered"))
	if len(history) < len(w.history) || !slices.Equal(history[:len(w.history)], w.history) {
		w.Fatal("the branch's history was rewritten")
	}
	for _, commit := range history[len(w.history):] {
		trailer := func(key string) int {
			fields := strings.Fields("none " + w.git(w.origin, "log", "-1", "--format=%(trailers:valueonly,key="+key+")", commit))
			return slices.Index(w.commits, fields[len(fields)-1])
		}
		source, pin := trailer("Sluice-Source-Commit"), trailer("Sluice-Pin")
		files, values := w.git(w.origin, "ls-tree", "-r", "--name-only", commit), w.git(w.origin, "grep", "value:", commit, "--", "clusters")
		for _, a := range w.apps() {
			name := a.element + "-" + a.cluster
			_, value, _ := strings.Cut(values, name+"/manifest.yaml:  value: ")
			value, _, _ = strings.Cut(value, "\n")
			for _, link := range []string{"argocd/bootstrap/manifest.yaml", "argocd/root/" + a.cluster + ".yaml", "argocd/clusters/" + a.cluster + "/" + name + ".yaml"} {
				if has := strings.Contains(files, link); value != "" && !has || value == "" && has && strings.Contains(link, name) {
					w.Errorf("commit %s is torn between %s and its manifests", commit, link)
				}
			}
			if value == w.onBranch[a] {
				continue
			}
			from := a.pick(source, pin)
			if from < 0 || value != w.value(a, from) {
				w.Errorf("commit %s has %q for %v, which its trailers don't account for", commit, value, a)
			}
			if floor := max(w.written[a], w.settled[a]); from < floor {
				w.Errorf("commit %s takes %v back from commit %d to %d", commit, a, floor, from)
			}
			w.onBranch[a], w.written[a] = value, from
		}
	}
	w.history = history
	maps.Copy(w.settled, w.promised)
}
