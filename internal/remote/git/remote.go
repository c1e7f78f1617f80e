package git

import (
	"context"
	"strings"
	"time"
)

// Origin is the one remote that Sluice talks to.
const Origin = "origin"

// Refs maps each ref's full name to its object id. Tags are peeled.
type Refs map[string]string

// OriginURL returns origin's URL as configured, including any credentials, or "" if there is no origin.
func (r *Repo) OriginURL(ctx context.Context) string {
	// `git remote get-url` would apply insteadOf, which differs between clones.
	urls, _ := r.Run(ctx, "config", "--get-all", "remote."+Origin+".url")
	first, _, _ := strings.Cut(urls, "\n")
	return first
}

// LocalRefs lists this repository's refs.
func (r *Repo) LocalRefs(ctx context.Context) (Refs, error) {
	listing, err := r.Run(ctx, "for-each-ref", "--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)\t%(refname)")
	return parseRefs(listing), err
}

// RemoteRefs lists origin's branches and tags, or all of its refs if all is true.
func (r *Repo) RemoteRefs(ctx context.Context, all bool) (Refs, error) {
	args := []string{"ls-remote", "--heads", "--tags", Origin}
	if all {
		args = []string{"ls-remote", Origin}
	}
	listing, err := r.Run(ctx, args...)
	return parseRefs(listing), err
}

// RemoteRefsLike asks origin for the refs that match any of the patterns.
func (r *Repo) RemoteRefsLike(ctx context.Context, patterns ...string) (Refs, error) {
	listing, err := r.Run(ctx, append([]string{"ls-remote", Origin}, patterns...)...)
	return parseRefs(listing), err
}

func parseRefs(listing string) Refs {
	refs := Refs{}
	for line := range strings.SplitSeq(listing, "\n") {
		// A tag's peeled line follows its own, and replaces it.
		if id, name, ok := strings.Cut(line, "\t"); ok {
			refs[strings.TrimSuffix(name, "^{}")] = id
		}
	}
	return refs
}

// DefaultBranch returns origin's default branch, or else main or master. With neither and no origin, it returns the current branch.
func (r *Repo) DefaultBranch(ctx context.Context) string {
	const tracking = "refs/remotes/" + Origin + "/"
	if ref, err := r.Run(ctx, "symbolic-ref", "--quiet", tracking+"HEAD"); err == nil && !IsStateBranch(strings.TrimPrefix(ref, tracking)) {
		return strings.TrimPrefix(ref, tracking)
	}
	if branch := r.askDefaultBranch(ctx); branch != "" {
		return branch
	}
	refs, _ := r.LocalRefs(ctx)
	for _, prefix := range []string{tracking, "refs/heads/"} {
		for _, branch := range []string{"main", "master"} {
			if refs[prefix+branch] != "" {
				return branch
			}
		}
	}
	if current, err := r.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil && r.OriginURL(ctx) == "" {
		return strings.TrimPrefix(current, "refs/heads/")
	}
	return "main"
}

// askDefaultBranch is for CI clones, which don't record the default branch. It times out quickly in case the user is offline.
func (r *Repo) askDefaultBranch(ctx context.Context) string {
	if r.OriginURL(ctx) == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	branch, _ := r.remoteHead(ctx, "GIT_TERMINAL_PROMPT=0")
	return branch
}

// RemoteDefaultBranch asks origin for its default branch, without guessing. It returns "" if origin has none.
func (r *Repo) RemoteDefaultBranch(ctx context.Context) (string, error) { return r.remoteHead(ctx) }

func (r *Repo) remoteHead(ctx context.Context, env ...string) (string, error) {
	listing, err := r.Exec(ctx, Command{Args: []string{"ls-remote", "--symref", Origin, "HEAD"}, Env: env})
	target, _, _ := strings.Cut(listing, "\t")
	// Some hosts make the first branch that is pushed to an empty repository its default.
	if branch, ok := strings.CutPrefix(target, "ref: refs/heads/"); ok && !IsStateBranch(branch) {
		return branch, err
	}
	return "", err
}

// Fetch fetches commits from origin by id, without moving any ref. A shallow or scratch repository gets no history with them.
func (r *Repo) Fetch(ctx context.Context, commits ...string) error {
	if r.scratch || r.IsShallow(ctx) {
		return r.fetch(ctx, append([]string{"--depth=1", Origin}, commits...)...)
	}
	return r.fetch(ctx, append([]string{Origin}, commits...)...)
}

// FetchHistory fetches every commit on origin's branches and tags into refs/sluice/origin. It leaves out the state branches.
func (r *Repo) FetchHistory(ctx context.Context) error {
	args := []string{Origin, "+refs/heads/*:refs/sluice/origin/heads/*", "^refs/heads/" + StateBranches + "*", "+refs/tags/*:refs/sluice/origin/tags/*", "--prune"}
	if r.IsShallow(ctx) {
		args = append(args, "--unshallow")
	}
	return r.fetch(ctx, args...)
}

func (r *Repo) fetch(ctx context.Context, args ...string) error {
	r.fetchMu.Lock()
	defer r.fetchMu.Unlock()
	quietly := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap="}
	runLock, err := r.Lock(ctx, "fetch", "shallow")
	if err != nil {
		return err
	}
	defer runLock.Unlock()
	_, err = r.Run(ctx, append(quietly, args...)...)
	if err != nil && r.scratch && strings.Contains(err.Error(), "client sha1; server sha256") && r.useSHA256(ctx) == nil {
		_, err = r.Run(ctx, append(quietly, args...)...)
	}
	return err
}

// IsShallow reports whether the repository is a shallow clone.
func (r *Repo) IsShallow(ctx context.Context) bool {
	output, _ := r.Run(ctx, "rev-parse", "--is-shallow-repository")
	return output == "true"
}
