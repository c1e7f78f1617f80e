// Package progress shows the progress of a run: as a live display on a terminal, and as log lines elsewhere.
package progress

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Tracker records the progress of each task. It is safe for concurrent use.
type Tracker struct {
	mu   sync.Mutex
	rows []*row
	// lastRunTotal is the number of Applications in the previous run. expected is the sum of the calls to Expect.
	lastRunTotal, expected int
	// firstRendered is when the first Application was rendered.
	firstRendered time.Time
	// onEnd is called with each task's outcome.
	onEnd func(report.Task)
}

type row struct {
	report.Task
	output        task.OutputType
	running       bool
	emitted, held int
}

// NewTracker returns a Tracker that estimates the total as lastRunTotal Applications, until the tasks provide a better number.
func NewTracker(lastRunTotal int) *Tracker { return &Tracker{lastRunTotal: lastRunTotal} }

// Add adds a task. The tasks that it depends on must be added first.
func (t *Tracker) Add(added report.Task, output task.OutputType) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows = append(t.rows, &row{Task: added, output: output})
}

func (t *Tracker) update(name string, change func(*row)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(t.rows[slices.IndexFunc(t.rows, func(r *row) bool { return r.Name == name })])
}

// Start records that a task has started.
func (t *Tracker) Start(name string) { t.update(name, func(r *row) { r.running = true }) }

// Expect records that a task will emit about count Applications.
func (t *Tracker) Expect(name string, count int) { t.update(name, func(*row) { t.expected += count }) }

// Emitted counts an Application that a task has emitted.
func (t *Tracker) Emitted(name string, held bool) {
	t.update(name, func(r *row) {
		if r.emitted++; held {
			r.held++
		}
		if r.output == task.Manifests && t.firstRendered.IsZero() {
			t.firstRendered = time.Now()
		}
	})
}

// End records how a task ended.
func (t *Tracker) End(outcome report.Task) {
	t.update(outcome.Name, func(r *row) {
		if r.Task, r.running = outcome, false; t.onEnd != nil {
			t.onEnd(outcome)
		}
	})
}

// snapshot is a copy of the progress at one moment.
type snapshot struct {
	rows        []row
	done, total int
	// isExact is true if total is known, and false if it is an estimate.
	isExact bool
	elapsed time.Duration
}

func (t *Tracker) snapshot() snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := snapshot{isExact: true, elapsed: time.Since(t.firstRendered)}
	var listed int
	for _, r := range t.rows {
		s.rows = append(s.rows, *r)
		if r.output == task.Applications {
			listed += r.emitted
			s.isExact = s.isExact && r.Status != ""
		}
		if r.output == task.Manifests {
			s.done = max(s.done, r.emitted)
		}
	}
	if s.total = max(listed, s.done); !s.isExact && t.expected > 0 {
		s.total = max(s.total, t.expected)
	} else if !s.isExact || s.done > listed {
		// Rendering an app-of-apps finds more Applications than were listed.
		s.total, s.isExact = max(s.total, t.lastRunTotal), false
	}
	return s
}

// totalLine returns the number of Applications rendered so far, and an estimate of the time left.
func (s snapshot) totalLine() string {
	about := "about "
	if s.isExact {
		about = ""
	}
	if s.total <= s.done {
		return words.Count(s.done, "Application") + " rendered"
	}
	text := fmt.Sprintf("%d of %s%d Applications", s.done, about, s.total)
	// The first few renders also load the charts, so they are a poor basis for an estimate.
	if s.done >= 10 {
		left := s.elapsed * time.Duration(s.total-s.done) / time.Duration(s.done)
		text += fmt.Sprintf(", %s left", max(time.Second, left.Round(time.Second)))
	}
	return text
}
