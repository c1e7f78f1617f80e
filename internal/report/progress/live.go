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

// Live draws a Tracker at the bottom of a terminal. Text that is written to Live appears above the display.
type Live struct {
	terminal *os.File
	color    bool

	mu    sync.Mutex
	drawn []string
	// midLine is true if the last write didn't end with a newline. Drawing would then break that line.
	midLine bool
}

// NewLive returns a Live that draws nothing until Show is called.
func NewLive(terminal *os.File, color bool) *Live { return &Live{terminal: terminal, color: color} }

// Show draws until stop is called, which erases the display. A very short run is never drawn.
func (l *Live) Show(tracker *Tracker) (stop func()) {
	var last []row
	stopTicking := every(150*time.Millisecond, func() {
		// Redraw only after a change, so that a password prompt from git isn't overwritten.
		now := tracker.snapshot()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.midLine || l.drawn != nil && slices.EqualFunc(last, now.rows, sameState) {
			return
		}
		width, height, err := term.GetSize(int(l.terminal.Fd()))
		if last = now.rows; err == nil && width > 1 && height > 2 {
			l.redraw(now.lines(width-1, height-2, l.color))
		}
	})
	return func() {
		stopTicking()
		_, _ = l.Write(nil)
	}
}

func sameState(a, b row) bool {
	return a.running == b.running && a.Status == b.Status && a.emitted == b.emitted
}

func (l *Live) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.redraw(nil)
	l.midLine = len(text) > 0 && text[len(text)-1] != '\n'
	return l.terminal.Write(text)
}

func (l *Live) redraw(lines []string) {
	var out strings.Builder
	if len(l.drawn) > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", len(l.drawn))
	}
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	l.drawn = lines
	_, _ = io.WriteString(l.terminal, out.String()) // There is nowhere to report a failed write to the terminal.
}

// lines returns the display, cut to fit the terminal, because a line that wraps or scrolls away can't be erased.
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
		for _, dependency := range r.After {
			depths[r.Name] = max(depths[r.Name], depths[dependency]+1)
		}
	}
	for _, r := range rows {
		indent := ""
		if depth := depths[r.Name]; depth > 0 {
			indent = strings.Repeat(" ", min(depth, 8)-1) + "└ "
		}
		icon, _ := r.icon()
		fmt.Fprintf(table, "%s %s%s\t%s\n", icon, indent, report.Printable(r.Label()), r.detail(s.total))
	}
	_ = table.Flush() // It writes to memory.
	lines := strings.Split(text.String()+s.totalLine(), "\n")
	for i, line := range lines {
		lines[i] = truncate(line, width)
		if i < len(rows) && color {
			icon, code := rows[i].icon()
			lines[i] = strings.Replace(lines[i], icon, "\x1b["+code+"m"+icon+"\x1b[0m", 1)
		}
	}
	return lines
}

func (r row) icon() (icon, color string) {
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
	case !r.output.Streams() && r.output != task.Publication:
		return "running"
	case r.output == task.Publication:
		return "collecting"
	}
	filled := barWidth * r.emitted / max(total, r.emitted, 1)
	text := fmt.Sprintf("%s%s %d", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), r.emitted)
	if r.held > 0 {
		text += fmt.Sprintf(", %d held", r.held)
	}
	return text
}

// truncate cuts line to width columns. East Asian characters, and all code points above them, count as two columns.
func truncate(line string, width int) string {
	const firstWide = 0x2e80
	for i, char := range line {
		if width--; char >= firstWide {
			width--
		}
		if width < 0 {
			return line[:i]
		}
	}
	return line
}

// every calls tick at each interval until stop is called. stop waits for a running tick to return.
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
