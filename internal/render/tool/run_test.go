//go:build unix

package tool

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Request {
	return Request{Command: []string{"sh", "-c", script}, Stdout: true}
}

// scriptWithGrandchild returns a script whose grandchild keeps a pipe open. started waits for the grandchild and returns the pipe.
func scriptWithGrandchild(t *testing.T) (script string, started func() *os.File) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	return `trap "" TERM; (sleep 600 >"` + pipe + `" 2>&1 &) ; sleep 600`, func() *os.File {
		file, err := os.Open(pipe)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
}

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func waitForCleanup(t *testing.T, pipe *os.File, temp string) {
	t.Helper()
	closed := make(chan error, 1)
	go func() {
		_, err := io.Copy(io.Discard, pipe)
		closed <- err
	}()
	waitUntil(t, "the grandchild ends", func() bool { return len(closed) == 1 })
	waitUntil(t, "the folder is removed", func() bool {
		left, err := filepath.Glob(filepath.Join(temp, "sluice-tool-*"))
		return err == nil && len(left) == 0
	})
}

func TestCancellingKillsTheProcessGroup(t *testing.T) {
	script, started := scriptWithGrandchild(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := run(ctx, shell(script), nil)
		ended <- err
	}()
	pipe := started()
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	waitForCleanup(t, pipe, temp)
}

func TestAKilledWorkerLeavesNoProcessOrFolder(t *testing.T) {
	if script := os.Getenv("SLUICE_TEST_TOOL"); script != "" {
		s, err := newTempDir()
		if err != nil {
			t.Fatal(err)
		}
		cmd := s.command(t.Context(), Request{}, shell(script).Command, nil)
		if err := s.start(cmd); err != nil {
			t.Fatal(err)
		}
		// On a busy machine the tool can start before the orphanKiller knows its process group.
		if err := os.WriteFile(filepath.Join(os.TempDir(), "watched"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		t.Fatalf("not killed: %v", cmd.Wait())
	}
	script, started := scriptWithGrandchild(t)
	temp := t.TempDir()
	worker := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), "SLUICE_TEST_TOOL="+script, "TMPDIR="+temp)
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	pipe := started()
	waitUntil(t, "the orphanKiller knows the process group", func() bool {
		_, err := os.Stat(filepath.Join(temp, "watched"))
		return err == nil
	})
	_, _ = worker.Process.Kill(), worker.Wait()
	waitForCleanup(t, pipe, temp)
}

func TestFailures(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{
		"cat /dev/zero":                         "printed more than the limit of 100 MiB",
		"echo half; kill -KILL $$":              "was stopped by a signal: killed",
		"ln -s " + outside + " out":             "path escapes",
		"mkdir out; mkfifo out/pipe":            "out/pipe is not a regular file",
		"dd of=out bs=1048576 seek=513 count=0": "over the limit of 512 MiB",
	} {
		request := shell(script)
		request.Outputs = []string{"out"}
		result, err := run(t.Context(), request, nil)
		if err != nil || !strings.Contains(result.Failure, want) || len(result.Stdout)+len(result.Files) > 0 {
			t.Errorf("%s: got %v and the failure %q, want %q and no output", script, err, result.Failure, want)
		}
	}
}

func TestALongLogShowsNoPartOfASecret(t *testing.T) {
	request := shell(`yes "$KEY" | head -n 20001 >&2; printf last >&2`)
	request.Secrets = map[string]string{"KEY": "zzzzzzzzzzzzzzzzzzzz\nqqqqqqqqqqqqqqqq"}
	result, err := run(t.Context(), request, nil)
	if err != nil || len(result.Log) > 2*maxLog || strings.ContainsAny(result.Log, "zq") || !strings.HasSuffix(result.Log, "***\nlast") {
		t.Errorf("got %v and %d bytes: %.80q", err, len(result.Log), result.Log)
	}
}
