package report

import (
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/report/diff"
)

// Diff prints the changes. Long changes and long lists are truncated unless noTruncate is true.
func (t Terminal) Diff(d *diff.Diff, noTruncate bool) {
	maxLines, maxNames := 60, 200
	if noTruncate {
		maxLines, maxNames = 1<<30, 1<<30
	}
	for _, change := range d.Changes {
		color := map[diff.Action]string{diff.Remove: red, diff.Edit: yellow, diff.Add: green}[change.Action]
		fmt.Fprintf(t, "%s %s\n", t.colored(color, string(change.Action)), Printable(change.Subject()))
		fmt.Fprintf(t, "  %s\n", t.colored(faint, wrapList("on "+countedList(change.Clusters, "cluster", maxNames))))
		if names := change.Names(); names != nil {
			fmt.Fprintf(t, "  %s\n", t.colored(faint, wrapList("in "+words.ShortList(names, maxNames))))
		}
		lines := change.Lines()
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
		fmt.Fprintln(t, wrapList(note.Title+": "+words.ShortList(note.Names, maxNames)))
	}
	fmt.Fprintln(t, Printable(d.Summary())+".")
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
