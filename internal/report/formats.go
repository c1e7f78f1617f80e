package report

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
)

// text returns a finding and its details, for formats that have only a message field.
func (f Finding) text() string { return f.paragraph() + f.blockText() }

// label is the finding's severity and rule, as in "error[schema]". It also says so if the finding is an existing or a fixed one.
func (f Finding) label() string {
	label := fmt.Sprintf("%s[%s]", f.Severity, f.Rule)
	if f.State == Existing || f.State == Fixed {
		return string(f.State) + " " + label
	}
	return label
}

// blockText returns what follows the paragraph of a finding that has a block to paste.
func (f Finding) blockText() string {
	// GitHub cuts an annotation at 4,096 characters, and JUnit repeats the block for each Application.
	const maxBytes = 3000
	switch _, block := f.SplitRemedy(); {
	case block == "":
		return ""
	case len(block) > maxBytes:
		return "\n" + blockIsTooLong
	default:
		return "\n\n" + block
	}
}

// paragraph returns a finding and its details, without any block to paste.
func (f Finding) paragraph() string {
	const maxObjects = 10
	lines := []string{f.Message}
	if len(f.Values) > 0 {
		lines = append(lines, "Got "+words.ShortList(f.Values, maxObjects))
	}
	if f.Revision != "" {
		lines = append(lines, "At "+f.position())
	}
	if len(f.Objects) > 0 {
		lines = append(lines, "For "+words.ShortList(f.Objects, maxObjects))
	}
	if affects := f.affects(); affects != "" {
		lines = append(lines, "In "+affects)
	}
	advice, _ := f.SplitRemedy()
	return strings.TrimSpace(strings.Join(append(lines, advice), "\n"))
}

// lineInCheckout returns 0 for a file of a pinned revision, whose lines may differ from those of the run's own revision.
func (f Finding) lineInCheckout() int {
	if f.Revision != "" {
		return 0
	}
	return f.Line
}

// GitHubAnnotations returns a workflow command for each finding, except the existing ones.
func (r *Report) GitHubAnnotations() []byte {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out []byte
	for _, f := range r.NewFindings() {
		out = fmt.Appendf(out, "::%s ", f.Severity)
		if f.File != "" {
			out = fmt.Appendf(out, "file=%s,", property.Replace(f.File))
		}
		if f.lineInCheckout() > 0 {
			out = fmt.Appendf(out, "line=%d,", f.Line)
		}
		out = fmt.Appendf(out, "title=%s::%s\n", property.Replace(f.Rule), data.Replace(f.text()))
	}
	return out
}

// SARIF encodes the findings as SARIF 2.1.0. It leaves out the waived and the fixed ones, which GitHub would show as open alerts.
func (r *Report) SARIF(version string) ([]byte, error) {
	type object = map[string]any
	results, rules := []object{}, []object{}
	var seen []string
	for _, f := range r.Findings {
		if !slices.Contains(seen, f.Rule) {
			seen, rules = append(seen, f.Rule), append(rules, object{"id": f.Rule})
		}
		// GitHub code scanning rejects a result that has no location.
		address := url.URL{Path: cmp.Or(f.File, "sluice.hcl")}
		location := object{"artifactLocation": object{"uri": address.String()}, "region": object{"startLine": max(1, f.lineInCheckout())}}
		result := object{
			"ruleId": f.Rule, "level": f.Severity,
			// SARIF reads unescaped square brackets as a link. A block has no link, and must stay valid HCL.
			"message":    object{"text": strings.NewReplacer("[", `\[`, "]", `\]`).Replace(f.paragraph()) + f.blockText()},
			"locations":  []object{{"physicalLocation": location}},
			"properties": object{"applications": f.Applications, "clusters": f.Clusters, "objects": f.Objects},
		}
		if f.State != "" {
			result["baselineState"] = map[State]string{New: "new", Existing: "unchanged"}[f.State]
		}
		results = append(results, result)
	}
	encoded, err := json.MarshalIndent(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "Sluice", "version": version, "rules": rules}},
			"invocations": []object{{"executionSuccessful": r.Complete()}},
			"results":     results,
		}},
	}, "", "  ")
	return append(encoded, '\n'), err
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// JUnit encodes a test case for each Application, and one for each finding that affects no Application.
func (r *Report) JUnit() ([]byte, error) {
	suite := junitSuite{Name: "sluice"}
	byName := map[string][]Finding{}
	for _, f := range r.Findings {
		for _, name := range f.Applications {
			byName[name] = append(byName[name], f)
		}
		if len(f.Applications) == 0 {
			suite.add("sluice", strings.TrimSpace(f.Rule+" "+f.position()), []Finding{f})
		}
	}
	for _, a := range r.Applications {
		suite.add(a.Cluster, a.Name, slices.DeleteFunc(slices.Clone(byName[a.Name]), func(f Finding) bool { return !slices.Contains(f.Clusters, a.Cluster) }))
	}
	encoded, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(encoded) + "\n"), err
}

func (s *junitSuite) add(class, name string, findings []Finding) {
	c := junitCase{Class: class, Name: name}
	for _, f := range findings {
		text := fmt.Sprintf("%s %s\n%s\n", f.label(), f.position(), f.text())
		if !f.fails() {
			c.Output += text
			continue
		}
		if c.Failure == nil {
			c.Failure = &junitFailure{Message: f.Message, Type: f.Rule}
			s.Failures++
		}
		c.Failure.Text += text
	}
	s.Tests, s.Cases = s.Tests+1, append(s.Cases, c)
}
