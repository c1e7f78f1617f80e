//go:build servers && linux

package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const deployDir = "../../../deploy/kubernetes"

func TestOnAKubelet(t *testing.T) {
	n := startNode(t)
	fleet := filepath.Join(t.TempDir(), "fleet")
	output(t, "sluice", "demo", fleet)
	w := fixture{node: n, fleet: fleet}

	// The scenarios mostly wait, so they all run at once, however few cores there are.
	var scenarios sync.WaitGroup
	for name, test := range map[string]func(*testing.T, scenario){
		"same-tree": sameTree, "lost-pod": lostPod, "every-pod-lost": everyPodLost, "few-pods": fewPods,
		"timeout": timeOut, "runaway": runaway, "interrupt": interrupt, "kill": kill,
		"no-image": noImage, "no-quota": noQuota, "no-node": noNode, "no-rights": noRights, "other-build": otherBuild,
	} {
		scenarios.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := w.newScenario(t, name)
				test(t, s)
				s.awaitNothingLeft(t)
			})
		})
	}
	scenarios.Go(func() { t.Run("cronjob", w.cronJob) })
	scenarios.Wait()
}

func sameTree(t *testing.T, r scenario) {
	want := r.localTree(t)
	r.expect(t, 0, "run", "--jobs=3")
	if got := output(t, "git", "-C", r.fleet, "rev-parse", "rendered^{tree}"); got != want {
		t.Errorf("the tree is %s, want %s", got, want)
	}
}

// waitingPipeline runs a script on each Application, in an image without Sluice.
const waitingPipeline = `
pipeline "hydrate" {
  task "fetch" "source" {}
  task "cascade" "fleet" { source = task.source }
  task "render" "manifests" { applications = [task.fleet] }
  task "exec" "tool" {
    manifests = task.manifests
    command   = ["/bin/busybox", "sh", "-c", %q]
    timeout   = %q
    container {
      image   = %q
      memory  = "256Mi"
      env     = { TEXT = "$(HOME) $$" }
      secrets = ["TOKEN"]
    }
  }
  task "publish" "branch" {
    manifests = task.manifests
    require   = [task.tool]
  }
}`

// startWaiting returns when that many Pods are running a unit. Each unit waits until its Pod has a file /tmp/go.
func (r scenario) startWaiting(t *testing.T, pods int, flags ...string) (*run, []string) {
	const script = `set -e; PATH=/bin
		[ "$TEXT" = '$(HOME) $$' ]; [ "$TOKEN" = hunter2 ]; [ ! -e /var/run/secrets ]; [ $(busybox id -u) = 65532 ]
		if busybox touch /file 2>/dev/null; then exit 3; fi
		busybox touch /tmp/busy; until [ -e /tmp/go ]; do busybox sleep 1; done`
	r.configure(t, fmt.Sprintf(waitingPipeline, script, "1h", toolImage))
	started := r.start(t, append([]string{"run", fmt.Sprint("--jobs=", pods)}, flags...)...)
	var busy []string
	eventually(t, "the Pods are busy", func() bool {
		started.mustBeRunning(t)
		busy = r.inToolPods(t, "test", "-e", "/tmp/busy")
		return len(busy) >= pods
	})
	return started, busy
}

func lostPod(t *testing.T, r scenario) {
	want := r.localTree(t)
	// The number of Pods doesn't depend on this machine's cores.
	r.env = append(r.env, "GOMAXPROCS=1")
	started, busy := r.startWaiting(t, 3)
	objects := r.kubectl(t, "get", "jobs,pods", "--output=yaml")
	if strings.Contains(objects, "hunter2") || r.kubectl(t, "logs", busy[0], "--container=worker") != "" {
		t.Error("a secret is in an object, or a worker has logged something")
	}
	r.kubectl(t, "delete", "pod", busy[0])
	eventually(t, "the run ends", func() bool {
		r.inToolPods(t, "touch", "/tmp/go")
		return started.hasEnded()
	})
	started.expect(t, 0)
	if got := output(t, "git", "-C", r.fleet, "log", "--format=%T", "rendered"); got != want {
		t.Errorf("the branch's commits have the trees %q, want only %s", got, want)
	}
}

func everyPodLost(t *testing.T, r scenario) {
	started, _ := r.startWaiting(t, 1, "--app=web-prod-east")
	eventually(t, "the run ends", func() bool {
		for _, pod := range r.inToolPods(t, "test", "-e", "/tmp/busy") {
			r.kubectl(t, "delete", "pod", pod, "--ignore-not-found")
		}
		return started.hasEnded()
	})
	contains(t, started.expect(t, 1), "error[kubernetes-pod-lost]", "1 held")
}

func timeOut(t *testing.T, r scenario) {
	r.configure(t, fmt.Sprintf(waitingPipeline, "/bin/busybox sleep 1d", "20s", toolImage))
	contains(t, r.expect(t, 1, "check", "--jobs=1", "--app=web-prod-east"), "task.tool timed out after 20s")
}

// runaway may be stopped by the worker or by the kernel, whichever is first.
func runaway(t *testing.T, r scenario) {
	save(t, filepath.Join(r.fleet, "lifecycle/templates/eat.yaml"), `{{ $s := "x" }}{{ range until 29 }}{{ $s = print $s $s }}{{ end }}`)
	r.configure(t, `
pipeline "check" {
  task "fetch" "source" {}
  task "cascade" "fleet" { source = task.source }
  task "render" "manifests" {
    applications = [task.fleet]
    container { memory = "200Mi" }
  }
}`)
	contains(t, r.expect(t, 1, "check", "--jobs=1"), "lifecycle-edge-lab", "12 rendered, 1 held")
}

func interrupt(t *testing.T, r scenario) {
	started, _ := r.startWaiting(t, 1)
	ok(t, started.Process.Signal(os.Interrupt))
	contains(t, started.expect(t, 1), "interrupted")
	if jobs := r.kubectl(t, "get", "jobs", "--output=name"); jobs != "" {
		t.Errorf("the run left %s", jobs)
	}
}

func kill(t *testing.T, r scenario) {
	started, _ := r.startWaiting(t, 1)
	ok(t, started.Process.Kill())
}

func fewPods(t *testing.T, r scenario) {
	r.quota(t, 1)
	r.expect(t, 0, "check", "--jobs=4")
}

func noImage(t *testing.T, r scenario) {
	r.env = append(r.env, "SLUICE_IMAGE=localhost/absent:1")
	r.patch(t, "imagePullPolicy: Never", "")
	contains(t, r.expect(t, 1, "check", "--jobs=2"), "error[kubernetes-start]", "image localhost/absent:1", "not present")
}

func noQuota(t *testing.T, r scenario) {
	r.quota(t, 0)
	stderr := r.expect(t, 1, "check", "--jobs=2")
	contains(t, stderr, "error[kubernetes-start]", "exceeded quota", "in  13 Applications")
}

func noNode(t *testing.T, r scenario) {
	r.patch(t, "", "nodeSelector: {pool: absent}")
	r.kubectl(t, "delete", "networkpolicy", "--all")
	contains(t, r.expect(t, 1, "check", "--jobs=1"), "no node will take it", "node affinity/selector", "warning[kubernetes-network]")
}

func noRights(t *testing.T, r scenario) {
	r.env = append(r.env, "SLUICE_KUBE_NAMESPACE=default")
	contains(t, r.expect(t, 2, "check"), "in namespace default these credentials may not create jobs")
}

func otherBuild(t *testing.T, r scenario) {
	r.env = append(r.env, "SLUICE_IMAGE="+otherImage)
	contains(t, r.expect(t, 1, "check", "--jobs=1"), `has Sluice "v0.0.1"`)
}

// cronJob applies deploy/kubernetes with only the changes that a user must make.
func (w fixture) cronJob(t *testing.T) {
	served, folder := t.TempDir(), t.TempDir()
	origin := filepath.Join(served, "fleet")
	output(t, "git", "clone", "--bare", "--single-branch", w.fleet, origin)
	daemon(t, "git", "daemon", "--listen="+nodeAddress, "--base-path="+served, "--export-all", "--enable=receive-pack")
	ok(t, os.CopyFS(folder, os.DirFS(deployDir)))
	settings := filepath.Join(folder, "kustomization.yaml")
	save(t, settings, strings.NewReplacer("https://git.example.com/fleet.git", "git://"+nodeAddress+"/fleet", "example.com/sluice:1", sluiceImage, "JOBS=16", "JOBS=2").
		Replace(string(must(os.ReadFile(settings))(t))))
	w.kubectl(t, "apply", "--warnings-as-errors", "--kustomize", folder)
	w.kubectl(t, "create", "job", "now", "--namespace=sluice", "--from=cronjob/sluice")
	var end string
	eventually(t, "the Job ends", func() bool {
		end = w.kubectl(t, "get", "job/now", "--namespace=sluice", "--output=jsonpath={.status.conditions[*].type}")
		return end != ""
	})
	log := w.kubectl(t, "logs", "job/now", "--namespace=sluice", "--all-containers", "--ignore-errors")
	if strings.Contains(end, "Fail") || strings.Contains(log, "kubernetes-") {
		t.Fatalf("%s:\n%s", end, log)
	}
	if got, want := output(t, "git", "-C", origin, "rev-parse", "rendered^{tree}"), w.newScenario(t, "cronjob").localTree(t); got != want {
		t.Errorf("the tree is %s, want %s", got, want)
	}
	scenario{fixture: w, namespace: "sluice-workers"}.awaitNothingLeft(t)
}
