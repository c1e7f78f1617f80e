// Package progress shows a run while it goes: live on a terminal, and as plain lines elsewhere.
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

// Board keeps the state of each task. It is the engine's Watcher, and safe for concurrent use.
type Board struct {
	mu   sync.Mutex
	rows []*row
	// guess is how many Applications there were last time, and announced how many the tasks expect.
	guess, announced int
	// first is when the first Application was rendered.
	first time.Time
	// ended is called with each task's outcome.
	ended func(report.Task)
}

type row struct {
	report.Task
	gives        task.OutputType
	running      bool
	passed, held int
}

// NewBoard returns a Board that expects about guess Applications, until a task knows better.
func NewBoard(guess int) *Board { return &Board{guess: guess} }

// Plan adds a task, after those that it depends on.
func (b *Board) Plan(t report.Task, gives task.OutputType) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rows = append(b.rows, &row{Task: t, gives: gives})
}

func (b *Board) update(name string, change func(*row)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(b.rows[slices.IndexFunc(b.rows, func(r *row) bool { return r.Name == name })])
}

// Start notes that a task has begun.
func (b *Board) Start(name string) { b.update(name, func(r *row) { r.running = true }) }

// Expect notes that a task will give about so many Applications.
func (b *Board) Expect(name string, count int) { b.update(name, func(*row) { b.announced += count }) }

// Pass counts an Application that a task is done with.
func (b *Board) Pass(name string, held bool) {
	b.update(name, func(r *row) {
		if r.passed++; held {
			r.held++
		}
		if r.gives == task.Manifests && b.first.IsZero() {
			b.first = time.Now()
		}
	})
}

// End notes how a task ended.
func (b *Board) End(outcome report.Task) {
	b.update(outcome.Name, func(r *row) {
		if r.Task, r.running = outcome, false; b.ended != nil {
			b.ended(outcome)
		}
	})
}

// snapshot is a Board at one moment.
type snapshot struct {
	rows        []row
	done, total int
	// isExact is whether total is known, and not guessed.
	isExact bool
	elapsed time.Duration
}

func (b *Board) snapshot() snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := snapshot{isExact: true, elapsed: time.Since(b.first)}
	var listed int
	for _, r := range b.rows {
		s.rows = append(s.rows, *r)
		if r.gives == task.Applications {
			listed += r.passed
			s.isExact = s.isExact && r.Status != ""
		}
		if r.gives == task.Manifests {
			s.done = max(s.done, r.passed)
		}
	}
	if s.total = max(listed, s.done); !s.isExact && b.announced > 0 {
		s.total = max(s.total, b.announced)
	} else if !s.isExact || s.done > listed {
		// Rendering finds more, in an app-of-apps.
		s.total, s.isExact = max(s.total, b.guess), false
	}
	return s
}

// overall says how far the run is, and how long the rest may take.
func (s snapshot) overall() string {
	about := "about "
	if s.isExact {
		about = ""
	}
	if s.total <= s.done {
		return words.Count(s.done, "Application") + " rendered"
	}
	text := fmt.Sprintf("%d of %s%d Applications", s.done, about, s.total)
	// The first few also load the charts, and say little about the rest.
	if s.done >= 10 {
		left := s.elapsed * time.Duration(s.total-s.done) / time.Duration(s.done)
		text += fmt.Sprintf(", %s left", max(time.Second, left.Round(time.Second)))
	}
	return text
}
