package git

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

// Author creates commits with the identity and signing settings from git's config.
type Author struct {
	repo *Repo
	env  []string
	// Signs is true if commit.gpgSign is on.
	Signs bool
}

// Author reads the identity from git's config. If there is none, as on most CI runners, it uses "Sluice".
func (r *Repo) Author(ctx context.Context) *Author {
	a := &Author{repo: r}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := r.Run(ctx, "var", role+"_IDENT"); err != nil {
			a.env = append(a.env, role+"_NAME=Sluice", role+"_EMAIL=sluice@localhost")
		}
	}
	signs, _ := r.Run(ctx, "config", "--type=bool", "commit.gpgSign")
	a.Signs = signs == "true"
	return a
}

// Commit creates a commit without moving any ref. Empty strings in parents are skipped.
func (a *Author) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	if a.Signs {
		args = append(args, "--gpg-sign")
	}
	for _, parent := range nonEmpty(parents) {
		args = append(args, "-p", parent)
	}
	return a.repo.Exec(ctx, Command{Args: args, Env: a.env, Stdin: strings.NewReader(message)})
}

func nonEmpty(commits []string) []string {
	return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return commit == "" })
}

// CopyIdentityFrom copies the identity and signing settings of other into this scratch repository.
func (r *Repo) CopyIdentityFrom(ctx context.Context, other *Repo) error {
	// The error is ignored, because git config fails when nothing matches.
	listing, _ := other.Run(ctx, "config", "-z", "--get-regexp", `^(user|author|committer|gpg)\.|^commit\.gpgsign$`)
	for record := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		key, value, hasValue := strings.Cut(record, "\n")
		if key == "" {
			continue
		}
		if !hasValue {
			value = "true"
		}
		if _, err := r.Run(ctx, "config", "--replace-all", "--", key, value); err != nil {
			return err
		}
	}
	return nil
}

// CommitInfo describes a commit.
type CommitInfo struct {
	ID, Tree string
	Parents  []string
	// Author is "name <address>", and Date is in RFC 3339 form.
	Author, Date string
	Message      string
}

// Describe reads a commit.
func (r *Repo) Describe(ctx context.Context, commit string) (CommitInfo, error) {
	commits, err := r.Log(ctx, "--no-walk", commit)
	if len(commits) == 0 {
		return CommitInfo{}, err
	}
	return commits[0], err
}

// CommitText returns a commit as git stores it, with its signature.
func (r *Repo) CommitText(ctx context.Context, commit string) ([]byte, error) {
	out, err := r.Exec(ctx, Command{Args: []string{"cat-file", "--batch"}, Stdin: strings.NewReader(commit + "\n")})
	_, text, _ := strings.Cut(out, "\n")
	return []byte(text), err
}

// ParseCommit reads the tree, the parents and the message from the text of a commit.
func ParseCommit(text []byte) (c CommitInfo) {
	headers, message, _ := strings.Cut(string(text), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, id, _ := strings.Cut(line, " "); {
		case !IsFullCommit(id):
		case key == "tree" && c.Tree == "":
			c.Tree = id
		case key == "parent":
			c.Parents = append(c.Parents, id)
		}
	}
	c.Message = message
	return c
}

// StoreCommit stores the text of a commit, and returns its id. The repository must have its tree and its parents.
func (r *Repo) StoreCommit(ctx context.Context, text []byte) (string, error) {
	return r.Exec(ctx, Command{Args: []string{"hash-object", "-t", "commit", "-w", "--stdin"}, Stdin: bytes.NewReader(text)})
}

// HasCommitsWithout reports whether tip reaches a commit with no message line that starts with prefix.
// It ignores commits that are reachable from a remote-tracking branch or from one of the known commits.
func (r *Repo) HasCommitsWithout(ctx context.Context, prefix, tip string, known ...string) (bool, error) {
	args := []string{"rev-list", "--max-count=1", "--basic-regexp", "--invert-grep", "--grep=^" + prefix, tip, "--not", "--remotes"}
	found, err := r.Run(ctx, slices.Concat(args, nonEmpty(known), []string{"--"})...)
	return found != "", err
}
