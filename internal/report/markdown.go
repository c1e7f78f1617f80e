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

// commentMarker starts the Markdown, so that a CI job can find the comment that it wrote before.
const commentMarker = "<!-- sluice -->"

// commentLimit is GitHub's limit on the characters in a comment. We count bytes, which errs on the safe side.
const commentLimit = 65536

// Markdown formats the report, and the changes if d isn't nil, in at most commentLimit bytes.
// It leaves out whole findings and changes that don't fit, and says how many.
// Text from the repository is always formatted as code, so that it can't add markup or @-mention anyone.
func (r *Report) Markdown(d *diff.Diff) []byte {
	verdict := "OK"
	if r.Failed() {
		verdict = "FAILED"
	}
	out := &strings.Builder{}
	fmt.Fprintf(out, "%s\n### Sluice: %s\n\n%s%s.\n\n", commentMarker, verdict, r.Plan().markdown(), r.Totals())
	var changes []diff.Change
	if d != nil {
		changes = d.Changes
		summary, _ := strings.CutSuffix(d.Summary(), d.Base)
		fmt.Fprintf(out, "**%s%s.**\n\n", summary, inlineCode(d.Base))
		for _, note := range d.Notes() {
			fmt.Fprintf(out, "%s: %s\n\n", note.Title, inlineCode(words.ShortList(note.Names, 50)))
		}
	}
	firstWarning := slices.IndexFunc(append(slices.Clone(r.Findings), Finding{}), func(f Finding) bool { return f.Severity != finding.Error })
	firstNonRemoval := slices.IndexFunc(append(slices.Clone(changes), diff.Change{}), func(c diff.Change) bool { return c.Action != diff.Remove })
	// Removals are written first and errors get a quarter of the space, so that errors never push a removal out.
	writeSection(out, "Removals", "removal", changes[:firstNonRemoval], commentLimit*3/4, changeMarkdown)
	writeSection(out, "Errors", "error", groupByBlock(r.Findings[:firstWarning]), out.Len()+commentLimit/4, sharedBlock.markdown)
	writeSection(out, "Changes", "change", changes[firstNonRemoval:], commentLimit*15/16, changeMarkdown)
	writeSection(out, "Warnings", "warning", groupByBlock(r.Findings[firstWarning:]), commentLimit, sharedBlock.markdown)
	return []byte(out.String())
}

// markdown takes at most an eighth of a comment, because codeBlock limits the length of a line.
func (p Plan) markdown() string {
	const maxLines, maxNames = 20, 5
	if p.Headline == "" {
		return ""
	}
	lines, omitted := changeLines(p.Groups, maxLines, maxNames)
	if omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which the HTML and JSON reports list", omitted))
	}
	return "**Plan: " + p.Headline + "**\n\n" + codeBlock("text", lines)
}

// writeSection writes items until out would exceed limit bytes. If they don't all fit, it shortens each before it leaves any out.
func writeSection[T any](out *strings.Builder, title, noun string, items []T, limit int, write func(T, int) string) {
	// These bytes are kept for the headings and "Not shown" lines of later sections.
	const reserve = 1000
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(out, "#### %s\n\n", title)
	room := min(limit, commentLimit-reserve) - out.Len()
	var text strings.Builder
	var shown int
	for _, maxLines := range []int{200, 30, 8} {
		text.Reset()
		for shown = 0; shown < len(items); shown++ {
			item := write(items[shown], maxLines)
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

// changeMarkdown formats a change. maxLines also limits each list of names.
func changeMarkdown(c diff.Change, maxLines int) string {
	subject := inlineCode(c.Subject())
	if names := c.Names(); names != nil {
		subject += " (" + inlineCode(words.ShortList(names, maxLines)) + ")"
	}
	text := fmt.Sprintf("**%s** %s on %s\n\n", c.Action, subject, inlineCode(countedList(c.Clusters, "cluster", maxLines)))
	lines := c.Lines()
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "  ("+words.Count(len(lines)-maxLines, "more line")+")")
	}
	return text + codeBlock("diff", lines)
}

func (f sharedBlock) markdown(maxLines int) string {
	const maxBlockBytes = commentLimit / 8
	heading := inlineCode(f.Rule)
	if position := f.position(); position != "" {
		heading += " at " + inlineCode(position)
	}
	lines := strings.Split(f.paragraph(), "\n")
	lines, block := lines[:min(len(lines), maxLines)], ""
	switch {
	case f.block == "":
	case len(f.block) > maxBlockBytes:
		lines = append(lines, blockIsTooLong)
	case f.isFirst:
		block = "```hcl\n" + f.block + "\n```\n\n" // SplitRemedy has escaped any backticks.
	default:
		lines = append(lines, blockIsAbove)
	}
	return heading + "\n\n" + codeBlock("text", lines) + block
}

func inlineCode(text string) string {
	const maxBytes = 4000
	text = truncate(text, maxBytes)
	ticks := backticks(text, 1)
	return ticks + " " + text + " " + ticks
}

func codeBlock(language string, lines []string) string {
	const maxBytes = 400
	if len(lines) == 0 {
		return ""
	}
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(truncate(line, maxBytes) + "\n")
	}
	fence := backticks(body.String(), 3)
	return fence + language + "\n" + body.String() + fence + "\n\n"
}

// backticks returns the shortest run of at least minLength backticks that text doesn't contain.
func backticks(text string, minLength int) string {
	ticks := strings.Repeat("`", minLength)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

// GitHub doesn't accept more than 80 backticks as a code delimiter, so long runs of them in the text must be shortened.
var manyBackticks = regexp.MustCompile("(`{16})`+")

// truncate turns text into one line of at most about limit bytes that is safe to enclose in backticks.
func truncate(text string, limit int) string {
	if text = manyBackticks.ReplaceAllString(Printable(text), "$1…"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
