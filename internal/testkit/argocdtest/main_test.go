//go:build servers && linux

package argocdtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

// crdsVariable names the folder of Argo CD's CRDs. It is set only inside the namespaces.
const crdsVariable = "SLUICE_TEST_ARGOCD_CRDS"

// TestMain reruns the tests in new Linux namespaces. The network has only loopback, because the application
// controller listens on every address. The process namespace stops every server if the tests crash.
func TestMain(m *testing.M) {
	var err error
	if os.Getenv(crdsVariable) == "" {
		err = runIsolated()
	} else if err = enableLoopback(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runIsolated() error {
	scratch, err := os.MkdirTemp("", "argocdtest")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	// Both commands may download modules, so they run before the network is isolated.
	if err := clitest.Build(filepath.Join(scratch, "sluice")); err != nil {
		return err
	}
	module, err := goCommand("list", "-C", "../../testtools/argocd", "-f", "{{.Module.Dir}}", "-find", "github.com/argoproj/argo-cd/v3/cmd")
	if err != nil {
		return err
	}

	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	// Nothing else is inherited, so the user's kubeconfig, proxy and git settings don't apply.
	tests.Env = []string{
		crdsVariable + "=" + filepath.Join(module, "manifests", "crds"),
		"PATH=" + scratch + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + scratch, "TMPDIR=" + scratch, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := tests.Start(); err != nil {
		return fmt.Errorf("these tests need user, network and process namespaces: %w", err)
	}
	return tests.Wait()
}

func goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}

func enableLoopback() error {
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
