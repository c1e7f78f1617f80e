package exec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// sarif returns a report of one run, which has the rule R1 and the artifact listed.yaml.
func sarif(results string) string {
	return `{"runs": [{"artifacts": [{"location": {"uri": "listed.yaml"}}], "results": [` + results + `], "tool": {"driver": {"rules": [
		{"id": "R1", "helpUri": "docs/r1", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "{0} lacks {1}"}}}]}}}]}`
}

func TestParseReport(t *testing.T) {
	const asError, asWarning = finding.Error, finding.Warning
	for name, test := range map[string]struct {
		format, report string
		want           []toolFinding
	}{
		"no findings":                   {formatJSON, `{"findings": []}`, []toolFinding{}},
		"the default severity is error": {formatJSON, `[{"message": "m"}]`, []toolFinding{{Message: "m", Severity: asError}}},
		"a byte order mark":             {formatJSON, "\ufeff\r\n" + `[{"message": "m"}]`, []toolFinding{{Message: "m", Severity: asError}}},
		"every field": {
			formatJSON, `{"findings": [{"rule": "r", "message": "m", "remedy": "fix", "severity": "warning", "file": "f", "line": 3, "object": "Pod/p", "applications": ["a"]}]}`,
			[]toolFinding{{Rule: "r", Message: "m", Remedy: "fix", Severity: asWarning, File: "f", Line: 3, Object: "Pod/p", Applications: []string{"a"}}},
		},
		"the default level is warning": {formatSARIF, sarif(`{"ruleId": "other"}`), []toolFinding{{Rule: "other", Message: "other", Severity: asWarning}}},
		"defaults come from the rule": {
			formatSARIF, sarif(`{"ruleIndex": 0, "message": {"id": "m", "arguments": ["web", "limits"]}}`),
			[]toolFinding{{Rule: "R1", Message: "web lacks limits", Remedy: "See docs/r1", Severity: asError}},
		},
		"a result's level overrides the rule's": {
			formatSARIF, sarif(`{"ruleId": "R1", "level": "note", "message": {"text": "m"}}`), []toolFinding{{Rule: "R1", Message: "m", Remedy: "See docs/r1", Severity: asWarning}},
		},
		"an escaped location": {
			formatSARIF, sarif(`{"locations": [{"physicalLocation": {"artifactLocation": {"uri": "a%20b.yaml"}, "region": {"startLine": 7}}}]}`),
			[]toolFinding{{Message: "no message", Severity: asWarning, File: "a b.yaml", Line: 7}},
		},
		"a location by index": {
			formatSARIF, sarif(`{"locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}]}`), []toolFinding{{Message: "no message", Severity: asWarning, File: "listed.yaml"}},
		},
		"indexes out of range": {
			formatSARIF, sarif(`{"ruleIndex": -1, "locations": [{"physicalLocation": {"artifactLocation": {"index": 1}}}]}`), []toolFinding{{Message: "no message", Severity: asWarning}},
		},
		"passed and suppressed results": {formatSARIF, sarif(`{"kind": "pass"}, {"suppressions": [{}]}, {"suppressions": [{"status": "accepted"}]}`), nil},
		"a rejected suppression":        {formatSARIF, sarif(`{"suppressions": [{"status": "rejected"}]}`), []toolFinding{{Message: "no message", Severity: asWarning}}},
		"an unsuccessful run with results": {
			formatSARIF, `{"runs": [{"invocations": [{"executionSuccessful": false}], "results": [{"level": "error"}]}]}`, []toolFinding{{Message: "no message", Severity: asError}},
		},
	} {
		got, err := parseReport(test.format, []byte(test.report))
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%s: error %v, findings (-want +got):\n%s", name, err, diff)
		}
	}
}

// A report that can't be understood must never count as a pass.
func TestParseReportErrors(t *testing.T) {
	for _, test := range []struct{ format, report, want string }{
		{formatJSON, " \n", "it is empty"},
		{formatJSON, "all good", "invalid character"},
		{formatJSON, `{"results": []}`, "no list of findings"},
		{formatJSON, `[{"message": "m"}, {"rule": "r"}]`, "finding 2 has no message"},
		{formatJSON, `[{"message": "m", "severity": "high"}]`, "neither error nor warning"},
		{formatSARIF, "", "it is empty"},
		{formatSARIF, `{"findings": []}`, "no runs"},
		{formatSARIF, `{"runs": [{"invocations": [{"executionSuccessful": false}]}]}`, "the tool failed"},
	} {
		if got, err := parseReport(test.format, []byte(test.report)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %q: got %v and the error %v, want %q", test.format, test.report, got, err, test.want)
		}
	}
}
