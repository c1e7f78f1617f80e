//go:build linux

package servertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

// isolatedVariable is set only inside the namespaces.
const isolatedVariable = "SLUICE_TEST_ISOLATED"

// Main builds Sluice, puts it on PATH, and reruns the tests in new Linux namespaces, as the user with the id user.
// The network has only loopback. The process namespace stops every server if the tests crash.
// prepare runs before the network is isolated, and returns variables for the tests.
func Main(m *testing.M, user int, prepare func() ([]string, error)) {
	var err error
	if os.Getenv(isolatedVariable) == "" {
		err = runIsolated(user, prepare)
	} else if err = enableLoopback(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runIsolated(user int, prepare func() ([]string, error)) error {
	scratch, err := os.MkdirTemp("", "servertest")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	if err := clitest.Build(filepath.Join(scratch, "sluice")); err != nil {
		return err
	}
	env, err := prepare()
	if err != nil {
		return err
	}

	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	// Nothing else is inherited, so the user's kubeconfig, proxy and git settings don't apply.
	tests.Env = append([]string{
		isolatedVariable + "=true",
		"PATH=" + scratch + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + scratch, "TMPDIR=" + scratch, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}, env...)
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if user != 0 {
		// Only root could otherwise turn loopback on.
		tests.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	if err := tests.Start(); err != nil {
		return fmt.Errorf("these tests need user, network and process namespaces: %w", err)
	}
	return tests.Wait()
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
