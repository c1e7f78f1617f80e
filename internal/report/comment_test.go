package report

import (
	"strings"
	"testing"
)

func TestNamedComment(t *testing.T) {
	for markdown, want := range map[string]bool{
		"<!-- sluice -->\ntext": true, "<!-- sluice --> \r\ntext": true, "": false, "text\n<!-- sluice -->\n": false,
		// A fork's file can't choose which comment it replaces.
		"<!-- sluice --> <!-- 0123 -->\ntext": false,
	} {
		if got, isComment := NamedComment(markdown, ""); isComment != want || want && got != "<!-- sluice -->\ntext" {
			t.Errorf("%q gives %q, %t", markdown, got, isComment)
		}
	}
	lines := func(name string) []string {
		text, _ := NamedComment("<!-- sluice -->\ntext", name)
		return strings.Split(text, "\n")
	}
	if odd := lines("--> `@all`\n/merge"); len(odd) != 3 || odd[0] == lines("other")[0] || strings.Contains(odd[0], "@") || !strings.HasPrefix(odd[1], "For `` --> `@all`") {
		t.Errorf("got %q", odd)
	}
}
