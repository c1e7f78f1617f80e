package githost

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestBody(t *testing.T) {
	commit := strings.Repeat("c", 40)
	for name, test := range map[string]struct {
		job            Job
		markdown, want string
	}{
		"no commit":      {Job{}, "m\ntext\n\n", "m\ntext"},
		"job":            {Job{Commit: commit, URL: "https://git.example.invalid/jobs/1"}, "m", "m\n<sub>Checked at " + commit + " by [this job](https://git.example.invalid/jobs/1).</sub>"},
		"markup in URL":  {Job{Commit: commit, URL: "https://x) @all"}, "m", "m\n<sub>Checked at " + commit + ".</sub>"},
		"quick actions":  {Job{}, "m\n/merge\n\r/approve\r\na/b", "m\n /merge\n /approve\r\na/b"},
		"a fork's words": {Job{FromFork: true, checked: &head{}}, "m\n<!--", "m\n> The job of a fork wrote this, and the pull request can change that job.\n\n<!--"},
	} {
		if got := test.job.body(test.markdown); got != test.want || commitOf(got) != test.job.Commit {
			t.Errorf("%s: got %q, about %q", name, got, commitOf(got))
		}
	}
}

func TestALongBodyKeepsItsCommit(t *testing.T) {
	job := Job{Commit: strings.Repeat("c", 40)}
	forged := Job{Commit: strings.Repeat("f", 40)}.footer()
	body := job.body("m" + forged + strings.Repeat("\n/日本", MaxBytes/8))
	if len(body) > MaxBytes || !utf8.ValidString(body) || commitOf(body) != job.Commit || !strings.Contains(body, "too long") {
		t.Errorf("%d bytes that end in %q", len(body), body[len(body)-200:])
	}
}
