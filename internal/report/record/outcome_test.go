package record

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
)

func failing(findings ...Finding) *Record {
	for i := range findings {
		findings[i].Severity = finding.Error
	}
	return &Record{Outcome: Outcome{Failed: true, Findings: findings}}
}

func TestErrorIsGoneOnlyIfNoNewErrorHidesIt(t *testing.T) {
	on := func(rule, cluster, name string) Finding {
		return Finding{Rule: rule, Clusters: strings.Fields(cluster), Applications: strings.Fields(name)}
	}
	for _, c := range []struct {
		now    Finding
		isGone bool
	}{{on("new", "", ""), false}, {on("new", "a", ""), false}, {on("new", "a", "web"), false}, {on("new", "a", "db"), true}, {on("new", "b", ""), true}} {
		v := failing(on("old", "a", "web")).Compare(failing(c.now))
		if v.IsSame() || len(v.Gone)+len(v.MaybeHidden) != 1 || len(v.Gone) == 1 != c.isGone {
			t.Errorf("new error %v: got %+v", c.now, v)
		}
	}
}

func TestPublishErrorInRerunIsCompared(t *testing.T) {
	f := Finding{Rule: "publish-approval"}
	if v := failing(f).Compare(failing(f)); len(v.Repeated) != 1 {
		t.Errorf("a repeated error: got %+v", v)
	}
	if v := (&Record{}).Compare(failing(f)); v.IsSame() {
		t.Errorf("a new error: got %+v", v)
	}
}

func TestSecretsWithinVariablesAreWithheld(t *testing.T) {
	r := &Record{}
	r.SetVariables(map[string]string{
		"db": `{user = "me", password = "LEAK"}`, "json": `[{"apiKey": "LEAK"}]`, "url": "https://me:LEAK@example.com/a", "labels": `{tier = "gold"}`,
	}, nil, nil)
	content, err := r.Encode()
	if err != nil || strings.Contains(string(content), "LEAK") || !slices.Equal(r.Withheld, []string{"db", "json", "url"}) || len(r.Variables) != 2 {
		t.Errorf("%v: %s", err, content)
	}
	for text, want := range map[string]bool{
		`values = { adminPassword = "x" }`: true, `resources = { v1 = { Secret = {} } }`: true,
		`values = { token = var.token, password = "${var.word}", secret = "" }`: false, `variable "api_token" { default = "" }`: false,
	} {
		if MayHoldSecret(text) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestOnlyAnotherVersionMayRewordAnError(t *testing.T) {
	failed := func(version, message string) *Record {
		return &Record{Sluice: version, Outcome: Outcome{Failed: true, Findings: []Finding{{Rule: "a", Severity: finding.Error, Message: message}}}}
	}
	for version, want := range map[string]bool{"v1": false, "v2": true} {
		if got := failed("v1", "old words").Compare(failed(version, "new words")).IsSame(); got != want {
			t.Errorf("a rerun by %s is the same: got %t, want %t", version, got, want)
		}
	}
}

func TestErrorsOfThePlanAreNotRerun(t *testing.T) {
	for _, rule := range []string{"publish-removal", "update-refused"} {
		r := failing(Finding{Rule: rule, Clusters: []string{"a"}, Applications: []string{"db"}})
		if c := r.Compare(&Record{}); !c.IsSame() || len(c.FromPublish) != 1 || !r.Outcome.FailedOnlyInPublish() || len(r.Selections()) != 1 {
			t.Errorf("%s: got %+v and %+v", rule, c, r.Selections())
		}
	}
	if failing(Finding{Rule: "update-refused"}, Finding{Rule: "template-error"}).Outcome.FailedOnlyInPublish() {
		t.Error("a template error can be rerun")
	}
}
