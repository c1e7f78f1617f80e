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

// The ways in which a gate says what it found.
const (
	formatStatus = "status"
	formatSARIF  = "sarif"
	formatJSON   = "json"
)

// claim is a finding as a tool gives it. Its JSON is that of Sluice's own report.
type claim struct {
	Rule, Message, Remedy string
	Severity              finding.Severity
	File, Object          string
	Line                  int
	Applications          []string
}

func parse(format string, report []byte) ([]claim, error) {
	if report = bytes.TrimSpace(bytes.TrimPrefix(report, []byte("\ufeff"))); len(report) == 0 {
		return nil, errors.New("it is empty")
	}
	if format == formatSARIF {
		return parseSARIF(report)
	}
	var list struct{ Findings *[]claim }
	if report[0] == '[' {
		report = slices.Concat([]byte(`{"findings":`), report, []byte("}"))
	}
	if err := json.Unmarshal(report, &list); err != nil {
		return nil, err
	}
	if list.Findings == nil {
		return nil, errors.New("it has no list of findings")
	}
	claims := *list.Findings
	for i, c := range claims {
		if claims[i].Severity = cmp.Or(c.Severity, finding.Error); c.Message == "" {
			return nil, fmt.Errorf("finding %d has no message", i+1)
		}
		if !slices.Contains([]finding.Severity{finding.Error, finding.Warning}, claims[i].Severity) {
			return nil, fmt.Errorf("the severity of finding %d is neither error nor warning", i+1)
		}
	}
	return claims, nil
}

// These types have what is read of SARIF 2.1.0.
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

func parseSARIF(report []byte) (claims []claim, err error) {
	var log struct{ Runs []sarifRun }
	if err := json.Unmarshal(report, &log); err != nil {
		return nil, err
	}
	if log.Runs == nil {
		return nil, errors.New("it has no runs")
	}
	for _, run := range log.Runs {
		for _, invocation := range run.Invocations {
			// Some tools say this of a run that found something, too.
			if ok := invocation.ExecutionSuccessful; ok != nil && !*ok && len(run.Results) == 0 {
				return nil, errors.New("it says that the tool failed")
			}
		}
		for _, result := range run.Results {
			if result.stands() {
				claims = append(claims, run.claim(result))
			}
		}
	}
	return claims, nil
}

func (r sarifResult) stands() bool {
	isSuppressed := slices.ContainsFunc(r.Suppressions, func(s struct{ Status string }) bool { return s.Status == "" || s.Status == "accepted" })
	return !isSuppressed && !slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

func (run sarifRun) claim(result sarifResult) claim {
	rules := run.Tool.Driver.Rules
	rule := sarifRule{ID: result.RuleID}
	if i := slices.IndexFunc(rules, func(r sarifRule) bool { return r.ID == result.RuleID }); i >= 0 {
		rule = rules[i]
	} else if i := result.RuleIndex; result.RuleID == "" && i != nil && 0 <= *i && *i < len(rules) {
		rule = rules[*i]
	}
	c := claim{Rule: rule.ID, Severity: finding.Warning, Message: cmp.Or(result.Message.Text, rule.MessageStrings[result.Message.ID].Text, rule.ID, "no message")}
	for i, argument := range result.Message.Arguments {
		c.Message = strings.ReplaceAll(c.Message, "{"+strconv.Itoa(i)+"}", argument)
	}
	if cmp.Or(result.Level, rule.DefaultConfiguration.Level) == "error" {
		c.Severity = finding.Error
	}
	if rule.HelpURI != "" {
		c.Remedy = "See " + rule.HelpURI
	}
	if len(result.Locations) == 0 {
		return c
	}
	at := result.Locations[0].PhysicalLocation
	c.File, c.Line = at.ArtifactLocation.URI, at.Region.StartLine
	if i := at.ArtifactLocation.Index; c.File == "" && i != nil && 0 <= *i && *i < len(run.Artifacts) {
		c.File = run.Artifacts[*i].Location.URI
	}
	if unescaped, err := url.PathUnescape(c.File); err == nil {
		c.File = unescaped
	}
	return c
}
