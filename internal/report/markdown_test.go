package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report/diff"
)

func TestMarkdownFitsACommentAndKeepsRemovals(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	text := func() string { return strings.Repeat(strings.Repeat("値`", random.IntN(300))+"\n", random.IntN(40)) }
	for range 12 {
		r, d := &Report{}, &diff.Diff{Base: text(), Held: []diff.Ref{{Name: text()}}, Pinned: []diff.Pin{{Cluster: text()}}}
		d.Changes = []diff.Change{{Action: diff.Remove, Application: "removed-app", Clusters: []string{"a"}}}
		for i := range random.IntN(200) {
			d.Changes = append(d.Changes, diff.Change{Action: diff.Add, Application: fmt.Sprint(i), Manifest: text(), Clusters: []string{text()}})
			r.Findings = append(r.Findings, Finding{Severity: []finding.Severity{finding.Error, finding.Warning}[i/100], Message: text(), File: text()})
		}
		got := string(r.Markdown(d))
		if len(got) > commentLimit || !utf8.ValidString(got) || !strings.Contains(got, "removed-app") {
			t.Fatalf("%d bytes; valid: %v; the removal is shown: %v", len(got), utf8.ValidString(got), strings.Contains(got, "removed-app"))
		}
		if omitted := len(d.Changes) - 1 - strings.Count(got, "**add**"); omitted > 0 && !strings.Contains(got, fmt.Sprintf("Not shown: %d more change", omitted)) {
			t.Fatalf("%d changes are left out, but the Markdown doesn't say so", omitted)
		}
	}
}

func TestMarkdownFormatsRepositoryTextAsCode(t *testing.T) {
	r := &Report{Findings: []Finding{{Rule: "a`b", Severity: finding.Error, File: "x\n# y", Message: "```\n@everyone <img>"}}}
	want := "`` a`b `` at ` x # y `\n\n````text\n```\n@everyone <img>\n````\n"
	if got := string(r.Markdown(nil)); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestMarkdownStaysWithinGitHubsBacktickLimit(t *testing.T) {
	long := strings.Repeat("`", 300) + " @everyone"
	r := &Report{Findings: []Finding{{Severity: finding.Error, File: long, Message: long}}}
	if got := string(r.Markdown(nil)); strings.Contains(got, long[:81]) || strings.Count(got, "@everyone") != 2 {
		t.Errorf("got:\n%s", got)
	}
}

func TestTerminalEscapesControlCharactersAndCICommands(t *testing.T) {
	const text = "a ##[error]b \u202ec \x1b[2J\n::warning::d"
	var out strings.Builder
	terminal := Terminal{Writer: &out}
	terminal.Error(text)
	terminal.Findings(&Report{Findings: []Finding{{Severity: finding.Error, Message: text}}})
	terminal.Diff(&diff.Diff{Changes: []diff.Change{{Action: diff.Add, Application: "a", Manifest: text}}}, true)
	for line := range strings.Lines(out.String()) {
		if strings.Contains(line, "##[") || strings.ContainsAny(line, "\u202e\x1b") || strings.HasPrefix(strings.TrimSpace(line), "::") {
			t.Errorf("got %q", line)
		}
	}
}

func TestWrapListLeavesNoTrailingSpaces(t *testing.T) {
	if got := wrapList(strings.Repeat("cluster, ", 60) + "last"); strings.Contains(got, " \n") || strings.Count(got, "\n") != 5 {
		t.Errorf("got %q", got)
	}
}
