package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const byteOrderMark = "\ufeff"

// configText is a configuration file that waivers are added to or removed from.
type configText struct {
	// lines have their endings, and no byte order mark.
	lines []string
	// waivers has the first and last line of each waiver block.
	waivers []hcl.Range
	// hasMore is true if the file has anything but waivers and comments.
	hasMore bool
}

func readConfigText(text []byte) configText {
	rest := strings.TrimPrefix(string(text), byteOrderMark)
	c := configText{lines: strings.SplitAfter(rest, "\n"), hasMore: true}
	if file, problems := hclsyntax.ParseConfig([]byte(rest), "", hcl.InitialPos); !problems.HasErrors() {
		body := file.Body.(*hclsyntax.Body)
		for _, block := range body.Blocks {
			if block.Type == "waiver" {
				c.waivers = append(c.waivers, block.Range())
			}
		}
		c.hasMore = len(body.Attributes)+len(body.Blocks) > len(c.waivers)
	}
	return c
}

// block returns the whole lines that a waiver is on.
func (c configText) block(at hcl.Range) string {
	return strings.ReplaceAll(strings.Join(c.lines[at.Start.Line-1:at.End.Line], ""), "\r\n", "\n")
}

func (c configText) isBlank(line int) bool {
	return line < 1 || line > len(c.lines) || strings.TrimSpace(c.lines[line-1]) == ""
}

// HasOnlyWaivers reports whether a configuration file has nothing but waiver blocks and comments.
func HasOnlyWaivers(text []byte) bool { return !readConfigText(text).hasMore }

// AppendBlocks adds the waiver blocks that a configuration file lacks to its text, with the line endings that it has.
func AppendBlocks(text []byte, blocks []string) []byte {
	c, has := readConfigText(text), map[string]bool{}
	for _, at := range c.waivers {
		has[c.block(at)] = true
	}
	added := strings.Join(slices.DeleteFunc(slices.Clone(blocks), func(block string) bool { return has[block] }), "\n")
	if added != "" && c.lines[0] != "" {
		if added = "\n" + added; c.lines[len(c.lines)-1] != "" {
			added = "\n" + added
		}
	}
	if strings.HasSuffix(c.lines[0], "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return append(text, added...)
}

// termLine matches a line that Terms give a block, if it has no comment.
var termLine = regexp.MustCompile(`(?m)^ *(reason|expires) *= "([^"\\\n]|\\.)*"\n`)

func withoutTerms(block string) string {
	return strings.Join(strings.Fields(termLine.ReplaceAllString(block, "")), " ")
}

// RemoveWaivers removes the waivers that start at the given lines of a configuration file, and returns the lines of those that it removed.
// It keeps the user's own: any that has a comment, or that differs from all the generated blocks in more than its Terms.
func RemoveWaivers(text []byte, starts []int, generated []string) (_ []byte, removed []int) {
	c, isGenerated := readConfigText(text), map[string]bool{}
	for _, block := range generated {
		isGenerated[withoutTerms(block)] = true
	}
	kept := slices.Clone(c.lines)
	for _, at := range c.waivers {
		if start, end := at.Start.Line, at.End.Line; slices.Contains(starts, start) && c.isBlank(start-1) && c.isBlank(end+1) && isGenerated[withoutTerms(c.block(at))] {
			clear(kept[start-1 : min(end+1, len(kept))])
			removed = append(removed, start)
		}
	}
	if strings.HasPrefix(string(text), byteOrderMark) {
		kept[0] = byteOrderMark + kept[0]
	}
	return []byte(strings.Join(kept, "")), removed
}
