package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// Terminal prints reports for a person.
type Terminal struct {
	io.Writer
	Color bool
	// Quiet leaves out warnings, and the summary of a run that went well.
	Quiet bool
}

const (
	red, green, yellow, faint = "31", "32", "33", "2"
	// shownPerRule keeps one noisy rule from burying the others. The report has them all.
	shownPerRule = 20
	namesShown   = 3
)

func (t Terminal) paint(color, text string) string {
	if !t.Color {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// Findings prints warnings and then errors, which thus stand nearest to the prompt.
func (t Terminal) Findings(r *Report) {
	for _, severity := range []finding.Severity{finding.Warning, finding.Error} {
		counts := map[string]int{}
		var crowded []string
		for _, f := range r.Findings {
			if f.Severity != severity || t.Quiet && severity == finding.Warning {
				continue
			}
			// A configuration is mended in one pass, so all of its mistakes are shown.
			if counts[f.Rule]++; counts[f.Rule] <= shownPerRule || f.excerpt != "" {
				t.finding(f)
			} else if counts[f.Rule] == shownPerRule+1 {
				crowded = append(crowded, f.Rule)
			}
		}
		for _, rule := range crowded {
			fmt.Fprintf(t, "%s of %s are not shown. --report FILE writes them all.\n\n", words.Count(counts[rule]-shownPerRule, "more "+string(severity)), Printable(rule))
		}
	}
}

func (t Terminal) finding(f Finding) {
	color := yellow
	if f.Severity == finding.Error {
		color = red
	}
	fmt.Fprintf(t, "%s %s\n", t.paint(color, fmt.Sprintf("%s[%s]", f.Severity, Printable(f.Rule))), indented(f.Message, "  "))
	for _, detail := range [][2]string{{"at", f.position()}, {"", f.excerpt}, {"for", words.Some(f.Objects, namesShown)}, {"in", f.reach()}, {"fix", f.Remedy}} {
		if detail[1] != "" {
			fmt.Fprintf(t, "  %s %s\n", t.paint(faint, fmt.Sprintf("%-3s", detail[0])), indented(detail[1], "      "))
		}
	}
	fmt.Fprintln(t)
}

func (f Finding) position() string {
	position := finding.Finding{File: f.File, Line: f.Line}.Position()
	if f.Revision != "" && position != "" {
		position += " (revision " + f.Revision + ")"
	}
	return position
}

// reach says what a finding hit.
func (f Finding) reach() string {
	switch {
	case len(f.Applications) == 1:
		return f.Applications[0]
	case len(f.Applications) > 1:
		return words.Count(len(f.Applications), "Application") + ": " + words.Some(f.Applications, namesShown)
	case len(f.Clusters) == 1:
		return "cluster " + f.Clusters[0]
	case len(f.Clusters) > 1:
		return words.Count(len(f.Clusters), "cluster") + ": " + words.Some(f.Clusters, namesShown)
	}
	return ""
}

// Reasons prints why each Application was rendered.
func (t Terminal) Reasons(r *Report) {
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	for _, a := range r.Applications {
		if a.Reason != "" {
			fmt.Fprintf(table, "rendered\t%s\t%s\n", Printable(a.Name), Printable(a.Reason))
		}
	}
	_ = table.Flush() // A failed write to the terminal has nowhere to be reported.
}

// Summary prints a line for each task, and one for the run.
func (t Terminal) Summary(r *Report, elapsed time.Duration) {
	if t.Quiet && !r.Failed() {
		return
	}
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	for _, outcome := range r.Tasks {
		mark := map[TaskStatus]string{
			Succeeded: t.paint(green, "done"), Failed: t.paint(red, "failed"), Skipped: t.paint(yellow, "skipped"), Off: t.paint("90", "off"),
		}[outcome.Status]
		summary, _, _ := strings.Cut(outcome.Summary, "\n")
		fmt.Fprintf(table, "%s\t%s\t%s\n", mark, Printable(outcome.Label()), Printable(summary))
	}
	_ = table.Flush() // A failed write to the terminal has nowhere to be reported.

	verdict := t.paint(green, "OK")
	if r.Failed() {
		verdict = t.paint(red, "FAILED")
	}
	fmt.Fprintf(t, "\n%s: %s (%.1fs)\n", verdict, r.Tally(), elapsed.Seconds())
}

// Tally counts the Applications and findings of each sort.
func (r *Report) Tally() string {
	parts := []string{fmt.Sprintf("%d rendered", r.Count(task.Rendered))}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	for _, status := range []task.Status{task.Reused, task.Held, task.Removed} {
		add(r.Count(status), fmt.Sprintf("%d %s", r.Count(status), status))
	}
	counts := map[finding.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		add(counts[severity], words.Count(counts[severity], string(severity)))
	}
	add(len(r.Waived), fmt.Sprintf("%d waived", len(r.Waived)))
	return strings.Join(parts, ", ")
}

// Error prints why a command could not do its work.
func (t Terminal) Error(message string) { fmt.Fprintln(t, "sluice:", indented(message, "")) }

func indented(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		if lines[i] = Printable(line); i > 0 {
			lines[i] = inert(lines[i])
		}
	}
	return strings.Join(lines, "\n"+indent)
}

// inert defuses a line that starts with a command. A CI runner obeys it, however it is indented.
func inert(line string) string {
	if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "::") || strings.HasPrefix(trimmed, "##") {
		return "| " + line
	}
	return line
}

// Printable keeps a repository's text from steering the terminal, the order in which it reads, or a CI runner.
func Printable(text string) string {
	// GitHub obeys this form of a command anywhere in a line.
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "##[", "## ["))
}
