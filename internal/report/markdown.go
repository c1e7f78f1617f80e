package report

import (
	"cmp"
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

// commentLimit is GitHub's limit on the characters in a comment, less room for a footer. We count bytes, which errs on the safe side.
const commentLimit = 65536 - 500

// Markdown formats the report, and the changes if d isn't nil, in at most commentLimit bytes. What a reviewer must decide comes first.
// It leaves out whole findings and changes that don't fit, and says how many.
// Text from the repository is always formatted as code, so that it can't add markup, @-mention anyone or start a quick action.
func (r *Report) Markdown(d *diff.Diff) []byte {
	findings := r.NewFindings()
	firstWarning := slices.IndexFunc(append(slices.Clone(findings), Finding{}), func(f Finding) bool { return f.Severity != finding.Error })
	verdict := "OK"
	if r.Failed() {
		verdict = "FAILED"
	}
	if firstWarning > 0 && r.Baseline != "" {
		verdict += ", with " + words.Count(firstWarning, "new error")
	}
	out := &strings.Builder{}
	fmt.Fprintf(out, "%s\n### Sluice: %s\n\n%s", commentMarker, verdict, r.Plan().markdown())

	var blocks []diff.Block
	var end []string
	totals := r.Totals() + "."
	if d != nil {
		blocks = d.Blocks(false)
		for _, note := range d.Notes() {
			if note.IsUrgent {
				fmt.Fprintf(out, "**%s:** %s\n\n", note.Title, inlineCode(words.ShortList(note.Names, maxNamesListed)))
			} else {
				end = append(end, note.Title+": "+inlineCode(words.ShortList(note.Names, maxNamesShown)))
			}
		}
		summary, _ := strings.CutSuffix(d.Summary(), d.Base)
		totals = fmt.Sprintf("**%s%s.** %s", summary, inlineCode(d.Base), totals)
	}
	if counts := r.existingAndFixed(); counts != "" {
		end = append(end, counts+" The baseline is "+inlineCode(r.Baseline)+".")
	}
	// Two spaces make a line break.
	ending := strings.Join(append([]string{totals}, end...), "  \n") + "\n"

	room := commentLimit - len(ending)
	firstNonRemoval := slices.IndexFunc(append(slices.Clone(blocks), diff.Block{}), func(b diff.Block) bool { return b.Action != diff.Remove })
	// Errors get a quarter of the space, so that they never push out a removal.
	writeSection(out, "Errors", "error", groupByBlock(findings[:firstWarning]), out.Len()+commentLimit/4, sharedBlock.markdown)
	writeSection(out, "Removals", "removal", blocks[:firstNonRemoval], room*7/8, blockMarkdown)
	writeSection(out, "Changes", "change", blocks[firstNonRemoval:], room*15/16, blockMarkdown)
	// These bytes are for the section's "Not shown" line.
	writeSection(out, "Warnings", "warning", groupByBlock(findings[firstWarning:]), room-200, sharedBlock.markdown)
	return []byte(out.String() + ending)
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
	return "**Plan: " + p.Headline + "**\n" + cmp.Or(codeBlock("text", lines), "\n")
}

// writeSection writes items until out would exceed limit bytes. If they don't all fit, it shortens each before it leaves any out.
func writeSection[T any](out *strings.Builder, title, noun string, items []T, limit int, write func(T, int) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(out, "#### %s\n", title)
	room := limit - out.Len()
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

// blockMarkdown formats a change. maxLines also limits each list of names.
func blockMarkdown(b diff.Block, maxLines int) string {
	maxNames, subject := min(maxLines, maxNamesIn(b)), inlineCode(b.Subject)
	for _, names := range [][]string{b.Objects, b.Names} {
		if names != nil {
			subject += " (" + inlineCode(words.ShortList(names, maxNames)) + ")"
		}
	}
	text := fmt.Sprintf("**%s** %s on %s\n", b.Action, subject, inlineCode(countedList(b.Clusters, "cluster", maxNames)))
	lines := b.Lines
	if len(lines) > maxLines {
		lines = append(lines[:maxLines:maxLines], "  ("+words.Count(len(lines)-maxLines, "more line")+")")
	}
	// A code block ends the paragraph, as a blank line does.
	return text + cmp.Or(codeBlock("diff", lines), "\n")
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
		block = "```hcl\n" + f.block + "\n```\n" // SplitRemedy has escaped any backticks.
	default:
		lines = append(lines, blockIsAbove)
	}
	return heading + "\n" + codeBlock("text", lines) + block
}

func inlineCode(text string) string {
	const maxBytes = 2000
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
		// GitLab runs a line such as "/merge", and its search for the end of a code block can stop early.
		if strings.HasPrefix(line, "/") {
			body.WriteString(" ")
		}
		body.WriteString(truncate(line, maxBytes) + "\n")
	}
	fence := backticks(body.String(), 3)
	return fence + language + "\n" + body.String() + fence + "\n"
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
