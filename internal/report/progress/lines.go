package progress

import (
	"fmt"
	"io"
	"time"

	"github.com/sluice-run/sluice/internal/report"
)

// Host is the CI service whose log is being written. It decides how lines are grouped.
type Host int

// The hosts.
const (
	Other Host = iota
	GitHub
	GitLab
)

// Lines writes a line as each task ends, and one every ten seconds between, until stop is called.
func Lines(b *Board, out io.Writer, host Host, title string) (stop func()) {
	title = report.Printable(title)
	switch host {
	case GitHub:
		fmt.Fprintf(out, "::group::%s\n", title)
	case GitLab:
		fmt.Fprintf(out, "\x1b[0Ksection_start:%d:sluice[collapsed=true]\r\x1b[0K%s\n", time.Now().Unix(), title)
	}
	started := time.Now()
	say := func(text string) {
		fmt.Fprintf(out, "[%5.1fs] %s\n", time.Since(started).Seconds(), report.Printable(text))
	}
	b.ended = func(t report.Task) { say(t.Label() + " " + string(t.Status)) }
	stopTicking := every(10*time.Second, func() { say(b.snapshot().overall()) })
	return func() {
		stopTicking()
		switch host {
		case GitHub:
			fmt.Fprintln(out, "::endgroup::")
		case GitLab:
			fmt.Fprintf(out, "\x1b[0Ksection_end:%d:sluice\r\x1b[0K\n", time.Now().Unix())
		}
	}
}
