//go:build servers && linux

package kubernetes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// isolated is an environment variable that is set only inside the Linux namespaces.
const isolated = "SLUICE_TEST_NODE"

// kubeletSysctls are the machine-wide settings that a kubelet writes if it finds other values.
const kubeletSysctls = "vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 " +
	"kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000"

// TestMain reruns the tests in new Linux namespaces, which have no outside network.
func TestMain(m *testing.M) {
	if os.Getenv(isolated) != "" {
		os.Exit(m.Run())
	}
	if err := runIsolated(); err != nil {
		fmt.Fprintln(os.Stderr, err, "(these tests need root, and the programs that .ci/kubelet installs)")
		os.Exit(1)
	}
}

func runIsolated() error {
	scratch, err := os.MkdirTemp("", "node")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(scratch, "sluice"), "../../../cmd/sluice")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	tests := exec.Command("bash", append([]string{"testdata/isolate.sh"}, os.Args...)...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	// Nothing else is inherited, so the user's kubeconfig, proxy and git settings don't apply.
	tests.Env = []string{
		isolated + "=1", "KUBELET_SYSCTLS=" + kubeletSysctls, "PATH=" + scratch + ":" + os.Getenv("PATH") + ":/usr/sbin:/sbin",
		"HOME=" + scratch, "TMPDIR=" + scratch, "GIT_CONFIG_NOSYSTEM=1", "SLUICE_CACHE_MAX_MB=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}
	tests.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	before := containerParents()
	defer func() {
		for _, parent := range containerParents() {
			if !slices.Contains(before, parent) {
				_ = os.Remove(parent) // The kernel refuses if it is in use.
			}
		}
	}()
	return tests.Run()
}

// containerParents lists the parent cgroups that runc creates for a Pod's containers and leaves behind.
func containerParents() []string {
	// The patterns are well formed.
	v1, _ := filepath.Glob("/sys/fs/cgroup/*/k8s.io")
	v2, _ := filepath.Glob("/sys/fs/cgroup/k8s.io")
	return append(v1, v2...)
}

// mustBeIsolated fails the test unless ordinary files are mounted over the kernel settings.
func mustBeIsolated(t *testing.T) {
	for setting := range strings.FieldsSeq(kubeletSysctls) {
		name, want, _ := strings.Cut("/proc/sys/"+setting, "=")
		var system unix.Statfs_t
		ok(t, unix.Statfs(name, &system))
		if got := string(must(os.ReadFile(name))(t)); system.Type != unix.TMPFS_MAGIC || got != want+"\n" {
			t.Fatalf("%s is not covered by a file that holds %s, so a kubelet would change this machine", name, want)
		}
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a program that must succeed.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// eventually polls until the condition is true. The timeout allows for a busy machine.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for end := time.Now().Add(8 * time.Minute); !condition(); time.Sleep(time.Second) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func save(t *testing.T, name, content string) string {
	t.Helper()
	ok(t, os.MkdirAll(filepath.Dir(name), 0o755))
	ok(t, os.WriteFile(name, []byte(content), 0o644))
	return name
}
