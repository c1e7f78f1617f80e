package scaffold

import (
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
	const block = "waiver {\n  rule = \"new\"\n}\n"
	for name, c := range map[string]struct {
		text   string
		remove []int
		want   string
	}{
		"a new file":              {"", nil, block},
		"no final line feed":      {"# why", nil, "# why\n\n" + block},
		"a byte order mark, CRLF": {"\ufeffwaiver {\r\n}\r\n\r\n# kept\r\n", []int{1}, "\ufeff# kept\r\n\r\nwaiver {\r\n  rule = \"new\"\r\n}\r\n"},
		"only the named waivers":  {"root \"a\" {}\nwaiver {}\nwaiver {\n}\n", []int{1, 3}, "root \"a\" {}\nwaiver {}\n\n" + block},
	} {
		if got := string(AppendBlocks(RemoveWaivers([]byte(c.text), c.remove), []string{block})); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
