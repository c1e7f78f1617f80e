package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Live draws a Board at the foot of a terminal. What is written to it appears above that.
type Live struct {
	terminal *os.File
	color    bool

	mu    sync.Mutex
	drawn []string
	// midLine is whether the last write didn't end its line, which drawing would break.
	midLine bool
}

// NewLive returns a Live that has drawn nothing.
func NewLive(terminal *os.File, color bool) *Live { return &Live{terminal: terminal, color: color} }

// Show draws until stop is called, which leaves no trace. A run that ends at once is never drawn.
func (l *Live) Show(b *Board) (stop func()) {
	var last []row
	stopTicking := every(150*time.Millisecond, func() {
		// Only a change redraws, so that git can ask for a password in peace.
		now := b.snapshot()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.midLine || l.drawn != nil && slices.EqualFunc(last, now.rows, sameState) {
			return
		}
		width, height, err := term.GetSize(int(l.terminal.Fd()))
		if last = now.rows; err == nil && width > 1 && height > 2 {
			l.replace(now.lines(width-1, height-2, l.color))
		}
	})
	return func() {
		stopTicking()
		_, _ = l.Write(nil)
	}
}

func sameState(a, b row) bool {
	return a.running == b.running && a.Status == b.Status && a.passed == b.passed
}

func (l *Live) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replace(nil)
	l.midLine = len(text) > 0 && text[len(text)-1] != '\n'
	return l.terminal.Write(text)
}

func (l *Live) replace(lines []string) {
	var out strings.Builder
	if len(l.drawn) > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", len(l.drawn))
	}
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	l.drawn = lines
	_, _ = io.WriteString(l.terminal, out.String()) // A failed write to the terminal has nowhere to be reported.
}

// lines fit the terminal, since one that wraps or scrolls away can't be erased.
func (s snapshot) lines(width, height int, color bool) []string {
	rows := s.rows
	if len(rows) >= height {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.running })
		rows = rows[:min(len(rows), height-1)]
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	depths := map[string]int{}
	for _, r := range s.rows {
		for _, above := range r.After {
			depths[r.Name] = max(depths[r.Name], depths[above]+1)
		}
	}
	for _, r := range rows {
		branch := ""
		if depth := depths[r.Name]; depth > 0 {
			branch = strings.Repeat(" ", min(depth, 8)-1) + "└ "
		}
		mark, _ := r.mark()
		fmt.Fprintf(table, "%s %s%s\t%s\n", mark, branch, report.Printable(r.Label()), r.detail(s.total))
	}
	_ = table.Flush() // It writes to memory.
	lines := strings.Split(text.String()+s.overall(), "\n")
	for i, line := range lines {
		lines[i] = cut(line, width)
		if i < len(rows) && color {
			mark, code := rows[i].mark()
			lines[i] = strings.Replace(lines[i], mark, "\x1b["+code+"m"+mark+"\x1b[0m", 1)
		}
	}
	return lines
}

func (r row) mark() (mark, color string) {
	switch {
	case r.running:
		return "▸", "36"
	case r.Status == report.Succeeded:
		return "✓", "32"
	case r.Status == report.Failed:
		return "✗", "31"
	}
	return "·", "2"
}

func (r row) detail(total int) string {
	const barWidth = 20
	switch {
	case r.Status != "":
		summary, _, _ := strings.Cut(r.Summary, "\n")
		return report.Printable(summary)
	case !r.running:
		return "waiting"
	case !r.gives.Streams() && r.gives != task.Publication:
		return "running"
	case r.gives == task.Publication:
		return "collecting"
	}
	filled := barWidth * r.passed / max(total, r.passed, 1)
	text := fmt.Sprintf("%s%s %d", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), r.passed)
	if r.held > 0 {
		text += fmt.Sprintf(", %d held", r.held)
	}
	return text
}

// cut takes a letter of an East Asian script, and anything after those in Unicode, for two cells.
func cut(line string, width int) string {
	const firstWide = 0x2e80
	for i, letter := range line {
		if width--; letter >= firstWide {
			width--
		}
		if width < 0 {
			return line[:i]
		}
	}
	return line
}

// every calls tick at intervals, until stop, which waits for it.
func every(interval time.Duration, tick func()) (stop func()) {
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				tick()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		running.Wait()
	}
}
