//go:build linux

package servertest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// WaitTimeout limits every wait. It allows for a busy machine.
const WaitTimeout = 3 * time.Minute

// Serve runs a program and its children until the test ends, and shows the end of its log if the test fails.
func Serve(t *testing.T, env []string, program string, args ...string) *os.Process {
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

// Await polls until condition returns nil.
func Await(t *testing.T, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(WaitTimeout); ; time.Sleep(300 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", WaitTimeout, err)
		}
	}
}

// Listen starts a server on a free port, and returns its address once it answers.
func Listen(t *testing.T, start func(port string)) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	address := listener.Addr().(*net.TCPAddr)
	check(t, listener.Close())
	start(strconv.Itoa(address.Port))
	Await(t, func() error {
		connection, err := net.DialTCP("tcp", nil, address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
