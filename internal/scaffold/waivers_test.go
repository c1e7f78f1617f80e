package scaffold

import (
	"testing"

	"github.com/sluice-run/sluice/internal/report"
)

func TestWaiversUseAPatternOnlyIfItMatchesNothingElse(t *testing.T) {
	fleet := []report.Application{{Name: "db-east"}, {Name: "db-west"}, {Name: "web-east"}, {Name: "web-lab"}, {Name: "web-west"}}
	clusters := []string{"east", "west"}
	text, count := Waivers([]report.Finding{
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
	if string(text) != want || count != 2 {
		t.Errorf("got %d:\n%s", count, text)
	}
}
