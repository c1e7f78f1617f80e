//go:build servers && linux

package argocdtest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// waitTimeout limits every wait. It allows for a busy machine.
const waitTimeout = 3 * time.Minute

// serve runs a program and its children until the test ends, and shows the end of its log if the test fails.
func serve(t *testing.T, env []string, program string, args ...string) *os.Process {
	t.Helper()
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(append(os.Environ(), "HOME="+dir, "TMPDIR="+dir), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("this test needs %s on PATH: %v", program, err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() && len(text) > 0 {
			t.Logf("the log of %s %v ends:\n%s", program, env[:min(1, len(env))], text[max(0, len(text)-2048):])
		}
	})
	return cmd.Process
}

// try runs a command and returns its stdout. An error includes all of its output.
func try(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return string(bytes.TrimSpace(stdout.Bytes())), nil
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := try(cmd)
	check(t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await polls until condition returns nil.
func await(t *testing.T, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(300 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", waitTimeout, err)
		}
	}
}

// listen starts a server on a free port, and returns its address once it answers.
func listen(t *testing.T, start func(port string)) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	address := listener.Addr().(*net.TCPAddr)
	check(t, listener.Close())
	start(strconv.Itoa(address.Port))
	await(t, func() error {
		connection, err := net.DialTCP("tcp", nil, address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address.String()
}
