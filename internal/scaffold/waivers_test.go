package scaffold

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/report"
)

func TestWaiversUseAPatternOnlyIfItMatchesNothingElse(t *testing.T) {
	fleet := []report.Application{{Name: "db-east"}, {Name: "db-west"}, {Name: "web-east"}, {Name: "web-lab"}, {Name: "web-west"}}
	clusters := []string{"east", "west"}
	blocks := Waivers([]report.Finding{
		{Rule: "secret-data", Clusters: clusters, Applications: []string{"db-east", "db-west"}, Objects: []string{"Secret/db-east-login", "Secret/db-west-login"}},
		{Rule: "lookup", Clusters: clusters, Applications: []string{"web-east", "web-west"}, File: "a.yaml", Message: `a "${b}"`},
	}, fleet, Terms{Reason: "old", OmitSecrets: true})
	const want = `waiver {
  rule         = "lookup"
  applications = ["web-east", "web-west"]
  files        = ["a.yaml"]
  message      = "a \"$${b}\""
  reason       = "old"
}

waiver {
  rule         = "secret-data"
  applications = ["db-*"]
  objects      = ["Secret/db-*-login"]
  omit         = true
  reason       = "old"
}
`
	if text := AppendBlocks(nil, blocks); string(text) != want {
		t.Errorf("got:\n%s", text)
	}
}

func TestAFileKeepsItsFormWhenWaiversChange(t *testing.T) {
	const (
		block     = "waiver {\n  rule = \"new\"\n}\n"
		generated = "waiver {\n  rule = \"old\"\n}\n"
		old       = "waiver {\n  rule   = \"old\"\n  reason = \"a \\\" # b\"\n}\n"
	)
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, c := range map[string]struct {
		text   string
		remove []int
		want   string
	}{
		"a new file":              {"", nil, block},
		"no final line feed":      {"# why", nil, "# why\n\n" + block},
		"a byte order mark, CRLF": {crlf("\ufeff" + old + "\n# kept\n"), []int{1}, crlf("\ufeff# kept\n\n" + block)},
		"only the named waivers":  {"root \"a\" {}\n\n" + old + "\n" + old, []int{1, 3}, "root \"a\" {}\n\n" + old + "\n" + block},
		"it has the block":        {crlf(block), nil, crlf(block)},
		"it is in a comment":      {"/*\n" + block + "*/\n", nil, "/*\n" + block + "*/\n\n" + block},
	} {
		text, _ := RemoveWaivers([]byte(c.text), c.remove, []string{generated})
		if got := string(AppendBlocks(text, []string{block})); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for name, own := range map[string]string{
		"other conditions":      strings.Replace(old, "}", "  files = [\"a\"]\n}", 1),
		"a comment above":       "# why\n" + old,
		"a comment inside":      strings.Replace(old, "\n", "\n  # why\n", 1),
		"a comment on the term": strings.Replace(old, "\"\n}", "\" # \"why\"\n}", 1),
		"a comment at the end":  strings.Replace(old, "}", "} # why", 1),
	} {
		if got, removed := RemoveWaivers([]byte(own), []int{1, 2}, []string{generated}); string(got) != own || removed != nil {
			t.Errorf("a waiver with %s became %q", name, got)
		}
	}
}
