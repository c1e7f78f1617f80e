package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report/diff"
)

// marker starts the Markdown, so that a CI job can find the comment that it wrote before.
const marker = "<!-- sluice -->"

// commentLimit is the most characters that GitHub takes in a comment. Counting bytes stays within it.
const commentLimit = 65536

// Markdown presents a run, and its changes if d isn't nil, in at most commentLimit bytes.
// It is cut between findings and between changes, and says what it leaves out.
// All that comes from a repository stands in code, where it is neither markup nor a mention.
func (r *Report) Markdown(d *diff.Diff) []byte {
	verdict := "OK"
	if r.Failed() {
		verdict = "FAILED"
	}
	out := &strings.Builder{}
	fmt.Fprintf(out, "%s\n### Sluice: %s\n\n%s.\n\n", marker, verdict, r.Tally())
	var changes []diff.Change
	if d != nil {
		changes = d.Changes
		summary, _ := strings.CutSuffix(d.Summary(), d.Base)
		fmt.Fprintf(out, "**%s%s.**\n\n", summary, code(d.Base))
		for _, note := range d.Notes() {
			fmt.Fprintf(out, "%s: %s\n\n", note.Title, code(words.Some(note.Names, 50)))
		}
	}
	firstWarning := slices.IndexFunc(append(slices.Clone(r.Findings), Finding{}), func(f Finding) bool { return f.Severity != finding.Error })
	firstKept := slices.IndexFunc(append(slices.Clone(changes), diff.Change{}), func(c diff.Change) bool { return c.Action != diff.Remove })
	// Errors get only a share, so that they never crowd out a removal.
	section(out, "Removals", "removal", changes[:firstKept], commentLimit*3/4, changeMarkdown)
	section(out, "Errors", "error", r.Findings[:firstWarning], out.Len()+commentLimit/4, Finding.markdown)
	section(out, "Changes", "change", changes[firstKept:], commentLimit*15/16, changeMarkdown)
	section(out, "Warnings", "warning", r.Findings[firstWarning:], commentLimit, Finding.markdown)
	return []byte(out.String())
}

// section writes as many items as fit below limit: in full if all do, and otherwise briefly.
func section[T any](out *strings.Builder, title, noun string, items []T, limit int, write func(T, int) string) {
	// This much is left for the headings and last lines of the sections to come.
	const reserve = 1000
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(out, "#### %s\n\n", title)
	room := min(limit, commentLimit-reserve) - out.Len()
	var text strings.Builder
	var shown int
	for _, detail := range []int{200, 30, 8} {
		text.Reset()
		for shown = 0; shown < len(items); shown++ {
			item := write(items[shown], detail)
			if text.Len()+len(item) > room {
				break
			}
			text.WriteString(item)
		}
		if shown == len(items) {
			break
		}
	}
	out.WriteString(text.String())
	if shown < len(items) {
		fmt.Fprintf(out, "**Not shown: %s.** The HTML and JSON reports have everything.\n\n", words.Count(len(items)-shown, "more "+noun))
	}
}

// changeMarkdown shows a change, with at most detail lines and names.
func changeMarkdown(c diff.Change, detail int) string {
	subject := code(c.Subject())
	if names := c.Names(); names != nil {
		subject += " (" + code(words.Some(names, detail)) + ")"
	}
	text := fmt.Sprintf("**%s** %s on %s\n\n", c.Action, subject, code(reachOf(c.Clusters, detail)))
	lines := c.Lines()
	if len(lines) > detail {
		lines = append(lines[:detail], "  ("+words.Count(len(lines)-detail, "more line")+")")
	}
	return text + fenced("diff", lines)
}

func (f Finding) markdown(detail int) string {
	heading := code(f.Rule)
	if position := f.position(); position != "" {
		heading += " at " + code(position)
	}
	lines := strings.Split(f.text(), "\n")
	return heading + "\n\n" + fenced("text", lines[:min(len(lines), detail)])
}

func code(text string) string {
	const longest = 4000
	text = clip(text, longest)
	ticks := backticks(text, 1)
	return ticks + " " + text + " " + ticks
}

func fenced(language string, lines []string) string {
	const longest = 400
	if len(lines) == 0 {
		return ""
	}
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(clip(line, longest) + "\n")
	}
	fence := backticks(body.String(), 3)
	return fence + language + "\n" + body.String() + fence + "\n\n"
}

// backticks returns a run of them that text doesn't have.
func backticks(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

// GitHub doesn't take a run of more than 80 backticks for the start of code, so a text may not call for one.
var manyBackticks = regexp.MustCompile("(`{16})`+")

// clip makes text one line of at most about limit bytes, which backticks can enclose.
func clip(text string, limit int) string {
	if text = manyBackticks.ReplaceAllString(Printable(text), "$1…"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
