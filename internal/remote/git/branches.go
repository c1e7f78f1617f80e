package git

import (
	"context"
	"slices"
	"strings"
	"time"
)

// StateBranches is the folder of the branches on which Sluice keeps its state. None of them is ever a source.
const StateBranches = "sluice-state/"

// IsStateBranch reports whether a branch's name is reserved for the state. On macOS and Windows, refs that differ in case are the same file.
func IsStateBranch(name string) bool {
	return strings.HasPrefix(strings.ToLower(name)+"/", StateBranches)
}

// Branches are the branches of a repository. Default is empty if it isn't known.
type Branches struct {
	Default string
	// Tips has each branch's commit, by its short name.
	Tips map[string]string
}

func branchesUnder(prefix string, refs Refs) Branches {
	b := Branches{Tips: map[string]string{}}
	for ref, id := range refs {
		if name, ok := strings.CutPrefix(ref, prefix); ok && name != "HEAD" && !IsStateBranch(name) {
			b.Tips[name] = id
		}
	}
	return b
}

// GuessDefault returns b with the first of names that it has as the default, unless that is known.
func (b Branches) GuessDefault(names ...string) Branches {
	if i := slices.IndexFunc(names, func(name string) bool { return b.Tips[name] != "" }); i >= 0 && b.Tips[b.Default] == "" {
		b.Default = names[i]
	}
	return b
}

// LocalBranches returns the repository's own branches. The default is main, master, git's init.defaultBranch or the only branch.
func (r *Repo) LocalBranches(ctx context.Context) Branches {
	refs, _ := r.LocalRefs(ctx)
	configured, _ := r.Run(ctx, "config", "init.defaultBranch") // It fails if the setting is missing.
	b := branchesUnder("refs/heads/", refs).GuessDefault("main", "master", configured, "trunk")
	if len(b.Tips) == 1 {
		for b.Default = range b.Tips {
		}
	}
	return b
}

// TrackedBranches returns origin's branches as they were when the clone last fetched them.
func (r *Repo) TrackedBranches(ctx context.Context) Branches {
	const tracking = "refs/remotes/" + Origin + "/"
	refs, _ := r.LocalRefs(ctx)
	b := branchesUnder(tracking, refs)
	head, _ := r.Run(ctx, "symbolic-ref", "--quiet", tracking+"HEAD") // A clone in CI has none.
	if name := strings.TrimPrefix(head, tracking); !IsStateBranch(name) {
		b.Default = name
	}
	return b
}

// OriginBranches asks origin for its branches. It never prompts, and times out quickly in case the user is offline.
func (r *Repo) OriginBranches(ctx context.Context) (Branches, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	listing, err := r.Exec(ctx, Command{Args: []string{"ls-remote", "--symref", Origin, "HEAD", "refs/heads/*"}, Env: []string{"GIT_TERMINAL_PROMPT=0"}})
	b := branchesUnder("refs/heads/", parseRefs(listing))
	for line := range strings.SplitSeq(listing, "\n") {
		if target, isHead := strings.CutSuffix(line, "\tHEAD"); isHead && strings.HasPrefix(target, "ref: ") {
			if name := strings.TrimPrefix(target, "ref: refs/heads/"); !IsStateBranch(name) {
				b.Default = name
			}
		}
	}
	return b, err
}

// IsFirstParentAncestor reports whether commit comes before tip on its own branch. A commit of a branch that was merged into it does not.
func (r *Repo) IsFirstParentAncestor(ctx context.Context, commit, tip string) bool {
	// Each line is a commit and its parents, and the last is the oldest commit that is not behind commit.
	listing, err := r.Run(ctx, "rev-list", "--first-parent", "--parents", tip, "^"+commit, "--")
	oldest := strings.Fields(listing[strings.LastIndex(listing, "\n")+1:])
	return err == nil && len(oldest) > 1 && oldest[1] == commit
}
