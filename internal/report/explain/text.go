package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Text prints explanations to a terminal.
type Text struct {
	report.Terminal
	// NoTruncate is true if long values and lists are printed in full.
	NoTruncate bool
}

const (
	maxValueWidth = 48
	maxNames      = 5
)

func (l Location) String() string {
	text := l.File
	if l.Line > 0 {
		text += fmt.Sprint(":", l.Line)
	}
	if l.Revision != "" {
		text += " at " + l.Revision
	}
	switch {
	case l.Section != "":
		return text + ", under " + l.Section
	case text == "":
		return string(l.Role)
	case l.Role == ValuesFile || l.Role == ChartDefaults:
		return text
	}
	return fmt.Sprintf("%s, from %s", l.Role, text)
}

func (t Text) line(format string, args ...any) {
	fmt.Fprintln(t, report.Printable(fmt.Sprintf(format, args...)))
}

func (t Text) table(rows [][]string) {
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = report.Printable(cell)
		}
		fmt.Fprintln(table, strings.TrimRight("  "+strings.Join(cells, "\t"), "\t"))
	}
	_ = table.Flush() // A failed write to the terminal has nowhere to be reported.
}

func (t Text) value(a Assignment) string {
	if runes := []rune(string(a.Value)); len(runes) > maxValueWidth && !t.NoTruncate {
		return string(runes[:maxValueWidth-1]) + "…"
	}
	return string(a.Value)
}

func (t Text) where(a Assignment) string {
	if t.NoTruncate {
		return a.describe(math.MaxInt)
	}
	return a.describe(maxNames)
}

// Application prints the explanation of one Application. If hasKey is true, it leaves out the list of layers.
func (t Text) Application(a Application, hasKey bool) {
	state := words.Count(a.Objects, "object")
	if a.Status == task.Held {
		state = "held, so the branch keeps what it last published"
	}
	t.line("%s on %s: %s", a.Name, a.Cluster, state)
	if a.Revision == "" {
		t.line("From %s in %s", a.File, a.Tree)
	} else {
		t.line("From %s, pinned to %s", a.File, a.Tree)
	}
	for _, s := range a.Sources {
		if !hasKey {
			t.layers(s)
		}
		if len(s.Settings) > 0 {
			t.line("")
			t.line("Values of %s:", s.Name)
			t.settings(s.Settings)
		}
	}
	t.overlays(a.Overlays)
	if a.Status != task.Held && a.Objects == 0 && !hasKey {
		t.whyEmpty(a)
	}
	if len(a.Errors) > 0 {
		t.line("")
		t.Findings(&report.Report{Findings: a.Errors})
	}
}

func (t Text) layers(s Source) {
	var rows [][]string
	for _, file := range s.Files {
		rows = append(rows, []string{file})
	}
	for _, step := range s.Layers {
		if rows = append(rows, []string{step.String(), ""}); step.Skipped {
			rows[len(rows)-1][0] += "  (skipped: no such file)"
		}
	}
	if t.line(""); s.Type != "helm" {
		t.line("The %s source %s reads:", s.Type, s.Name)
	} else {
		t.line("Layers of %s, lowest precedence first:", s.Name)
	}
	t.table(rows)
}

func (t Text) overlays(overlays []Overlay) {
	if len(overlays) == 0 {
		return
	}
	var rows [][]string
	for _, o := range overlays {
		rows = append(rows, []string{o.Object, fmt.Sprintf("%s:%d", o.File, o.Line)})
	}
	t.line("")
	t.line("Objects that the configuration adds or patches after rendering, regardless of values:")
	t.table(rows)
}

func (t Text) settings(settings []Setting) {
	var rows [][]string
	for _, s := range settings {
		value := t.value(s.Assignment)
		if s.Removed {
			value = "(removed)"
		}
		rows = append(rows, []string{s.Key, value, t.where(s.Assignment)})
		for _, overridden := range s.Overrides {
			rows = append(rows, []string{"  overrides", t.value(overridden), t.where(overridden)})
		}
	}
	t.table(rows)
}

func (t Text) whyEmpty(a Application) {
	var enabling []Setting
	for _, s := range a.Sources {
		enabling = append(enabling, s.EnablingValues...)
	}
	switch t.line(""); {
	case len(enabling) > 0:
		t.line("It is empty because it is turned off. It renders objects if any one of these is true:")
		t.settings(enabling)
	case a.HasChart():
		t.line("It is empty: no template renders an object with these values, or with any single false value set to true.")
	default:
		t.line("It is empty: its files contain no objects.")
	}
}

// FleetValues prints the keys whose values differ, and counts the rest. A single key is always printed.
func (t Text) FleetValues(keys []KeyValues) {
	same := 0
	for _, key := range keys {
		if !key.Differs && len(keys) > 1 && !t.NoTruncate {
			same++
			continue
		}
		var rows [][]string
		for _, g := range t.joined(key.Groups) {
			rows = append(rows, []string{t.value(g.Assignment), t.where(g.Assignment), t.describeApplications(g.Applications)})
		}
		if len(key.Unset) > 0 {
			rows = append(rows, []string{"(not set)", "", t.describeApplications(key.Unset)})
		}
		t.line("%s %s:", key.Key, map[bool]string{true: "differs", false: "is the same everywhere"}[key.Differs])
		t.table(rows)
	}
	if same > 0 {
		t.line("The same everywhere: %s. -v shows them.", words.Count(same, "key"))
	}
}

// joined merges the groups that would be printed alike. Each child may have its own template, and get a value from the same line.
func (t Text) joined(groups []Group) (joined []Group) {
	places := map[groupKey]int{}
	for _, g := range groups {
		key := groupKey{t.where(g.Assignment), g.unmasked}
		if i, isKnown := places[key]; isKnown {
			joined[i].Applications = append(joined[i].Applications, g.Applications...)
		} else {
			g.Applications, places[key] = slices.Clone(g.Applications), len(joined)
			joined = append(joined, g)
		}
	}
	for _, g := range joined {
		slices.SortFunc(g.Applications, Ref.compare)
	}
	return joined
}

func (t Text) describeApplications(refs []Ref) string {
	if len(refs) == 1 {
		return refs[0].Name + " on " + refs[0].Cluster
	}
	var clusters []string
	for _, ref := range refs {
		clusters = append(clusters, ref.Cluster)
	}
	clusters, shown := slices.Compact(clusters), maxNames
	if t.NoTruncate {
		shown = len(clusters)
	}
	return words.Count(len(refs), "Application") + " on " + words.ShortList(clusters, shown)
}

// Readers prints the Applications that read file.
func (t Text) Readers(file string, readers []Reader) {
	var rows [][]string
	for _, r := range readers {
		var notes []string
		if r.Revision != "" {
			notes = append(notes, "at "+r.Revision+", so a change here doesn't affect it")
		}
		if r.Absent {
			notes = append(notes, "would read it if it existed")
		}
		rows = append(rows, []string{r.Cluster, r.Name, strings.Join(notes, "; ")})
	}
	if len(rows) == 0 {
		t.line("No Application reads %s.", file)
		t.line("Reads by the configuration, modules and policies are not tracked.")
		return
	}
	t.line("%s is read by:", file)
	t.table(rows)
}
