package report

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

const unsafeText = "<a> & 100%\n::stop-commands::x\x1b[2J https://ci:hunter2@example.invalid"

func reportWithUnsafeText() *Report {
	collector := NewCollector()
	for _, name := range []string{"one", "two"} {
		app := &application.Application{Name: "web-" + name, Cluster: &application.Cluster{Name: name}}
		held := collector.Add(app.ID(), finding.Errorf("a-rule", "%s", unsafeText).At("a b,c.yaml", 3).About("Pod/"+name))
		collector.AddResult(task.Result{App: app, Held: held}, task.Manifests)
	}
	return collector.Report()
}

func TestEqualFindingsAreGrouped(t *testing.T) {
	r := reportWithUnsafeText()
	if len(r.Findings) != 1 || len(r.Findings[0].Applications) != 2 || r.Count(task.Held) != 2 || !r.Failed() {
		t.Errorf("got %+v", r)
	}
}

func TestEveryFormatEscapesUnsafeText(t *testing.T) {
	r := reportWithUnsafeText()
	var terminal strings.Builder
	Terminal{Writer: &terminal}.Findings(r)
	if text := terminal.String(); strings.ContainsAny(text, "\x1b") || strings.Contains(text, "hunter2") || !strings.Contains(text, "| ::stop") {
		t.Errorf("the terminal got %q", text)
	}
	const annotation = "::error file=a b%2Cc.yaml,line=3,title=a-rule::<a> & 100%25%0A::stop"
	if text := string(r.GitHubAnnotations()); !strings.HasPrefix(text, annotation) || strings.Count(text, "\n") != 1 {
		t.Errorf("GitHub got %q", text)
	}

	var sarif struct {
		Runs []struct {
			Results []struct {
				Locations []struct {
					PhysicalLocation struct{ ArtifactLocation struct{ URI string } }
				}
			}
		}
	}
	if encoded, err := r.SARIF("v1"); err != nil || json.Unmarshal(encoded, &sarif) != nil ||
		sarif.Runs[0].Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI != "a%20b,c.yaml" {
		t.Errorf("SARIF is %s, %v", encoded, err)
	}
	var junit struct {
		Suite junitSuite `xml:"testsuite"`
	}
	if encoded, err := r.JUnit(); err != nil || xml.Unmarshal(encoded, &junit) != nil ||
		junit.Suite.Failures != 2 || !strings.HasPrefix(junit.Suite.Cases[1].Failure.Message, "<a> & 100%\n") {
		t.Errorf("JUnit is %s, %v", encoded, err)
	}
}
