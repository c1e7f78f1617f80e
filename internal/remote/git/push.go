package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// ErrConcurrentPush matches a push that origin rejected because a ref was locked or had moved.
var ErrConcurrentPush = errors.New("another push was in progress")

// ErrRejected matches a push to which origin answered no. After any other error it is unknown whether origin got the push.
var ErrRejected = errors.New("origin rejected the push")

// ErrPrePushHook matches a push that this clone's pre-push hook stopped, before origin got anything.
var ErrPrePushHook = errors.New("this clone's pre-push hook refused the push")

// Push moves one of origin's refs from one commit to another. from is empty for a ref that must not exist yet.
// The caller makes sure that to descends from it. A plain push would also succeed after a reset of the ref, and undo that.
func (r *Repo) Push(ctx context.Context, ref, from, to string) error {
	args := []string{"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--force-with-lease=" + ref + ":" + from, Origin, to + ":" + ref}
	// With a local origin, the server is a child of git. If it were killed, it would leave locks that no client can clear.
	url := r.OriginURL(ctx)
	out, err := r.Exec(ctx, Command{Args: args, Detach: !strings.Contains(url, ":") || strings.HasPrefix(url, "file:")})
	if err == nil || ctx.Err() != nil {
		return err
	}
	reason := ""
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.Split(line, "\t"); len(fields) == 3 && fields[0] == "!" {
			reason = redact.URLs(fields[2])
		}
	}
	// When the hook fails, git reports on no ref. The same is true of a lost connection.
	if reason == "" && strings.Contains(err.Error(), "failed to push some refs") && !strings.Contains(err.Error(), "the remote end hung up") && r.hasHook(ctx, "pre-push") {
		return fmt.Errorf("%w: %w", ErrPrePushHook, err)
	}
	if reason != "" {
		err = fmt.Errorf("%w: %s %s", err, ref, reason)
	}
	// These phrases are only a hint, for when the other push is not visible yet. Git hosts word the error in different ways.
	for _, phrase := range []string{"cannot lock ref", "failed to lock", "failed to update ref", "(stale info)"} {
		if strings.Contains(err.Error(), phrase) {
			return pushError{err, ErrConcurrentPush}
		}
	}
	if strings.HasPrefix(reason, "[remote rejected]") {
		return pushError{err, ErrRejected}
	}
	return err
}

func (r *Repo) hasHook(ctx context.Context, name string) bool {
	path, _ := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks/"+name)
	_, err := os.Stat(path)
	return err == nil
}

// pushError has the text of its error, and matches kind.
type pushError struct {
	error
	kind error
}

func (e pushError) Is(target error) bool { return target == e.kind }

// UpdateRefs updates local refs atomically, if each still has its expected value. An empty id deletes a ref.
func (r *Repo) UpdateRefs(ctx context.Context, refs, expected Refs) error {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		switch id := refs[name]; {
		case id == expected[name]:
		case id == "":
			fmt.Fprintf(&script, "delete %s %s\n", name, expected[name])
		case expected[name] == "":
			fmt.Fprintf(&script, "create %s %s\n", name, id)
		default:
			fmt.Fprintf(&script, "update %s %s %s\n", name, id, expected[name])
		}
	}
	if script.Len() == 0 {
		return nil
	}
	// If Sluice is killed before it sends the final "commit" line, git changes nothing.
	transaction := strings.NewReader("start\n" + script.String() + "commit\n")
	_, err := r.Exec(ctx, Command{Args: []string{"update-ref", "-m", "sluice", "--stdin"}, Stdin: transaction, Detach: true})
	return err
}

// CheckedOut maps each ref that a working tree has checked out to that tree's folder.
func (r *Repo) CheckedOut(ctx context.Context) (map[string]string, error) {
	listing, err := r.Run(ctx, "worktree", "list", "--porcelain")
	folders, folder := map[string]string{}, ""
	for line := range strings.SplitSeq(listing, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "worktree":
			folder = value
		case "branch":
			folders[value] = folder
		}
	}
	return folders, err
}

// ValidBranch reports whether name passes `git check-ref-format --branch` and can't be mistaken for another kind of ref.
func ValidBranch(name string) bool {
	if name == "HEAD" || name == "@" || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, ".") ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") || len(name) > 200 ||
		strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", r) }) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock")
	})
}
