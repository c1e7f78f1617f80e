package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/task"
)

func TestReportMasksSecretsThatAreSeenLater(t *testing.T) {
	const password, block = "Old-4471-pear", "Add:\n\nremoval {\n  objects = [\"Service/shop-database\"]\n}"
	c, id := NewCollector(), application.ID{Cluster: "production", Name: "shop-production"}
	c.Secrets = &redact.Set{}
	c.Waivers = waiver.Set{{Rule: "e", Reason: "known", Message: waiver.Compile("got " + password)}}
	c.SetStatus(id, task.Held)
	c.Add(id,
		finding.Errorf("a", "got %s", password).At("x/"+password, 1).About("Job/"+password),
		finding.Errorf("b", "admin is not base64").About("Secret/db"),
		finding.Errorf("c", "admin of shop-production is in production").At("shop-database/a.yaml", 1).About("Role/admin"),
		finding.Errorf("d", "it goes").Fix("%s", block),
		finding.Errorf("e", "got %s", password),
		finding.Errorf(waiver.RuleSecret, "it would be written to git").About("Secret/db"),
	)
	for key, value := range map[string]string{"password": password, "pin": "admin", "type": "git", "a": "production", "token": id.Name, "b": "shop-database"} {
		c.Secrets.AddEntry("Secret/db", key, value)
	}
	got := map[string][]string{}
	r := c.Report()
	for _, f := range append(r.Findings, r.Waived...) {
		got[f.Rule] = append([]string{f.Message + f.Remedy + f.Waiver, f.File}, f.Objects...)
	}
	want := map[string][]string{
		"a":               {"got ***", "x/***", "Job/***"},
		"b":               {"*** is not base64", "", "Secret/db"},
		"c":               {"admin of shop-production is in production", "shop-database/a.yaml", "Role/admin"},
		"d":               {"it goes" + block, ""},
		"e":               {"got ***known", ""},
		waiver.RuleSecret: {"it would be written to git", "", "Secret/db"},
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}
