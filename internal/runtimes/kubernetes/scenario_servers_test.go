//go:build servers && linux

package kubernetes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

// fixture is a node and the example fleet.
type fixture struct {
	node
	fleet string
}

// scenario has its own copy of the fleet and of the workers' namespace, and only the permissions that workers.yaml grants.
type scenario struct {
	fixture
	namespace, patchFile string
	env                  []string
}

func (w fixture) newScenario(t *testing.T, name string) scenario {
	dir := t.TempDir()
	r := scenario{fixture: fixture{w.node, filepath.Join(dir, "fleet")}, namespace: name, patchFile: filepath.Join(dir, "pod.yaml")}
	output(t, "git", "clone", "--single-branch", w.fleet, r.fleet)
	output(t, "git", "-C", r.fleet, "remote", "remove", "origin")

	objects := strings.ReplaceAll(string(must(os.ReadFile(deployDir+"/workers.yaml"))(t)), "sluice-workers", name)
	r.kubectl(t, "apply", "--filename", save(t, filepath.Join(dir, "workers.yaml"), objects))
	r.kubectl(t, "create", "rolebinding", "ci", "--role=sluice", "--user="+name)
	eventually(t, "the namespace can take Pods", func() bool { return r.kubectl(t, "get", "serviceaccounts", "--output=name") != "" })
	config := must(clientcmd.LoadFromFile(w.Kubeconfig))(t)
	config.AuthInfos["test"].Impersonate, config.Contexts["test"].Namespace = name, name
	kubeconfig := filepath.Join(dir, "kubeconfig")
	ok(t, clientcmd.WriteToFile(*config, kubeconfig))

	r.patch(t, "", "")
	r.env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "SLUICE_IMAGE="+sluiceImage, "SLUICE_KUBE_POD="+r.patchFile,
		"SLUICE_CACHE_DIR="+filepath.Join(dir, "cache"), "TOKEN=hunter2")
	return r
}

func (r scenario) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return r.node.kubectl(t, append([]string{"--namespace", r.namespace}, args...)...)
}

// patch writes the Pod patch. It also makes the Pods small, so that scenarios don't compete for the node.
func (r scenario) patch(t *testing.T, container, spec string) {
	save(t, r.patchFile, fmt.Sprintf(`
spec:
  %s
  initContainers:
  - name: install
    resources: &small {requests: {cpu: 20m, memory: 1Mi}}
  containers:
  - name: worker
    resources: *small
    %s
`, spec, container))
}

func (r scenario) quota(t *testing.T, pods int) {
	r.kubectl(t, "create", "quota", "pods", fmt.Sprint("--hard=pods=", pods))
	r.kubectl(t, "wait", "quota/pods", "--for=jsonpath={.status.used.pods}=0", "--timeout=4m")
}

func (r scenario) configure(t *testing.T, hcl string) {
	save(t, filepath.Join(r.fleet, "sluice.hcl"), hcl)
	output(t, "git", "-C", r.fleet, "add", "sluice.hcl")
	output(t, "git", "-C", r.fleet, "commit", "--message=Configure")
}

const repoURL = "--var=repo_url=git://" + nodeAddress + "/fleet"

// localTree returns the tree that the local runtime publishes, and deletes the branch again.
func (r scenario) localTree(t *testing.T) string {
	output(t, "sluice", "-C", r.fleet, "run", repoURL)
	defer output(t, "git", "-C", r.fleet, "branch", "-D", "rendered")
	return output(t, "git", "-C", r.fleet, "rev-parse", "rendered^{tree}")
}

// inToolPods returns the Pods of toolImage in which a command succeeds.
func (r scenario) inToolPods(t *testing.T, command ...string) (pods []string) {
	running := r.kubectl(t, "get", "pods", "--field-selector=status.phase=Running", `--output=jsonpath={.items[?(@.spec.containers[0].image=="`+toolImage+`")].metadata.name}`)
	for _, pod := range strings.Fields(running) {
		args := append([]string{"--kubeconfig", r.Kubeconfig, "--namespace", r.namespace, "exec", pod, "--", "/bin/busybox"}, command...)
		if exec.Command("kubectl", args...).Run() == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (r scenario) awaitNothingLeft(t *testing.T) {
	eventually(t, "no Job or Pod is left", func() bool { return r.kubectl(t, "get", "jobs,pods", "--output=name") == "" })
}

// run is a Sluice process in the background.
type run struct {
	*exec.Cmd
	stderr bytes.Buffer
	ended  chan struct{}
}

func (r scenario) start(t *testing.T, args ...string) *run {
	s := &run{Cmd: exec.CommandContext(t.Context(), "sluice", append(args, "--runtime=kubernetes", "--no-cache", repoURL)...), ended: make(chan struct{})}
	s.Dir, s.Env, s.Stderr = r.fleet, r.env, &s.stderr
	ok(t, s.Start())
	go func() {
		_ = s.Wait()
		close(s.ended)
	}()
	return s
}

func (r scenario) expect(t *testing.T, status int, args ...string) string {
	t.Helper()
	return r.start(t, args...).expect(t, status)
}

func (s *run) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *run) mustBeRunning(t *testing.T) {
	if s.hasEnded() {
		t.Fatalf("the run has ended:\n%s", &s.stderr)
	}
}

// expect waits for the run to exit with status, and returns its stderr.
func (s *run) expect(t *testing.T, status int) string {
	t.Helper()
	eventually(t, "the run ends", s.hasEnded)
	if t.Logf("%s\n%s", s.Args, &s.stderr); s.ProcessState.ExitCode() != status {
		t.Fatalf("%s, want %d", s.ProcessState, status)
	}
	return s.stderr.String()
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing", want)
		}
	}
}
