package progress

import (
	"fmt"
	"io"
	"time"

	"github.com/sluice-run/sluice/internal/report"
)

// CIService is the CI service whose log is being written. It decides how lines are grouped.
type CIService int

// The CI services.
const (
	Other CIService = iota
	GitHub
	GitLab
)

// Lines writes a line as each task ends, and the overall progress every ten seconds, until stop is called.
func Lines(tracker *Tracker, out io.Writer, service CIService, title string) (stop func()) {
	title = report.Printable(title)
	switch service {
	case GitHub:
		fmt.Fprintf(out, "::group::%s\n", title)
	case GitLab:
		fmt.Fprintf(out, "\x1b[0Ksection_start:%d:sluice[collapsed=true]\r\x1b[0K%s\n", time.Now().Unix(), title)
	}
	started := time.Now()
	logLine := func(text string) {
		fmt.Fprintf(out, "[%5.1fs] %s\n", time.Since(started).Seconds(), report.Printable(text))
	}
	tracker.onEnd = func(t report.Task) { logLine(t.Label() + " " + string(t.Status)) }
	stopTicking := every(10*time.Second, func() { logLine(tracker.snapshot().totalLine()) })
	return func() {
		stopTicking()
		switch service {
		case GitHub:
			fmt.Fprintln(out, "::endgroup::")
		case GitLab:
			fmt.Fprintf(out, "\x1b[0Ksection_end:%d:sluice\r\x1b[0K\n", time.Now().Unix())
		}
	}
}
