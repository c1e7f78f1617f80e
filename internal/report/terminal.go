package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
)

// Terminal is a Console that writes plain text.
type Terminal struct {
	io.Writer
	Color bool
	// Quiet leaves out warnings, and the summary of a run that succeeded.
	Quiet bool
	// Verbose lists all of the plan's deletions, replacements, refusals and restarts, and the existing and fixed findings.
	Verbose bool
}

const (
	red, green, yellow, bold, faint = "31", "32", "33", "1", "2"
	// maxPerRule keeps one noisy rule from hiding the others. The --report file has every finding.
	maxPerRule    = 20
	maxNamesShown = 3
	// maxNamesListed is for a list that has a line to itself.
	maxNamesListed = 12
	maxPlanLines   = 8
)

func (t Terminal) colored(color, text string) string {
	if !t.Color {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// Findings prints warnings first, so that the errors end up nearest to the prompt.
func (t Terminal) Findings(r *Report) {
	summary := r.BaselineSummary()
	if t.Verbose {
		for _, f := range groupByBlock(slices.Concat(r.Fixed, r.ExistingFindings())) {
			t.finding(f)
		}
	} else if summary != "" {
		summary += " -v lists them."
	}
	if summary != "" && !t.Quiet {
		fmt.Fprintf(t, "%s\n\n", t.colored(faint, Printable(summary)))
	}
	for _, severity := range []finding.Severity{finding.Warning, finding.Error} {
		counts := map[string]int{}
		var shown []Finding
		var truncated []string
		for _, f := range r.NewFindings() {
			if f.Severity != severity || t.Quiet && severity == finding.Warning {
				continue
			}
			// Findings with an excerpt are mistakes in the configuration. All are shown, so that they can be fixed in one pass.
			if counts[f.Rule]++; counts[f.Rule] <= maxPerRule || f.excerpt != "" {
				shown = append(shown, f)
			} else if counts[f.Rule] == maxPerRule+1 {
				truncated = append(truncated, f.Rule)
			}
		}
		for _, f := range groupByBlock(shown) {
			t.finding(f)
		}
		for _, rule := range truncated {
			fmt.Fprintf(t, "%s of %s are not shown. --report FILE writes them all.\n\n", words.Count(counts[rule]-maxPerRule, "more "+string(severity)), Printable(rule))
		}
	}
}

func (t Terminal) finding(f sharedBlock) {
	if f.block != "" && !f.isLast {
		f.advice = strings.TrimSuffix(f.advice, ":") + " " + blockIsBelow
	}
	color := yellow
	if f.State == Fixed {
		color = green
	} else if f.fails() {
		color = red
	}
	fmt.Fprintf(t, "%s %s\n", t.colored(color, Printable(f.label())), indented(f.Message, "  "))
	for _, detail := range [][2]string{
		{"got", words.ShortList(f.Values, maxNamesShown)}, {"at", f.position()}, {"", f.excerpt},
		{"for", words.ShortList(f.Objects, maxNamesShown)}, {"in", f.affects()}, {"fix", f.advice},
	} {
		if detail[1] != "" {
			fmt.Fprintf(t, "  %s %s\n", t.colored(faint, fmt.Sprintf("%-3s", detail[0])), indented(detail[1], "      "))
		}
	}
	if f.block != "" && f.isLast {
		// It has no indent and no colour, so that it can be pasted.
		fmt.Fprintf(t, "\n%s\n", f.block)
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

// affects names the Applications that a finding affects, or else the clusters.
func (f Finding) affects() string {
	switch {
	case len(f.Applications) > 0:
		return countedList(f.Applications, "Application", maxNamesShown)
	case len(f.Clusters) == 1:
		return "cluster " + f.Clusters[0]
	case len(f.Clusters) > 1:
		return countedList(f.Clusters, "cluster", maxNamesShown)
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
	_ = table.Flush() // There is nowhere to report a failed write to the terminal.
}

// Summary prints the plan, a line for each task, and one for the run.
func (t Terminal) Summary(r *Report, elapsed time.Duration) {
	if t.Quiet && !r.Failed() {
		return
	}
	t.plan(r.Plan())
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	for _, outcome := range r.Tasks {
		status := map[TaskStatus]string{
			Succeeded: t.colored(green, "done"), Failed: t.colored(red, "failed"), Skipped: t.colored(yellow, "skipped"), Off: t.colored("90", "off"),
		}[outcome.Status]
		summary, _, _ := strings.Cut(outcome.Summary, "\n")
		fmt.Fprintf(table, "%s\t%s\t%s\n", status, Printable(outcome.Label()), Printable(summary))
	}
	_ = table.Flush() // There is nowhere to report a failed write to the terminal.

	verdict := t.colored(green, "OK")
	if r.Failed() {
		verdict = t.colored(red, "FAILED")
	}
	fmt.Fprintf(t, "\n%s: %s (%.1fs)\n", verdict, r.Totals(), elapsed.Seconds())
}

func (t Terminal) plan(p Plan) {
	if p.Headline == "" {
		return
	}
	limit, maxNames := maxPlanLines, maxNamesShown
	if t.Verbose {
		limit, maxNames = 1<<30, 1<<30
	}
	fmt.Fprintln(t, t.colored(bold, "Plan: "+p.Headline))
	lines, omitted := changeLines(p.Groups, limit, maxNames)
	for _, line := range lines {
		fmt.Fprintf(t, "  %s\n", Printable(line))
	}
	if omitted > 0 {
		fmt.Fprintf(t, "  %s\n", t.colored(faint, fmt.Sprintf("and %d more, which -v and --report FILE list", omitted)))
	}
	fmt.Fprintln(t)
}

// Totals returns the counts of Applications and of the findings that count, such as "3 rendered, 1 held, 2 errors".
func (r *Report) Totals() string {
	parts := []string{fmt.Sprintf("%d rendered", r.Count(task.Rendered))}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	for _, status := range []task.Status{task.Reused, task.Held, task.Removed} {
		add(r.Count(status), fmt.Sprintf("%d %s", r.Count(status), status))
	}
	parts = append(parts, countBySeverity(r.NewFindings())...)
	add(len(r.Waived), fmt.Sprintf("%d waived", len(r.Waived)))
	return strings.Join(parts, ", ")
}

// Error prints why a command failed.
func (t Terminal) Error(message string) { fmt.Fprintln(t, "sluice:", indented(message, "")) }

func indented(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		if lines[i] = Printable(line); i > 0 {
			lines[i] = escapeCICommand(lines[i])
		}
	}
	return strings.Join(lines, "\n"+indent)
}

// escapeCICommand prefixes a line that looks like a CI workflow command, which the runner would execute even if it is indented.
func escapeCICommand(line string) string {
	if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "::") || strings.HasPrefix(trimmed, "##") {
		return "| " + line
	}
	return line
}

// Printable makes untrusted text safe to print. It replaces control characters, including those that reverse the
// direction of text, and breaks up "##[", which GitHub Actions executes as a command anywhere in a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "##[", "## ["))
}

// Diff prints the changes. Unless noTruncate is true, it shortens long changes and lists, and leaves out what the baseline has too.
func (t Terminal) Diff(d *diff.Diff, noTruncate bool) {
	maxLines := 60
	list := words.ShortList
	if noTruncate {
		maxLines, list = 1<<30, func(names []string, _ int) string { return strings.Join(names, ", ") }
	}
	for _, b := range d.Blocks(noTruncate) {
		color := map[diff.Action]string{diff.Remove: red, diff.Edit: yellow, diff.Add: green}[b.Action]
		fmt.Fprintf(t, "%s %s%s\n", t.colored(color, string(b.Action)), Printable(b.Subject), map[bool]string{true: " (existing)"}[b.Existing])
		clusters := list(b.Clusters, maxNamesIn(b))
		if len(b.Clusters) > 1 {
			clusters = words.Count(len(b.Clusters), "cluster") + ": " + clusters
		}
		for _, detail := range [][2]string{{"on ", clusters}, {"in ", list(b.Names, maxNamesIn(b))}, {"for ", list(b.Objects, maxNamesIn(b))}} {
			if detail[1] != "" {
				fmt.Fprintf(t, "  %s\n", t.colored(faint, wrapList(detail[0]+detail[1])))
			}
		}
		lines := b.Lines
		for _, line := range lines[:min(len(lines), maxLines)] {
			line = escapeCICommand(Printable(strings.ReplaceAll(line, "\t", "    ")))
			if color := map[byte]string{'-': red, '+': green}[line[0]]; color != "" {
				line = t.colored(color, line)
			}
			fmt.Fprintf(t, "  %s\n", line)
		}
		if len(lines) > maxLines {
			fmt.Fprintf(t, "  %s\n", t.colored(faint, words.Count(len(lines)-maxLines, "more line")+", which -v shows"))
		}
		fmt.Fprintln(t)
	}
	for _, note := range d.Notes() {
		fmt.Fprintln(t, wrapList(note.Title+": "+list(note.Names, maxNamesListed)))
	}
	fmt.Fprintln(t, Printable(d.Summary())+".")
}

// maxNamesIn limits the lists of names in a block. A reviewer must be able to look for a name among the removals.
func maxNamesIn(b diff.Block) int {
	if b.Action == diff.Remove {
		return 50
	}
	return maxNamesListed
}

// countedList returns a single name as it is, and several as in "3 clusters: a, b, c".
func countedList(names []string, noun string, limit int) string {
	if len(names) == 1 {
		return names[0]
	}
	return words.Count(len(names), noun) + ": " + words.ShortList(names, limit)
}

// wrapList breaks a comma-separated list into lines.
func wrapList(text string) string {
	const width = 110
	lines := []string{""}
	for name := range strings.SplitAfterSeq(Printable(text), ", ") {
		if last := &lines[len(lines)-1]; *last == "" || len(*last)+len(name) <= width {
			*last += name
		} else {
			*last = strings.TrimSpace(*last)
			lines = append(lines, name)
		}
	}
	return indented(strings.Join(lines, "\n"), "     ")
}
