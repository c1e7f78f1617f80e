package report

import (
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/report/diff"
)

// Diff prints the changes. Unless whole is set, long ones and long lists are cut.
func (t Terminal) Diff(d *diff.Diff, whole bool) {
	mostLines, mostNames := 60, 200
	if whole {
		mostLines, mostNames = 1<<30, 1<<30
	}
	for _, change := range d.Changes {
		color := map[diff.Action]string{diff.Remove: red, diff.Edit: yellow, diff.Add: green}[change.Action]
		fmt.Fprintf(t, "%s %s\n", t.paint(color, string(change.Action)), Printable(change.Subject()))
		fmt.Fprintf(t, "  %s\n", t.paint(faint, wrapped("on "+reachOf(change.Clusters, mostNames))))
		if names := change.Names(); names != nil {
			fmt.Fprintf(t, "  %s\n", t.paint(faint, wrapped("in "+words.Some(names, mostNames))))
		}
		lines := change.Lines()
		for _, line := range lines[:min(len(lines), mostLines)] {
			line = inert(Printable(strings.ReplaceAll(line, "\t", "    ")))
			if color := map[byte]string{'-': red, '+': green}[line[0]]; color != "" {
				line = t.paint(color, line)
			}
			fmt.Fprintf(t, "  %s\n", line)
		}
		if len(lines) > mostLines {
			fmt.Fprintf(t, "  %s\n", t.paint(faint, words.Count(len(lines)-mostLines, "more line")+", which -v shows"))
		}
		fmt.Fprintln(t)
	}
	for _, note := range d.Notes() {
		fmt.Fprintln(t, wrapped(note.Title+": "+words.Some(note.Names, mostNames)))
	}
	fmt.Fprintln(t, Printable(d.Summary())+".")
}

func reachOf(clusters []string, limit int) string {
	if len(clusters) == 1 {
		return clusters[0]
	}
	return words.Count(len(clusters), "cluster") + ": " + words.Some(clusters, limit)
}

// wrapped breaks a list of names into lines.
func wrapped(text string) string {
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
