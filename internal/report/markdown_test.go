package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report/diff"
)

func TestMarkdownFitsACommentAndKeepsRemovals(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	text := func() string { return strings.Repeat(strings.Repeat("値`", random.IntN(300))+"\n", random.IntN(40)) }
	for range 12 {
		r, d := &Report{}, &diff.Diff{Base: text(), Held: []diff.Ref{{Name: text()}}, Pinned: []diff.Pin{{Cluster: text()}}}
		d.Changes = []diff.Change{{Action: diff.Remove, Applications: []diff.Ref{{Name: "removed-app", Cluster: "a"}}}}
		for i := range random.IntN(200) {
			d.Changes = append(d.Changes, diff.Change{Action: diff.Add, Manifest: text(), Applications: []diff.Ref{{Name: fmt.Sprint(i), Cluster: text()}}})
			r.Findings = append(r.Findings, Finding{Severity: []finding.Severity{finding.Error, finding.Warning}[i/100], Message: text(), File: text()})
		}
		got := string(r.Markdown(d))
		if len(got) > 65536-500 || !utf8.ValidString(got) || !strings.Contains(got, "removed-app") {
			t.Fatalf("%d bytes; valid: %v; the removal is shown: %v", len(got), utf8.ValidString(got), strings.Contains(got, "removed-app"))
		}
		if omitted := len(d.Changes) - 1 - strings.Count(got, "**add**"); omitted > 0 && !strings.Contains(got, fmt.Sprintf("Not shown: %d more change", omitted)) {
			t.Fatalf("%d changes are left out, but the Markdown doesn't say so", omitted)
		}
	}
}

func TestMarkdownFormatsRepositoryTextAsCode(t *testing.T) {
	r := &Report{Findings: []Finding{{Rule: "a`b", Severity: finding.Error, File: "x\n# y", Message: "```\n@everyone <img>"}}}
	want := "`` a`b `` at ` x # y `\n````text\n```\n@everyone <img>\n````\n"
	if got := string(r.Markdown(nil)); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestMarkdownStartsNoLineWithAQuickAction(t *testing.T) {
	const text = "/merge\n```\n/close\r/approve"
	r := &Report{Baseline: text, Findings: []Finding{{Rule: text, Severity: finding.Error, File: text, Message: text, Remedy: text}, {Severity: finding.Warning, State: Existing}}}
	d := &diff.Diff{Base: text, BlockedFiles: []string{text}, HeldBefore: []diff.Ref{{Name: text}}, Changes: []diff.Change{
		{Action: diff.Add, Object: &diff.Object{Name: text}, Manifest: text, Applications: []diff.Ref{{Name: text, Cluster: text}}},
	}}
	if got := string(r.Markdown(d)); strings.Contains(got, "\n/") || strings.Contains(got, "\r") {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheSameChangeTo1500ApplicationsFitsOneScreen(t *testing.T) {
	for name, objectName := range map[string]func(app string, i int) string{
		"objects named for their Applications": func(app string, _ int) string { return app + "-server" },
		"objects with other names":             func(_ string, i int) string { return fmt.Sprint("server", i) },
	} {
		r, comparison := &Report{Planned: true}, diff.NewComparison(nil)
		for i := range 1500 {
			id := application.ID{Cluster: fmt.Sprint("cluster-", i%100), Name: fmt.Sprint("app-", i)}
			side := func(tag string) diff.Side {
				return diff.Side{fmt.Appendf(nil, "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s, namespace: %s}\nimage: %[2]s:%s\n", objectName(id.Name, i), id.Name, tag)}
			}
			if err := comparison.Add(id, id.Name, side("1"), side("2")); err != nil {
				t.Fatal(err)
			}
			r.Changes = append(r.Changes, change.Change{
				Cluster: id.Cluster, Application: id.Name, Group: "apps", Kind: "Deployment", Namespace: id.Name, Name: objectName(id.Name, i), Action: change.Restart,
			})
		}
		d := &diff.Diff{Changes: comparison.Changes()}
		var terminal strings.Builder
		Terminal{Writer: &terminal}.Diff(d, false)
		Terminal{Writer: &terminal}.Summary(r, 0)
		for _, text := range []string{terminal.String(), string(r.Markdown(d))} {
			if strings.Count(text, "\n") > 24 || len(text) > 2000 || strings.Count(text, "<application>:2") != 1 || !strings.Contains(text, "restarts 1500 workloads on 100 clusters") {
				t.Errorf("%s: got:\n%.3000s", name, text)
			}
		}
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
	terminal.Diff(&diff.Diff{Changes: []diff.Change{{Action: diff.Add, Applications: []diff.Ref{{Name: "a"}}, Manifest: text}}}, true)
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
