package pipelines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// block writes a task on several lines, since HCL allows one setting on a one-line block.
func block(kind, name string, settings ...string) string {
	return fmt.Sprintf("task %q %q {\n%s\n}\n", kind, name, strings.Join(settings, "\n"))
}

func TestQueuesAreBoundedAndApplicationsStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fleet = 2000
		var listed atomic.Int64
		var got log
		resume := make(chan struct{})
		graph := compile(t, block("list", "a", `do = "list"`)+block("render", "b", "from = task.a")+block("publish", "c", "from = task.b", `do = "slow"`), bodies{
			"list": func(ctx context.Context, run task.Run) (err error) {
				for err == nil && listed.Add(1) <= fleet {
					err = run.EmitRequest(ctx, request("c", "a"))
				}
				return err
			},
			"slow": func(ctx context.Context, run task.Run) error {
				<-resume
				return got.receive(ctx, run)
			},
		})
		go func() {
			synctest.Wait()
			// Two queues of four, two in work, and one in the hands of each of two tasks.
			expect(t, listed.Load(), 12)
			close(resume)
		}()
		execute(t.Context(), graph, Options{Jobs: 1})
		expect(t, len(got.lines), fleet+1)
	})
}

func TestIndependentTasksShareTheJobs(t *testing.T) {
	for jobs, want := range map[int]time.Duration{1: 6 * time.Second, 2: 3 * time.Second, 6: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			graph := compile(t, block("list", "a", `for_each = split("", "abcdef")`, `do = "sleep"`), bodies{"sleep": func(ctx context.Context, run task.Run) error {
				return run.Do(ctx, func(context.Context, worker.Attempt) error { time.Sleep(time.Second); return nil })
			}})
			started := time.Now()
			execute(t.Context(), graph, Options{Jobs: jobs})
			expect(t, time.Since(started), want)
		})
	}
}

func TestAClusterEndsWhenEveryInputIsDoneWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got log
		later := func(pause time.Duration, first, then body) body {
			return func(ctx context.Context, run task.Run) error {
				_ = first(ctx, run)
				time.Sleep(pause)
				return then(ctx, run)
			}
		}
		unreadable := task.Event{End: &task.ClusterEnd{Name: "east", Unreadable: true}}
		execute(t.Context(), compile(t, block("list", "a", `for_each = ["x", "y"]`, "do = each.key")+block("render", "b", "from = task.a", `do = "log"`), bodies{
			"x":   later(time.Hour, emits(app("east", "one"), unreadable), emits(app("west", "three"))),
			"y":   later(time.Minute, emits(), emits(app("east", "two"), end("east"))),
			"log": got.receive,
		}), Options{Jobs: 1})
		expect(t, got.lines, []string{"from one", "from two", "unreadable east", "from three", "end west"})
	})
}

func TestOnlyAHoldMayFollowItsClustersEnd(t *testing.T) {
	var got log
	held := app("east", "one")
	held.Request.Held = true
	outcomes, _ := execute(t.Context(), compile(t, block("list", "a", `do = "list"`)+block("render", "b", "from = task.a", `do = "log"`), bodies{
		"list": emits(end("east"), held, app("east", "two")), "log": got.receive,
	}), Options{Jobs: 1})
	expect(t, got.lines, []string{"end east", "from holds one"})
	expect(t, outcomes["b"], "failed: the Application two came after the end of its cluster, east")
}

func TestAFailureSkipsThoseBelowAndIsReportedOnce(t *testing.T) {
	outcomes, result := execute(t.Context(), compile(t,
		block("fetch", "bad", `do = "fail"`)+block("fetch", "good")+
			block("list", "a", "source = task.bad")+block("list", "b", "source = task.good")+
			block("render", "both", "from = [task.a, task.b]", `do = "ignore"`)+block("publish", "out", "from = task.both"),
		bodies{"ignore": emits()}), Options{Jobs: 1})
	const skipped = "skipped: task.bad failed"
	expect(t, outcomes, map[string]string{"bad": "failed: as asked", "good": "succeeded", "a": skipped, "b": "succeeded", "both": skipped, "out": skipped})
	if len(result.Findings) != 1 || result.Findings[0].Rule != "task-failed" {
		t.Errorf("got %v", result.Findings)
	}
}

func TestTurningOffACheckKeepsThoseAboveItInTheGate(t *testing.T) {
	var got log
	graph := compile(t, block("list", "a", `do = "list"`)+block("render", "b", "from = task.a")+
		block("check", "first", "from = task.b", `do = "hold"`)+block("check", "second", "from = task.first", "when = false")+
		block("check", "third", "from = task.second")+block("check", "beside", "from = task.b", "when = false")+
		block("publish", "out", "from = task.b", "require = [task.third, task.beside]", `do = "log"`), bodies{
		"list": emits(app("east", "one")), "log": got.receive,
		"hold": func(ctx context.Context, run task.Run) error {
			return each(ctx, run, func(_ context.Context, result *task.Result) error {
				result.Held = true
				return nil
			})
		},
	})
	outcomes, _ := execute(t.Context(), graph, Options{Jobs: 1})
	expect(t, slices.Sorted(slices.Values(got.lines)), []string{"end east", "from one", "require holds one"})
	expect(t, outcomes["second"], "off: when is false")
	expect(t, outcomes["third"], "off: task.second is off")
}

func TestSourcesComeNearestFirst(t *testing.T) {
	var got []string
	execute(t.Context(), compile(t, block("fetch", "data", `do = "data"`)+block("fetch", "other", `do = "other"`)+block("fetch", "unrelated")+
		block("list", "a", "source = task.data")+block("render", "b", "from = task.a", "depends_on = [task.other]", `do = "look"`), bodies{
		"look": func(_ context.Context, run task.Run) error {
			for _, s := range run.Sources() {
				got = append(got, s.Branch)
			}
			return nil
		},
	}), Options{Jobs: 1})
	expect(t, got, []string{"data", "other"})
}

func TestRetryAndTimeout(t *testing.T) {
	const hang, succeed, fail = "hang", "succeed", "fail"
	for _, c := range []struct {
		settings, outcome string
		tries             []string
		interruptAt, took time.Duration
	}{
		{"", "failed: as asked", []string{fail}, time.Hour, 0},
		{"retry = 5", "succeeded", []string{fail, fail, succeed}, time.Hour, 750 * time.Millisecond},
		{"retry = 1", "failed: as asked", []string{fail, fail}, time.Hour, 250 * time.Millisecond},
		{"retry = 8", "failed: as asked", slices.Repeat([]string{fail}, 9), time.Hour, 35750 * time.Millisecond},
		{`timeout = "1m"`, "failed: task.a timed out after 1m0s", []string{hang}, time.Hour, time.Minute},
		{"timeout = \"1s\"\nretry = 1", "succeeded", []string{hang, succeed}, time.Hour, 1250 * time.Millisecond},
		{"retry = 3", "skipped: interrupted", []string{hang}, time.Second, time.Second},
		{"retry = 3", "skipped: interrupted", []string{fail}, time.Millisecond, time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var tries []string
			graph := compile(t, block("list", "a", c.settings, `do = "try"`), bodies{"try": func(ctx context.Context, run task.Run) error {
				return run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) error {
					tries = append(tries, c.tries[attempt.Number])
					if c.tries[attempt.Number] == hang {
						<-ctx.Done()
					}
					if c.tries[attempt.Number] == succeed {
						return nil
					}
					return errAsked
				})
			}})
			ctx, cancel := context.WithTimeout(t.Context(), c.interruptAt)
			defer cancel()
			started := time.Now()
			outcomes, _ := execute(ctx, graph, Options{Jobs: 1})
			expect(t, outcomes["a"], c.outcome)
			expect(t, tries, c.tries)
			expect(t, time.Since(started), c.took)
		})
	}
}

func TestWaitingForASlotIsNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, result := execute(t.Context(), compile(t, block("list", "a", `for_each = ["x", "y", "z"]`, `timeout = "3s"`, `do = "work"`), bodies{
			"work": func(ctx context.Context, run task.Run) error {
				return run.Do(ctx, func(ctx context.Context, _ worker.Attempt) error { time.Sleep(2 * time.Second); return ctx.Err() })
			},
		}), Options{Jobs: 1})
		expect(t, result.Failed(), false)
	})
}

// BenchmarkApplication is what the engine itself spends on one Application, through the shape of the stock pipeline.
func BenchmarkApplication(b *testing.B) {
	graph, _ := tryCompile(block("list", "a", `do = "list"`)+block("render", "b", "from = task.a")+
		block("check", "c", `for_each = ["x", "y"]`, "from = task.b")+block("publish", "d", "from = task.b", "require = task.c"), bodies{
		"list": func(ctx context.Context, run task.Run) (err error) {
			for i := 0; i < b.N && err == nil; i++ {
				err = run.EmitRequest(ctx, request("c", fmt.Sprint(i)))
			}
			return err
		},
	})
	execute(b.Context(), graph, Options{Jobs: 2})
}

func TestOwnersComeOnlyFromUpstreamTasks(t *testing.T) {
	lists := func(parent string) body {
		return func(_ context.Context, run task.Run) error {
			run.List(ownership.Owner{Name: parent}, ownership.Listing{Failed: true})
			run.ExplainEmpty(errors.New(parent))
			return nil
		}
	}
	var owners ownership.Graph
	var whyEmpty error
	execute(t.Context(), compile(t, block("list", "a", `do = "a"`)+block("list", "b", `do = "b"`)+block("render", "c", "from = task.a")+
		block("publish", "out", "from = task.c", `do = "read"`), bodies{
		"a": lists("upstream"), "b": lists("elsewhere"),
		"read": func(ctx context.Context, run task.Run) error {
			err := new(log).receive(ctx, run)
			owners, whyEmpty = run.Listings(), run.WhyEmpty()
			return err
		},
	}), Options{Jobs: 1})
	expect(t, owners, ownership.Graph{{Name: "upstream"}: {Failed: true}})
	expect(t, fmt.Sprint(whyEmpty), "upstream")
}

func TestAGateOnAListTaskGetsItsHolds(t *testing.T) {
	var got log
	held := app("east", "one")
	held.Request.Held = true
	execute(t.Context(), compile(t, block("list", "a")+block("list", "b", `do = "list"`)+block("render", "c", "from = task.a")+
		block("publish", "out", "from = task.c", "require = task.b", `do = "log"`), bodies{
		"list": emits(held),
		"log": func(ctx context.Context, run task.Run) error {
			return run.Receive(ctx, func(event task.Event) error {
				if event.Result != nil && event.Result.Held {
					got.lines = append(got.lines, event.Result.App.Name)
				}
				return nil
			})
		},
	}), Options{Jobs: 1})
	expect(t, got.lines, []string{"one"})
}

func TestNoRetryEndsTheAttempts(t *testing.T) {
	attempts := 0
	outcomes, _ := execute(t.Context(), compile(t, block("list", "a", "retry = 3", `do = "try"`), bodies{
		"try": func(ctx context.Context, run task.Run) error {
			return run.Do(ctx, func(context.Context, worker.Attempt) error {
				attempts++
				return task.NoRetry(errAsked)
			})
		},
	}), Options{Jobs: 1})
	expect(t, attempts, 1)
	expect(t, outcomes["a"], "failed: as asked")
}
