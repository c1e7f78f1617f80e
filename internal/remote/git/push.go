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

// ErrMoved is the error of a push that wasn't sent, because a ref that had to stay where it was had moved.
var ErrMoved = errors.New("a branch that the push depends on has moved")

// ErrPrePushHook matches a push that this clone's pre-push hook stopped, before origin got anything.
var ErrPrePushHook = errors.New("this clone's pre-push hook refused the push")

// Push updates origin's refs atomically. It never forces, so it acts as a compare-and-swap
// if each new commit is based on its ref's previous value.
// It sends nothing unless origin lists the refs in unmoved at those commits when the push begins. It can't change them.
func (r *Repo) Push(ctx context.Context, refs, unmoved Refs) error {
	args := []string{"push", "--atomic", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", Origin}
	for name, id := range unmoved {
		// The lease is the commit that is pushed, so the ref is either up to date or rejected.
		args = append(args, "--force-with-lease="+name+":"+id, id+":"+name)
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		args = append(args, refs[name]+":"+name)
	}
	// With a local origin, the server is a child of git. If it were killed, it would leave locks that no client can clear.
	url := r.OriginURL(ctx)
	out, err := r.Exec(ctx, Command{Args: args, Detach: !strings.Contains(url, ":") || strings.HasPrefix(url, "file:")})
	if err == nil || ctx.Err() != nil {
		return err
	}
	if strings.Contains(out, "(stale info)") {
		return ErrMoved
	}
	var reasons []string
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.Split(line, "\t"); len(fields) == 3 && fields[0] == "!" {
			_, ref, _ := strings.Cut(fields[1], ":")
			reasons = append(reasons, ref+" "+redact.URLs(fields[2]))
		}
	}
	// When the hook fails, git reports on no ref. The same is true of a lost connection.
	if len(reasons) == 0 && strings.Contains(err.Error(), "failed to push some refs") && !strings.Contains(err.Error(), "the remote end hung up") && r.hasHook(ctx, "pre-push") {
		return fmt.Errorf("%w: %w", ErrPrePushHook, err)
	}
	if len(reasons) > 0 {
		err = fmt.Errorf("%w: %s", err, strings.Join(reasons[:min(len(reasons), 3)], "; "))
	}
	// These phrases are only a hint, for when the other push is not visible yet. Git hosts word the error in different ways.
	for _, phrase := range []string{"cannot lock ref", "failed to lock", "failed to update ref", "(fetch first)", "(non-fast-forward)"} {
		if strings.Contains(err.Error(), phrase) {
			return concurrentPushError{err}
		}
	}
	return err
}

func (r *Repo) hasHook(ctx context.Context, name string) bool {
	path, _ := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks/"+name)
	_, err := os.Stat(path)
	return err == nil
}

type concurrentPushError struct{ error }

func (concurrentPushError) Is(target error) bool { return target == ErrConcurrentPush }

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
