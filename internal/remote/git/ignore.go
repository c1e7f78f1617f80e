package git

import (
	"context"
	"strings"
)

// IgnoredBy returns the file and line of the pattern that makes git ignore a path, or "" if it doesn't.
// The path is relative to the root, and need not exist. A tracked file is never ignored.
func (r *Repo) IgnoredBy(ctx context.Context, name string) string {
	// The command also fails if nothing matches. With ./, no name is taken for pathspec magic.
	match, _ := r.Exec(ctx, Command{Args: []string{"-C", r.Root, "check-ignore", "--verbose", "--stdin", "-z"}, Stdin: strings.NewReader("./" + name + "\x00")})
	fields := strings.Split(match, "\x00")
	if len(fields) < 4 || strings.HasPrefix(fields[2], "!") {
		return ""
	}
	return fields[0] + ":" + fields[1]
}

// IntendToAdd makes git track a file even if it is ignored, without staging its content.
func (r *Repo) IntendToAdd(ctx context.Context, name string) error {
	_, err := r.Run(ctx, "add", "--force", "--intent-to-add", "--", ":(top,literal)"+name)
	return err
}
