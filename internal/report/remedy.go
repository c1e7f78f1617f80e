package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SplitRemedy separates the advice from the HCL block that it may end in. The block is safe to print as it is.
func (f Finding) SplitRemedy() (advice, block string) {
	const start = "removal {"
	advice, rest, found := strings.Cut(strings.TrimRight(f.Remedy, "\n"), "\n\n"+start)
	if !found || !strings.HasSuffix(rest, "}") {
		return f.Remedy, ""
	}
	lines := strings.Split(unsafeInBlock.ReplaceAllStringFunc(start+rest, escapeForHCL), "\n")
	for i, line := range lines {
		lines[i] = escapeCICommand(line)
	}
	return advice, strings.Join(lines, "\n")
}

// unsafeInBlock matches what a terminal, a CI runner, SARIF or a Markdown fence would act on. It can occur only in a quoted name.
var unsafeInBlock = regexp.MustCompile("[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\\x{61c}\\x{200e}\\x{200f}\\x{202a}-\\x{202e}\\x{2066}-\\x{2069}`]|##\\[|\\]\\(")

// escapeForHCL writes the last character as an escape. Unlike Printable, that leaves the name the same once HCL has read it.
func escapeForHCL(text string) string {
	runes := []rune(text)
	return fmt.Sprintf(`%s\u%04x`, string(runes[:len(runes)-1]), runes[len(runes)-1])
}

// sharedBlock is a finding whose block other findings may have too. isFirst and isLast give its place among them.
type sharedBlock struct {
	Finding
	advice, block   string
	isFirst, isLast bool
}

// groupByBlock moves the findings that have the same block next to the first of them, so that it can be printed once.
func groupByBlock(findings []Finding) []sharedBlock {
	var groups [][]sharedBlock
	groupOf := map[string]int{}
	for _, f := range findings {
		advice, block := f.SplitRemedy()
		i, seen := groupOf[block]
		if !seen || block == "" {
			i, groupOf[block], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], sharedBlock{Finding: f, advice: advice, block: block})
	}
	for _, group := range groups {
		group[0].isFirst, group[len(group)-1].isLast = true, true
	}
	return slices.Concat(groups...)
}

// These stand in for a block. A block is never cut short, because it would no longer be valid.
const (
	blockIsAbove   = "(the same block as above)"
	blockIsBelow   = "(shown below)"
	blockIsTooLong = "(the block is too long to show here; the log and the HTML and JSON reports have it)"
)
