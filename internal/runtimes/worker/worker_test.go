package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

type unit struct{ Action, Argument string }

type result struct {
	PID     int
	Text    string
	Objects []manifest.Object
}

var sharedDocument = &manifest.Document{Kind: "ConfigMap"}

func overflow(depth int) int { return overflow(depth+1) + 1 } //nolint:staticcheck // The point is to exhaust the stack.

var testOp = NewOp("test", func(_ context.Context, u unit, files Files) (result, error) {
	switch u.Action {
	case "fail":
		return result{}, errors.New("as asked")
	case "panic":
		panic("as asked")
	case "overflow":
		debug.SetMaxStack(1 << 20)
		return result{PID: overflow(0)}, nil
	case "die once":
		if os.Mkdir(u.Argument, 0o700) == nil {
			os.Exit(1)
		}
	case "return an object":
		return result{PID: os.Getpid(), Objects: []manifest.Object{{Document: sharedDocument, File: "map.yaml"}}}, nil
	case "hang once":
		if os.Mkdir(u.Argument, 0o700) == nil {
			time.Sleep(time.Hour)
		}
	case "eat":
		for kept := [][]byte{}; len(kept) < 1024; time.Sleep(time.Millisecond) {
			kept = append(kept, make([]byte, 4<<20))
		}
	case "spin":
		for start := time.Now(); time.Since(start) < time.Hour; {
		}
	case "hang":
		if err := os.WriteFile(u.Argument, nil, 0o600); err != nil {
			return result{}, err
		}
		time.Sleep(time.Hour)
	}
	return result{PID: os.Getpid(), Text: string(files[u.Argument])}, nil
}).Pure().WithObjects(func(r *result) *[]manifest.Object { return &r.Objects })

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		if err := Serve(context.Background(), os.Stdin, os.Stdout, "v1", []Handler{testOp}); err != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func pool(t *testing.T, wrapper ...string) *Pool {
	p := NewPool(Command(append(wrapper, os.Args[0], "serve")...), Options{Version: "v1", Memory: 128 << 20})
	t.Cleanup(p.Close)
	return p
}

func pidOf(t *testing.T, p *Pool) int {
	t.Helper()
	got, err := testOp.Call(t.Context(), p, unit{}, nil)
	if err != nil || got.PID == os.Getpid() {
		t.Fatalf("got %v, %v, want a result from a child process", got, err)
	}
	return got.PID
}

func isAlive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

func TestAChildProcessReturnsTheSameAsACallInProcess(t *testing.T) {
	for _, runtime := range []Executor{nil, pool(t)} {
		var callers sync.WaitGroup
		for caller := range 3 {
			callers.Go(func() {
				for i := range 20 {
					files, want := Files{}, strings.Repeat(fmt.Sprint(caller, "\x00\xff"), i%5*20_000)
					if got, err := testOp.Call(t.Context(), runtime, unit{Argument: files.Add([]byte(want))}, files); err != nil || got.Text != want {
						t.Errorf("got %d bytes, %v, want %d", len(got.Text), err, len(want))
					}
				}
			})
		}
		callers.Wait()
		for action, want := range map[string]string{"fail": "as asked", "panic": "crashed: as asked"} {
			if _, err := testOp.Call(t.Context(), runtime, unit{Action: action}, nil); err == nil || err.Error() != want {
				t.Errorf("%s: got %v, want %q", action, err, want)
			}
		}
	}
}

func TestAWorkerOutlivesErrorsButNotItsPool(t *testing.T) {
	p := pool(t)
	first := pidOf(t, p)
	if _, err := p.Exchange(t.Context(), "other", nil, nil); err == nil || !strings.Contains(err.Error(), `can't do "other"`) {
		t.Errorf("got %v", err)
	}
	if second := pidOf(t, p); second != first {
		t.Errorf("worker %d was replaced by %d", first, second)
	}
	if p.Close(); isAlive(first) || isAlive(pidOf(t, p)) {
		t.Error("a worker is left after Close")
	}
}

func awaitFile(ctx context.Context, name string) {
	for _, err := os.Stat(name); err != nil && ctx.Err() == nil; _, err = os.Stat(name) {
		time.Sleep(time.Millisecond)
	}
}

// hang starts a unit that never ends, and cancels it once it is under way.
func hang(t *testing.T, p *Pool) {
	t.Helper()
	started, cause := t.TempDir()+"/started", errors.New("too slow")
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		awaitFile(ctx, started)
		cancel(cause)
	}()
	if _, err := testOp.Call(ctx, p, unit{"hang", started}, nil); !errors.Is(err, cause) {
		t.Fatalf("got %v, want %v", err, cause)
	}
}

func TestARunawayUnitIsKilled(t *testing.T) {
	p, files := pool(t), Files{}
	read := unit{Argument: files.Add([]byte("content"))}
	first, err := testOp.Call(t.Context(), p, read, files)
	if err != nil {
		t.Fatal(err)
	}
	if hang(t, p); isAlive(first.PID) {
		t.Error("the worker is still running")
	}
	if next, err := testOp.Call(t.Context(), p, read, files); err != nil || next.Text != "content" {
		t.Errorf("its replacement returned %v, %v", next, err)
	}
}

func TestARunawayUnitBehindAWrapperIsAbandoned(t *testing.T) {
	hang(t, pool(t, "sh", "-c", `"$0" "$1"; exit`))
}

func TestADeadWorkerFailsOneUnit(t *testing.T) {
	p := pool(t)
	if _, err := testOp.Call(t.Context(), p, unit{Action: "overflow"}, nil); err == nil || err.Error() != "the worker died, and so did its replacement: stack overflow" {
		t.Errorf("got %v", err)
	}
	pidOf(t, p)
	if _, err := testOp.Call(t.Context(), NewPool(Command(t.TempDir()+"/absent"), Options{}), unit{}, nil); finding.From(err, "").Rule != "worker-start" {
		t.Errorf("got %v", err)
	}
}

func TestAFileIsSentOnceUntilTheCacheIsFull(t *testing.T) {
	const memory = 64 << 20
	var units []Unit
	for _, content := range []string{"the content", "the content", strings.Repeat("x", memory/16), "the content", "the content"} {
		files := Files{}
		input, _ := testOp.inputs.encode(unit{Argument: files.Add([]byte(content))})
		units = append(units, Unit{Op: "test", Input: input, Files: files, Limits: Limits{Memory: memory}})
	}
	var sent, reply bytes.Buffer
	if err := WriteBatch(&sent, units); err != nil {
		t.Fatal(err)
	}
	if times := strings.Count(sent.String(), "the content"); times != 2 {
		t.Errorf("it was sent %d times", times)
	}
	child := exec.Command(os.Args[0], "serve")
	child.Stdin, child.Stdout = &sent, &reply
	if err := child.Run(); err != nil {
		t.Fatal(err)
	}
	responses, err := ReadBatch(&reply, "v1")
	if err != nil || len(responses) != len(units) {
		t.Fatalf("got %d responses, %v", len(responses), err)
	}
	if last, _ := testOp.outputs.decode(responses[4].Output); last.Text != "the content" {
		t.Errorf("got %q", last.Text)
	}
}

func TestAUnitIsRetriedIfItsWorkerDies(t *testing.T) {
	files := Files{}
	marker := filepath.Join(t.TempDir(), "died")
	files[marker] = []byte("content")
	got, err := testOp.Call(t.Context(), pool(t), unit{"die once", marker}, files)
	if _, missing := os.Stat(marker); err != nil || missing != nil || got.Text != "content" {
		t.Errorf("got %v, %v, %v", got, err, missing)
	}
}

func TestAUnitIsStoppedAtItsLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for child processes to reach their limits")
	}
	p := pool(t)
	pidOf(t, p)
	if _, err := testOp.Call(t.Context(), p, unit{Action: "eat"}, nil); finding.From(err, "").Rule != "task-memory" {
		t.Errorf("got %v", err)
	}
	pidOf(t, p)
	input, _ := testOp.inputs.encode(unit{Action: "spin"})
	response, err := p.runOn(t.Context(), p.takeIdle(), Unit{Op: "test", Input: input, Limits: Limits{Memory: DefaultMemory, CPU: 50 * time.Millisecond}})
	if _, overrun := response.Result(); err != nil || finding.From(overrun, "").Message != "the work was stopped at its limit of 50ms of CPU time" {
		t.Errorf("got %v, %v", overrun, err)
	}
	pidOf(t, p)
}

func TestATimeoutReplacesTheLimitOnCPUTime(t *testing.T) {
	timed, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	if with, without := NewUnit(timed, "", nil, nil, 0), NewUnit(t.Context(), "", nil, nil, 0); with.Limits.CPU != 0 || without.Limits.CPU != DefaultCPU {
		t.Errorf("got %v and %v", with.Limits, without.Limits)
	}
}

func TestAReservedWorkerHasStartedAndIsKeptForItsUnit(t *testing.T) {
	for _, shares := range []bool{false, true} {
		starts := 0
		p := NewPool(func(ctx context.Context) (Connection, error) {
			starts++
			return Command(os.Args[0], "serve")(ctx)
		}, Options{Version: "v1", Share: shares})
		t.Cleanup(p.Close)
		timed, cancel := context.WithTimeout(t.Context(), time.Hour)
		t.Cleanup(cancel)
		_, release, _ := p.Reserve(t.Context())
		release()
		reserved, release, err := p.Reserve(t.Context())
		if err != nil || starts != 1 {
			t.Fatalf("got %v after %d starts", err, starts)
		}
		other, _ := testOp.Call(timed, p, unit{}, nil)
		own, err := testOp.Call(timed, reserved, unit{}, nil)
		if release(); err != nil || own.PID == other.PID || starts != 2 || len(p.idle) != 2 {
			t.Errorf("got %v beside %v, %v, after %d starts, with %d idle", own, other, err, starts, len(p.idle))
		}
	}
}

func TestAWorkerOfAnotherVersionIsRefused(t *testing.T) {
	p := NewPool(Command(os.Args[0], "serve"), Options{Version: "v2"})
	if _, err := testOp.Call(t.Context(), p, unit{}, nil); err == nil || !strings.Contains(err.Error(), "version v1 and this one is v2") {
		t.Errorf("got %v", err)
	}
}

func TestServeReturnsDuringAUnitWhenStdinCloses(t *testing.T) {
	in, feed := io.Pipe()
	stuck := NewOp("stuck", func(context.Context, int, Files) (int, error) {
		_ = feed.Close()
		<-t.Context().Done()
		return 0, nil
	})
	go func() {
		input, _ := stuck.inputs.encode(1)
		_ = gob.NewEncoder(feed).Encode(NewUnit(t.Context(), "stuck", input, nil, 0))
	}()
	var out bytes.Buffer
	if err := Serve(t.Context(), in, &out, "", []Handler{stuck}); err != nil {
		t.Error(err)
	}
	if responses, err := ReadBatch(&out, ""); err != nil || len(responses) > 0 {
		t.Errorf("got %v, %v", responses, err)
	}
}
