package githost

import (
	"fmt"
	"regexp"
	"strings"
)

// MaxBytes is GitHub's limit on the characters of a comment, which is the lowest of all hosts. Counting bytes errs on the safe side.
const MaxBytes = 65536

var (
	// GitLab drops carriage returns before it looks for quick actions.
	slashCommand = regexp.MustCompile(`(?m)^\r*/`)
	commitID     = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
	plainURL     = regexp.MustCompile(`^https?://[\w./:~%-]{1,300}$`)
	footerCommit = regexp.MustCompile(`\n<sub>Checked at ([0-9a-f]{40,64})[^\n]*</sub>\s*$`)
)

// body returns markdown as it is posted, with a last line that says which commit and job it is about.
func (j Job) body(markdown string) string {
	// GitLab and many bots take a line such as "/merge" for a command of the token's user.
	text := slashCommand.ReplaceAllString(strings.TrimSpace(markdown), " /")
	if j.FromFork && j.checked != nil {
		marker, rest, _ := strings.Cut(text, "\n")
		text = marker + "\n> The job of a fork wrote this, and the pull request can change that job.\n\n" + rest
	}
	footer := j.footer()
	if len(text)+len(footer) > MaxBytes {
		const cut = "\n… The rest is too long for a comment."
		text = strings.ToValidUTF8(text[:MaxBytes-len(footer)-len(cut)], "") + cut
	}
	return text + footer
}

func (j Job) footer() string {
	switch {
	case !commitID.MatchString(j.Commit):
		return ""
	case !plainURL.MatchString(j.URL):
		return fmt.Sprintf("\n<sub>Checked at %s.</sub>", j.Commit)
	}
	return fmt.Sprintf("\n<sub>Checked at %s by [this job](%s).</sub>", j.Commit, j.URL)
}

// commitOf returns the commit in the last line of a body, or "".
func commitOf(body string) string {
	if match := footerCommit.FindStringSubmatch(body); match != nil {
		return match[1]
	}
	return ""
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}
