package dagger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/dagger/daggertest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

var echo = worker.NewOp("echo", func(_ context.Context, in string, files worker.Files) (string, error) {
	switch in {
	case "crash":
		fmt.Fprintln(os.Stderr, "fatal error: stack overflow")
		os.Exit(2)
	case "kill the container":
		if parent, err := os.FindProcess(os.Getppid()); err == nil {
			_ = parent.Kill()
		}
		os.Exit(2)
	case "eat":
		for eaten := []string{}; ; time.Sleep(time.Millisecond) {
			eaten = append(eaten, strings.Repeat("x", 1<<20+len(eaten)))
		}
	case "hang":
		time.Sleep(time.Hour)
	case "refuse":
		return "", errors.New("refused")
	case "env":
		return strings.Join(slices.Sorted(slices.Values(os.Environ())), "|"), nil
	}
	if path, ok := strings.CutPrefix(in, "read /"); ok {
		content, err := os.ReadFile(path)
		return string(content), err
	}
	if path, ok := strings.CutPrefix(in, "write /"); ok {
		return "written", daggertest.WriteFile(path, "changed")
	}
	return in + string(files["file"]), nil
})

// TestMain also acts as the Sluice binary in a container, and as the dagger program.
func TestMain(m *testing.M) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch append(os.Args, "")[1] {
	case "batch":
		err = RunBatch(ctx, os.Args[2], os.Args[3], os.Args[0], "worker")
	case "worker":
		err = worker.Serve(ctx, os.Stdin, os.Stdout, "v1", []worker.Handler{echo})
	case "session":
		switch session := os.Getenv("SESSION"); session {
		case "":
			err = fmt.Errorf("no engine is running (DO_NOT_TRACK=%s DAGGER_NO_UPDATE_CHECK=%s)", os.Getenv("DO_NOT_TRACK"), os.Getenv("DAGGER_NO_UPDATE_CHECK"))
		default:
			if session != "silent" {
				fmt.Println(session)
			}
			_, err = io.Copy(io.Discard, os.Stdin)
		}
	default:
		stop()
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func testBinary(t *testing.T) string {
	self, err := os.Executable()
	check(t, err)
	return self
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// options has a script in place of the Sluice binary, because the test's own binary may be linked dynamically.
func options(t *testing.T) Options {
	script := write(t, filepath.Join(t.TempDir(), "sluice"), fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", testBinary(t)))
	return Options{Executable: script, Version: "v1", Root: t.TempDir(), Warn: func(finding.Finding) {}, Info: func(string, ...any) {}}
}

func startFakeEngine(t *testing.T) *daggertest.Engine {
	engine := daggertest.Start(t)
	for name, value := range engine.Env {
		t.Setenv(name, value)
	}
	return engine
}

func open(t *testing.T, o Options, c runtimes.Container) (runtimes.Workers, error) {
	r, err := New(t.Context(), o)
	if err != nil {
		return nil, err
	}
	t.Cleanup(r.Close)
	return r.Workers(t.Context(), c)
}

func mustOpen(t *testing.T, o Options, c runtimes.Container) *batcher {
	t.Helper()
	workers, err := open(t, o, c)
	if err != nil {
		t.Fatal(err)
	}
	return workers.(*batcher)
}

// runAsOneBatch queues the inputs in order while every batch slot is taken, and returns the output or error of each.
func runAsOneBatch(ctx context.Context, b *batcher, inputs ...string) []string {
	for range maxBatches {
		b.runtime.batchSlots <- struct{}{}
	}
	results := make([]string, len(inputs))
	var calls sync.WaitGroup
	for i, in := range inputs {
		calls.Go(func() {
			out, err := echo.Call(ctx, b, in, worker.Files{"file": []byte("!")})
			if results[i] = out; err != nil {
				results[i] = err.Error()
			}
		})
		for queued := 0; queued <= i; time.Sleep(time.Millisecond) {
			b.mu.Lock()
			queued = len(b.waiting)
			b.mu.Unlock()
		}
	}
	for range maxBatches {
		<-b.runtime.batchSlots
	}
	calls.Wait()
	return results
}

func expect(t *testing.T, got string, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConcurrentUnitsShareAnEncryptedBatch(t *testing.T) {
	engine := startFakeEngine(t)
	var inputs []string
	for i := range maxBatchSize + 1 {
		inputs = append(inputs, fmt.Sprint("password-", i))
	}
	for i, got := range runAsOneBatch(t.Context(), mustOpen(t, options(t), runtimes.Container{}), inputs...) {
		expect(t, got, inputs[i]+"!")
	}
	if started, _ := engine.Execs(); started != 2 || engine.Kept("password-") || !engine.Kept("withExec") {
		t.Errorf("%d commands ran, want 2; a secret was kept: %v", started, engine.Kept("password-"))
	}
}

func TestAUnitThatCrashesItsBatchFailsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("it crashes and restarts child processes")
	}
	startFakeEngine(t)
	b := mustOpen(t, options(t), runtimes.Container{Memory: 128 << 20})
	for faulty, want := range map[string]string{
		"crash": "so did its replacement: stack overflow", "kill the container": "so did its replacement",
		"eat": "limit of 128 MiB", "refuse": "refused",
	} {
		for i, got := range runAsOneBatch(t.Context(), b, "a", faulty, "b") {
			expect(t, got, []string{"a!", want, "b!"}[i])
		}
	}
}

func TestAUnitWithATimeoutRunsAloneAndIsKilled(t *testing.T) {
	engine := startFakeEngine(t)
	b := mustOpen(t, options(t), runtimes.Container{})
	await := func(want int) {
		for _, running := engine.Execs(); running != want; _, running = engine.Execs() {
			time.Sleep(time.Millisecond)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	hung := make(chan error)
	go func() {
		_, err := echo.Call(ctx, b, "hang", nil)
		hung <- err
	}()
	await(1)
	got, err := echo.Call(ctx, b, "a", nil)
	expect(t, fmt.Sprint(got, err), "a<nil>")
	cancel()
	expect(t, fmt.Sprint(<-hung), "canceled")
	await(0)
}

func TestContainerBlock(t *testing.T) {
	startFakeEngine(t)
	o, warnings := options(t), ""
	o.Warn = func(f finding.Finding) { warnings += f.Message }
	const greeting = "\"é\\ $HOME <\U0001F600>\n\x01"
	b := mustOpen(t, o, runtimes.Container{Image: daggertest.Image, CPUs: 1, Env: map[string]string{"GREETING": greeting}, Mounts: []runtimes.Mount{{Source: ".", Target: "/in"}}})
	if got := runAsOneBatch(t.Context(), b, "env")[0]; !strings.Contains(got, "GREETING="+greeting+"|") || b.Image() != daggertest.Digest {
		t.Errorf("the worker saw %q in image %q", got, b.Image())
	}
	expect(t, warnings, "off the network")
	expect(t, warnings, "CPUs")

	for want, c := range map[string]runtimes.Container{
		"can't get image example.com/none": {Image: "example.com/none"},
		"nothing written to it":            {Mounts: []runtimes.Mount{{Source: ".", Target: "/out", Writable: true}}},
		"absent can't be mounted":          {Mounts: []runtimes.Mount{{Source: "absent", Target: "/in"}}},
	} {
		_, err := open(t, o, c)
		expect(t, fmt.Sprint(err), want)
	}
}

func TestAnUnusableEngineIsReported(t *testing.T) {
	for want, breakSetup := range map[string]func(*daggertest.Engine, *Options){
		"401 Unauthorized":         func(*daggertest.Engine, *Options) { t.Setenv("DAGGER_SESSION_TOKEN", "stale") },
		"needs v0.19.0 or later":   func(e *daggertest.Engine, _ *Options) { e.Version = "v0.18.0" },
		"set SLUICE_IMAGE":         func(e *daggertest.Engine, _ *Options) { e.Platform = "linux/s390x" },
		"version v1 and this one ": func(_ *daggertest.Engine, o *Options) { o.Version = "v2" },
	} {
		o := options(t)
		breakSetup(startFakeEngine(t), &o)
		workers, err := open(t, o, runtimes.Container{})
		if err == nil {
			_, err = echo.Call(t.Context(), workers, "a", nil)
		}
		expect(t, fmt.Sprint(err), want)
	}
}

func TestStartsASessionOutsideDaggerRun(t *testing.T) {
	engine, bin, o := daggertest.Start(t), t.TempDir(), options(t)
	t.Setenv("DAGGER_SESSION_PORT", "")
	t.Setenv("PATH", bin)
	_, err := New(t.Context(), o)
	expect(t, fmt.Sprint(err), "install Dagger")

	check(t, os.Symlink(testBinary(t), filepath.Join(bin, "dagger")))
	t.Setenv("DO_NOT_TRACK", "")
	t.Setenv("DAGGER_NO_UPDATE_CHECK", "")
	_, err = New(t.Context(), o)
	expect(t, fmt.Sprint(err), "no engine is running (DO_NOT_TRACK= DAGGER_NO_UPDATE_CHECK=)")
	o.Offline = true
	_, err = New(t.Context(), o)
	expect(t, fmt.Sprint(err), "DO_NOT_TRACK=1 DAGGER_NO_UPDATE_CHECK=1")

	t.Setenv("SESSION", "silent")
	progress := ""
	o.Info = func(line string, _ ...any) { progress = line }
	_, err = connect(t.Context(), o, time.Millisecond)
	expect(t, fmt.Sprint(err), "it gave no answer in 1ms")
	expect(t, progress, "may download the engine")

	t.Setenv("SESSION", fmt.Sprintf(`{"port":%s,"session_token":%q}`, engine.Env["DAGGER_SESSION_PORT"], engine.Env["DAGGER_SESSION_TOKEN"]))
	expect(t, runAsOneBatch(t.Context(), mustOpen(t, o, runtimes.Container{}), "a")[0], "a!")
}

func TestDaggerEngine(t *testing.T) {
	if _, err := exec.LookPath("dagger"); err != nil {
		t.Skip("dagger is not on PATH")
	}
	dir := t.TempDir()
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "SLUICE_CACHE_DIR="+t.TempDir()), t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
		return string(out)
	}
	sluice, fleet := filepath.Join(dir, "sluice"), filepath.Join(dir, "fleet")
	run("go", "build", "-o", sluice, "../../../cmd/sluice")
	run(sluice, "demo", fleet)
	want := run("git", "-C", fleet, "rev-parse", "rendered^{tree}")
	run("git", "-C", fleet, "branch", "-D", "rendered")
	run(sluice, "-C", fleet, "run", "--runtime", "dagger", "--no-cache")
	expect(t, run("git", "-C", fleet, "rev-parse", "rendered^{tree}"), want)
	expect(t, run("dagger", "functions", "--mod", "../../.."), "hydrate")
}
