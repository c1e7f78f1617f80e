package report

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsimple"

	"github.com/sluice-run/sluice/internal/model/finding"
)

func askingFor(message, name string) Finding {
	return Finding{Rule: "publish-removal", Severity: finding.Error, Message: message, Remedy: "Add this block:\n\nremoval {\n  applications = [\"" + name + "\"]\n}"}
}

var pastable = regexp.MustCompile(`(?ms)^removal \{$.*?^\}$`)

func TestBlockCanBePastedFromEveryFormat(t *testing.T) {
	for _, name := range []string{"db", "a```b <i> 100% ##[error] [x](y) \u202e\x1b 値", strings.Repeat("long-", 200)} {
		r := &Report{Findings: []Finding{askingFor("held", name)}}
		var terminal strings.Builder
		Terminal{Writer: &terminal, Color: true}.Findings(r)
		var sarif struct {
			Runs []struct {
				Results []struct{ Message struct{ Text string } }
			}
		}
		if encoded, err := r.SARIF("v1"); err != nil || json.Unmarshal(encoded, &sarif) != nil {
			t.Fatalf("SARIF is %s, %v", encoded, err)
		}
		var junit struct {
			Suite junitSuite `xml:"testsuite"`
		}
		if encoded, err := r.JUnit(); err != nil || xml.Unmarshal(encoded, &junit) != nil {
			t.Fatalf("JUnit is %s, %v", encoded, err)
		}
		annotation, err := url.PathUnescape(string(r.GitHubAnnotations()))
		if err != nil {
			t.Fatal(err)
		}
		for format, text := range map[string]string{
			"terminal": terminal.String(), "Markdown": string(r.Markdown(nil)), "annotation": annotation,
			"SARIF": sarif.Runs[0].Results[0].Message.Text, "JUnit": junit.Suite.Cases[0].Failure.Text,
		} {
			var config struct {
				Removal struct {
					Applications []string `hcl:"applications"`
				} `hcl:"removal,block"`
			}
			block := pastable.FindString(text)
			if err := hclsimple.Decode("pasted.hcl", []byte(block), nil, &config); err != nil || config.Removal.Applications[0] != name {
				t.Errorf("%s: %v in:\n%s", format, err, text)
			}
			if strings.ContainsAny(block, "`\u202e\x1b") || strings.Contains(block, "##[") || strings.Contains(block, "](") {
				t.Errorf("%s has the unsafe block %q", format, block)
			}
		}
	}
}

func TestSharedBlockIsPrintedOnce(t *testing.T) {
	r := &Report{Findings: []Finding{askingFor("first", "db"), askingFor("second", "web"), askingFor("third", "db")}}
	var terminal strings.Builder
	Terminal{Writer: &terminal}.Findings(r)
	landmarks := regexp.MustCompile(`first|second|third|"db"|"web"|above|below`)
	for text, want := range map[string]string{terminal.String(): `first below third "db" second "web"`, string(r.Markdown(nil)): `first "db" third above second "web"`} {
		if got := strings.Join(landmarks.FindAllString(text, -1), " "); got != want {
			t.Errorf("got %s in:\n%s", got, text)
		}
	}
}

func TestLongBlockIsNeverCutShort(t *testing.T) {
	r := &Report{Findings: []Finding{askingFor("held", strings.Repeat("x", commentLimit))}}
	for _, text := range []string{string(r.Markdown(nil)), string(r.GitHubAnnotations())} {
		if strings.Contains(text, "removal {") || !strings.Contains(text, blockIsTooLong) {
			t.Errorf("got %.300s", text)
		}
	}
}
