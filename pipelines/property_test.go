package pipelines

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// modelTask is a task of a random graph, with what should become of it and what did.
type modelTask struct {
	name, kind             string
	from, gates, dependsOn []*modelTask
	off, fails             bool
	pause                  time.Duration
	// own is how many Applications a list task emits for each cluster.
	own int

	finished atomic.Bool
	received atomic.Int64
}

const modelClusters = 3

func randomGraph(random *rand.Rand, withFailures bool) []*modelTask {
	var graph []*modelTask
	some := func(atMost int, kinds ...string) []*modelTask {
		fitting := slices.DeleteFunc(slices.Clone(graph), func(m *modelTask) bool { return len(kinds) > 0 && !slices.Contains(kinds, m.kind) })
		random.Shuffle(len(fitting), func(i, j int) { fitting[i], fitting[j] = fitting[j], fitting[i] })
		return fitting[:min(atMost, len(fitting))]
	}
	kinds := []string{"list", "render"}
	for range random.IntN(7) {
		kinds = append(kinds, []string{"list", "render", "check", "check"}[random.IntN(4)])
	}
	for i, kind := range kinds {
		m := &modelTask{
			name: fmt.Sprint("t", i), kind: kind, own: random.IntN(8), pause: time.Duration(random.IntN(4)) * time.Second,
			fails: withFailures && random.IntN(5) == 0, off: random.IntN(12) == 0,
			dependsOn: some(random.IntN(4) / 3),
		}
		switch kind {
		case "render":
			m.from = some(1+random.IntN(2), "list")
		case "check":
			m.from = some(1+random.IntN(2), "render", "check")
			m.gates = slices.DeleteFunc(some(random.IntN(2)), func(gate *modelTask) bool { return gate.isOff() })
		}
		graph = append(graph, m)
	}
	return graph
}

func (m *modelTask) isOff() bool {
	return m.off || len(m.from) > 0 && !slices.ContainsFunc(m.from, func(from *modelTask) bool { return !from.isOff() })
}

// prerequisites are the running tasks that must finish first. One that is off stands for those above it.
func prerequisites(tasks []*modelTask) (found []*modelTask) {
	for _, m := range tasks {
		if m.isOff() {
			found = append(found, prerequisites(slices.Concat(m.from, m.gates, m.dependsOn))...)
		} else {
			found = append(found, m)
		}
	}
	return found
}

func (m *modelTask) failuresAbove() (names []string) {
	for _, above := range slices.Concat(m.from, m.gates, prerequisites(m.dependsOn)) {
		if above.isOff() {
			continue
		}
		if names = append(names, above.failuresAbove()...); above.fails {
			names = append(names, above.name)
		}
	}
	return names
}

func (m *modelTask) gives() (items int) {
	if m.isOff() {
		return 0
	}
	if m.kind == "list" {
		return m.own * modelClusters
	}
	for _, above := range slices.Concat(m.from, m.gates) {
		items += above.gives()
	}
	return items
}

func (m *modelTask) block() string {
	text := fmt.Sprintf("task %q %q {\ndo = %[2]q\nwhen = %v\n", m.kind, m.name, !m.off)
	for setting, tasks := range map[string][]*modelTask{"from": m.from, "require": m.gates, "depends_on": m.dependsOn} {
		var references []string
		for _, above := range tasks {
			references = append(references, "task."+above.name)
		}
		if len(references) > 0 {
			text += fmt.Sprintf("%s = [%s]\n", setting, strings.Join(references, ", "))
		}
	}
	return text + "}\n"
}

// endWatcher objects to an Application after its cluster's end, a second end, and a missing one.
type endWatcher struct {
	task.Run
	t *testing.T
}

func (w endWatcher) Receive(ctx context.Context, handle func(task.Event) error) error {
	ended := map[string]bool{}
	err := w.Run.Receive(ctx, func(event task.Event) error {
		var name string
		if event.End != nil {
			name = event.End.Name
		} else {
			name = resultOf(event).App.Cluster.Name
		}
		if ended[name] {
			w.t.Errorf("an event followed the end of %s", name)
		}
		ended[name] = event.End != nil
		return handle(event)
	})
	if err == nil && slices.Contains(slices.Collect(maps.Values(ended)), false) {
		w.t.Errorf("a cluster never ended: %v", ended)
	}
	return err
}

type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += change
	g.peak = max(g.peak, g.now)
}

func (m *modelTask) body(t *testing.T, busy *gauge) body {
	return func(ctx context.Context, run task.Run) error {
		defer m.finished.Store(true)
		for _, above := range prerequisites(m.dependsOn) {
			if !above.finished.Load() {
				t.Errorf("%s started before %s finished", m.name, above.name)
			}
		}
		var err error
		if m.kind == "list" {
			var events []task.Event
			for cluster := range modelClusters {
				for i := range m.own {
					events = append(events, app(fmt.Sprint("c", cluster), fmt.Sprint(m.name, cluster, i)))
				}
				// The engine ends the last one.
				if cluster < modelClusters-1 {
					events = append(events, end(fmt.Sprint("c", cluster)))
				}
			}
			err = emits(events...)(ctx, run)
		} else {
			err = each(ctx, endWatcher{run, t}, func(ctx context.Context, _ *task.Result) error {
				count := m.received.Add(1)
				if m.fails && count > int64(m.own) {
					return errAsked
				}
				return run.Do(ctx, func(context.Context, worker.Attempt) error {
					busy.add(+1)
					defer busy.add(-1)
					time.Sleep(m.pause * time.Duration(count%3))
					return nil
				})
			})
		}
		if err == nil && m.fails {
			return errAsked
		}
		return err
	}
}

// Under synctest a deadlock, or a goroutine left behind, fails the test at once.
func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(600) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			withFailures, interrupted, jobs := seed%3 == 1, seed%3 == 2, []int{1, 1, 2, 5}[random.IntN(4)]
			graph, busy, b := randomGraph(random, withFailures), &gauge{}, bodies{}
			var blocks []string
			for _, m := range graph {
				b[m.name], blocks = m.body(t, busy), append(blocks, m.block())
			}
			random.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			if interrupted {
				defer time.AfterFunc(time.Duration(random.IntN(20))*time.Second, interrupt).Stop()
			}
			outcomes, _ := execute(ctx, compile(t, strings.Join(blocks, ""), b), Options{Jobs: jobs})

			for _, m := range graph {
				got, allowed := outcomes[m.name], m.allowedOutcomes(interrupted)
				if !slices.ContainsFunc(allowed, func(start string) bool { return strings.HasPrefix(got, start) }) {
					t.Errorf("%s: got %q, want one of %q", m.name, got, allowed)
				}
				if got == "succeeded" && m.kind != "list" && int(m.received.Load()) != m.gives() {
					t.Errorf("%s succeeded on %d of %d Applications", m.name, m.received.Load(), m.gives())
				}
			}
			if busy.peak > jobs {
				t.Errorf("%d units ran at once", busy.peak)
			}
			if t.Failed() {
				t.Fatalf("seed %d, %d jobs:\n%s", seed, jobs, strings.Join(blocks, ""))
			}
		})
	}
}

func (m *modelTask) allowedOutcomes(interrupted bool) (allowed []string) {
	if m.isOff() {
		return []string{"off: "}
	}
	for _, name := range m.failuresAbove() {
		allowed = append(allowed, "skipped: task."+name+" failed")
	}
	if m.fails {
		allowed = append(allowed, "failed: as asked")
	}
	if len(allowed) == 0 {
		allowed = append(allowed, "succeeded")
	}
	if interrupted {
		allowed = append(allowed, "skipped: interrupted")
	}
	return allowed
}

// A render may yield Applications for any cluster, so no cluster ends while a parent is in flight.
func TestRandomAppsOfApps(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random, total := rand.New(rand.NewPCG(seed, 0)), 0
			pauses := map[string]time.Duration{}
			var grow func(depth int) task.Request
			grow = func(depth int) task.Request {
				total++
				grown := request(fmt.Sprint("c", random.IntN(4)), fmt.Sprint("a", total))
				pauses[grown.App.Name] = time.Duration(random.IntN(5)) * time.Second
				var children []task.Request
				for range random.IntN(1 + 3*depth) {
					children = append(children, grow(depth-1))
					grown.Expander = fixedChildren(children)
				}
				return grown
			}
			var got log
			graph := compile(t, `
				task "list" "roots" { do = "roots" }
				task "render" "render" {
					from = task.roots
					do   = "render"
				}
				task "publish" "sink" {
					from = task.render
					do   = "sink"
				}`, bodies{
				"roots": emits(task.Event{Request: new(grow(3))}, task.Event{Request: new(grow(2))}, end("c0"), end("c1")),
				"render": func(ctx context.Context, run task.Run) error {
					return task.Each(ctx, run, task.Handlers{Request: func(ctx context.Context, request task.Request) (children []task.Request, _ error) {
						if time.Sleep(pauses[request.App.Name]); request.Expander != nil {
							children = request.Expander.Finish(nil)
						}
						return children, run.Emit(ctx, request.Result())
					}})
				},
				"sink": func(ctx context.Context, run task.Run) error { return got.receive(ctx, endWatcher{run, t}) },
			})
			outcomes, result := execute(t.Context(), graph, Options{Jobs: 1 + int(seed%2)})
			items := slices.DeleteFunc(got.lines, func(line string) bool { return strings.HasPrefix(line, "end") })
			if result.Failed() || len(items) != total || len(result.Applications) != total {
				t.Fatalf("seed %d: %d of %d Applications arrived: %v", seed, len(items), total, outcomes)
			}
		})
	}
}

type fixedChildren []task.Request

func (fixedChildren) Children(context.Context, *application.Application, []manifest.Object) ([]task.Request, error) {
	return nil, nil
}
func (c fixedChildren) Finish([]finding.Finding) []task.Request { return c }
