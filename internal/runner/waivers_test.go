package runner

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/scaffold"
)

func TestDecodeWaivers(t *testing.T) {
	const valid = `rule = "schema-required"; reason = "why"; `
	now := time.Date(2030, time.January, 31, 23, 59, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		// settings are separated by semicolons. mistake is a part of the only finding.
		settings, mistake, expired string
	}{
		"the required settings":       {settings: valid},
		"valid through its last day":  {settings: valid + `expires = "2030-01-31"`},
		"expired on the next day":     {settings: valid + `expires = "2030-01-30"`, expired: "2030-01-30"},
		"an invalid date":             {settings: valid + `expires = "soon"`, mistake: "quoted date"},
		"no reason":                   {settings: `rule = "schema-required"`, mistake: "reason"},
		"a blank reason":              {settings: `rule = "schema-required"; reason = " "`, mistake: "empty"},
		"an empty list":               {settings: valid + `clusters = []`, mistake: "matches nothing"},
		"an unknown setting":          {settings: valid + `cluster = "prod"`, mistake: "cluster"},
		"omit with another rule":      {settings: valid + `omit = true; objects = ["Secret/a"]`, mistake: waiver.RuleSecret},
		"omit without objects":        {settings: `rule = "` + waiver.RuleSecret + `"; reason = "why"; omit = true`, mistake: "objects"},
		"omit with the named Secrets": {settings: `rule = "` + waiver.RuleSecret + `"; reason = "why"; omit = true; objects = ["Secret/a"]`},
	} {
		t.Run(name, func(t *testing.T) {
			config := loadHCL(t, "waiver {\n"+strings.ReplaceAll(test.settings, ";", "\n")+"\n}\n")
			waivers := decodeWaivers(config.Blocks("waiver"), now)
			if len(waivers) != 1 || waivers[0].ExpiredAfter != test.expired {
				t.Fatalf("got %+v, want one waiver with Expired %q", waivers, test.expired)
			}
			var mistakes []error
			for _, f := range config.Findings() {
				mistakes = append(mistakes, errors.New(f.Message+" "+f.Remedy))
			}
			if err := errors.Join(mistakes...); len(mistakes) > 1 || !hasError(err, test.mistake) {
				t.Errorf("got %v, want %q", err, test.mistake)
			}
		})
	}
}

func TestWaiveSelectsFindings(t *testing.T) {
	failure, warning := report.Finding{Rule: "a", Severity: finding.Error}, report.Finding{Rule: "b", Severity: finding.Warning}
	for name, test := range map[string]struct {
		flags   WaiveOptions
		finding report.Finding
		want    bool
	}{
		"an error":                  {WaiveOptions{}, failure, true},
		"a warning":                 {WaiveOptions{}, warning, false},
		"a warning with --warnings": {WaiveOptions{Warnings: true}, warning, true},
		"a warning that --rule has": {WaiveOptions{Rules: []string{"b"}}, warning, true},
		"an error of another rule":  {WaiveOptions{Rules: []string{"b"}, Warnings: true}, failure, false},
		"a final error":             {WaiveOptions{}, report.Finding{Rule: "a", Severity: finding.Error, Final: true}, false},
		"a finding about a waiver":  {WaiveOptions{Warnings: true}, report.Finding{Rule: "waiver-unused", Severity: finding.Warning}, false},
	} {
		if got := test.flags.selects(test.finding); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAWrittenWaiverCoversItsFinding(t *testing.T) {
	id := application.ID{Cluster: "east", Name: "web"}
	for _, text := range []string{
		`"quoted" \d`, "${a} $${b} $$${c} %{d} %%{e} $%{f} $", "two\r\nlines\t\x00\x1b", "e\u0301 東京 \u202e😀", "bad \xff\xfe bytes", "\ufeff * ",
		"see https://me:pass@example.com/a?b=c for more", "it has declared-secret in it",
	} {
		f, collector := finding.Errorf("main.deny", "%s", text).About("ConfigMap/"+text), report.NewCollector()
		collector.Secrets = secret.NewSet()
		collector.Secrets.Declare("declared-secret")
		collector.Add(id, f)
		written := string(scaffold.AppendBlocks(nil, scaffold.Waivers(collector.Report().Findings, nil, scaffold.Terms{Reason: "why $${a}"})))
		config := loadHCL(t, written)
		if set := decodeWaivers(config.Blocks("waiver"), time.Time{}); !set.Covers(id, f) || len(config.Findings()) > 0 || strings.Contains(written, "declared-secret") {
			t.Errorf("%q is not covered by:\n%s%v", text, written, config.Findings())
		}
	}
}
