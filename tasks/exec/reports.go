package exec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// The values of the findings setting, which says how a gate reports problems.
const (
	formatStatus = "status"
	formatSARIF  = "sarif"
	formatJSON   = "json"
)

// toolFinding is a finding as a tool reports it. Its JSON fields are those of Sluice's own report.
type toolFinding struct {
	Rule, Message, Remedy string
	Severity              finding.Severity
	File, Object          string
	Line                  int
	Applications          []string
}

func parseReport(format string, report []byte) ([]toolFinding, error) {
	if report = bytes.TrimSpace(bytes.TrimPrefix(report, []byte("\ufeff"))); len(report) == 0 {
		return nil, errors.New("it is empty")
	}
	if format == formatSARIF {
		return parseSARIF(report)
	}
	var list struct{ Findings *[]toolFinding }
	if report[0] == '[' {
		report = slices.Concat([]byte(`{"findings":`), report, []byte("}"))
	}
	if err := json.Unmarshal(report, &list); err != nil {
		return nil, err
	}
	if list.Findings == nil {
		return nil, errors.New("it has no list of findings")
	}
	reported := *list.Findings
	for i, tf := range reported {
		if reported[i].Severity = cmp.Or(tf.Severity, finding.Error); tf.Message == "" {
			return nil, fmt.Errorf("finding %d has no message", i+1)
		}
		if !slices.Contains([]finding.Severity{finding.Error, finding.Warning}, reported[i].Severity) {
			return nil, fmt.Errorf("the severity of finding %d is neither error nor warning", i+1)
		}
	}
	return reported, nil
}

// These types have the fields of SARIF 2.1.0 that Sluice reads.
type (
	sarifRun struct {
		Tool        struct{ Driver struct{ Rules []sarifRule } }
		Invocations []struct{ ExecutionSuccessful *bool }
		Artifacts   []struct{ Location struct{ URI string } }
		Results     []sarifResult
	}
	sarifRule struct {
		ID                   string
		DefaultConfiguration struct{ Level string }
		MessageStrings       map[string]struct{ Text string }
		HelpURI              string
	}
	sarifResult struct {
		RuleID      string
		RuleIndex   *int
		Kind, Level string
		Message     struct {
			Text, ID  string
			Arguments []string
		}
		Suppressions []struct{ Status string }
		Locations    []sarifLocation
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI   string
				Index *int
			}
			Region struct{ StartLine int }
		}
	}
)

func parseSARIF(report []byte) (reported []toolFinding, err error) {
	var log struct{ Runs []sarifRun }
	if err := json.Unmarshal(report, &log); err != nil {
		return nil, err
	}
	if log.Runs == nil {
		return nil, errors.New("it has no runs")
	}
	for _, run := range log.Runs {
		for _, invocation := range run.Invocations {
			// Some tools also set executionSuccessful to false when they ran and found problems.
			if ok := invocation.ExecutionSuccessful; ok != nil && !*ok && len(run.Results) == 0 {
				return nil, errors.New("it says that the tool failed")
			}
		}
		for _, result := range run.Results {
			if result.isProblem() {
				reported = append(reported, run.toFinding(result))
			}
		}
	}
	return reported, nil
}

func (r sarifResult) isProblem() bool {
	isSuppressed := slices.ContainsFunc(r.Suppressions, func(s struct{ Status string }) bool { return s.Status == "" || s.Status == "accepted" })
	return !isSuppressed && !slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

func (run sarifRun) toFinding(result sarifResult) toolFinding {
	rules := run.Tool.Driver.Rules
	rule := sarifRule{ID: result.RuleID}
	if i := slices.IndexFunc(rules, func(r sarifRule) bool { return r.ID == result.RuleID }); i >= 0 {
		rule = rules[i]
	} else if i := result.RuleIndex; result.RuleID == "" && i != nil && 0 <= *i && *i < len(rules) {
		rule = rules[*i]
	}
	tf := toolFinding{Rule: rule.ID, Severity: finding.Warning, Message: cmp.Or(result.Message.Text, rule.MessageStrings[result.Message.ID].Text, rule.ID, "no message")}
	for i, argument := range result.Message.Arguments {
		tf.Message = strings.ReplaceAll(tf.Message, "{"+strconv.Itoa(i)+"}", argument)
	}
	if cmp.Or(result.Level, rule.DefaultConfiguration.Level) == "error" {
		tf.Severity = finding.Error
	}
	if rule.HelpURI != "" {
		tf.Remedy = "See " + rule.HelpURI
	}
	if len(result.Locations) == 0 {
		return tf
	}
	location := result.Locations[0].PhysicalLocation
	tf.File, tf.Line = location.ArtifactLocation.URI, location.Region.StartLine
	if i := location.ArtifactLocation.Index; tf.File == "" && i != nil && 0 <= *i && *i < len(run.Artifacts) {
		tf.File = run.Artifacts[*i].Location.URI
	}
	if unescaped, err := url.PathUnescape(tf.File); err == nil {
		tf.File = unescaped
	}
	return tf
}
