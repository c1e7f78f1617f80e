package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestTutorial runs each sh block where the last one ended. The lines of a text block must be in its output, in order.
func TestTutorial(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newScratch(t)
	page, err := os.ReadFile("../../docs/tutorial.md")
	s.Check(err)
	where := s.Path("where")
	s.Write("where", s.Dir)
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }

	var output string
	blocks := regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1)
	for _, block := range blocks {
		if block[1] == "text" {
			rest := squeeze(output)
			for line := range strings.Lines(block[2]) {
				var found bool
				if _, rest, found = strings.Cut(rest, squeeze(line)); !found {
					t.Fatalf("the tutorial shows %q, and the output is:\n%s", line, output)
				}
			}
			continue
		}
		script := strings.ReplaceAll(block[2], "# exits with 1", `&& exit 1 || test $? = 1`)
		output, _, err = s.Try("bash", "-euc", `exec 2>&1; cd "$(cat "$0")"`+"\n"+script+`pwd > "$0"`, where)
		if err != nil {
			t.Fatalf("%s\n%v\n%s", block[2], err, output)
		}
	}
	if len(blocks) < 15 {
		t.Errorf("found only %d blocks", len(blocks))
	}
}
