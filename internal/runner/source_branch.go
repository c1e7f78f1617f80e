package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// sourceBranch finds out what the source branch asks of this machine, for a session on a revision that may not be merged.
// That revision's configuration has no say in which branch it is. Nothing is read until something is asked for.
type sourceBranch struct {
	session *session
	// lookups find the branch's commits: first with what the clone has, and then, if that was not enough, by asking origin.
	lookups []func() ([]*merged, error)
	commits memo.Map[string, *merged]
	// ownFiles are the -f files that git doesn't track. Any others are read from the source branch, at their paths in trackedFiles.
	configFiles func() (ownFiles []hcl.File, trackedFiles []string)
}

// merged is a commit of the source branch.
type merged struct {
	branch string
	tree   *source.Tree
	// namedBranch is the source_branch of its configuration.
	namedBranch string
	// declared is what its configuration asks for. used is what rendering it asks for, which is slower to find out.
	declared map[trust.Access]bool
	used     func() map[trust.Access]bool
}

// baseline makes a session read a commit of the source branch, in order to see what that asks for.
type baseline struct {
	branch string
	tree   *source.Tree
	files  []hcl.File
	// unmerged is the revision that the question is about, whose files may be on the disk.
	unmerged *source.Tree
	// canRun is false if the configuration has mistakes.
	canRun bool

	mu    sync.Mutex
	asked map[trust.Access]bool
}

// recordAccess is a baseline's trust.Check. It allows all but the unmerged revision's files, which would otherwise vouch for themselves.
func (s *session) recordAccess(asked trust.Access) error {
	b, a := s.baseline, s.comparable(asked)
	b.mu.Lock()
	b.asked[a] = true
	b.mu.Unlock()
	if !isPath(a) {
		return nil
	}
	if name := s.pathInTree(a.Name); name == "." || name != "" && redirections(b.unmerged, name, true) != redirections(b.tree, name, true) {
		return errors.New("it has files that are not merged")
	}
	return nil
}

func newSourceBranch(ctx context.Context, s *session) *sourceBranch {
	b := &sourceBranch{session: s}
	b.configFiles = sync.OnceValues(func() ([]hcl.File, []string) { return b.splitConfigFiles(ctx) })
	b.lookups = []func() ([]*merged, error){
		sync.OnceValues(func() ([]*merged, error) { return b.inClone(ctx) }),
		sync.OnceValues(func() ([]*merged, error) { return b.onOrigin(ctx) }),
	}
	return b
}

// has returns nil if the source branch asks for a too. Otherwise the error is a clause that says why it doesn't count.
func (b *sourceBranch) has(a trust.Access) (why error) {
	for _, lookup := range b.lookups {
		commits, err := lookup()
		if slices.ContainsFunc(commits, func(m *merged) bool { return b.isRevision(m) || m.declares(a) }) ||
			b.mayBeUsed(a) && slices.ContainsFunc(commits, func(m *merged) bool { return m.used()[a] }) {
			return nil
		}
		if err != nil {
			why = cmp.Or(why, err)
		} else if len(commits) > 0 {
			why = fmt.Errorf("the source branch %s doesn't have it", commits[0].branch)
		}
	}
	return why
}

// isRevision reports whether the session reads m itself, with nothing added.
func (b *sourceBranch) isRevision(m *merged) bool {
	s := b.session
	_, tracked := b.configFiles()
	// -f reads the disk, whatever the revision is. A run record brings variables, and may bring a configuration.
	return m.tree.Commit == s.tree.Commit && !s.tree.Dirty && s.replay == nil && (len(tracked) == 0 || s.Revision == "")
}

func (m *merged) declares(a trust.Access) bool {
	return m.declared[a] || a.Kind == trust.Script && hasFile(m.tree, a)
}

func hasFile(tree *source.Tree, script trust.Access) bool {
	entry, err := tree.Reader().Stat(script.Name)
	return err == nil && entry.ID == script.Content
}

// mayBeUsed reports whether only a render may show that the source branch asks for a. A template can build a URL, and a script
// can come from a pinned revision or another repository.
func (b *sourceBranch) mayBeUsed(a trust.Access) bool {
	return a.Kind == trust.Repository || a.Kind == trust.File || a.Kind == trust.Script && !hasFile(b.session.tree, a)
}

// inClone uses no local branch if there is an origin, since a pull request's branch may be checked out under any name.
func (b *sourceBranch) inClone(ctx context.Context) ([]*merged, error) {
	checkout := b.session.checkout
	if checkout.OriginURL(ctx) == "" {
		return b.among(ctx, checkout.LocalBranches(ctx))
	}
	if commits, err := b.among(ctx, checkout.TrackedBranches(ctx)); err == nil {
		return commits, nil
	}
	return nil, nil
}

func (b *sourceBranch) onOrigin(ctx context.Context) ([]*merged, error) {
	checkout := b.session.checkout
	if checkout.OriginURL(ctx) == "" {
		return nil, nil
	}
	branches, unreachable := checkout.OriginBranches(ctx)
	switch {
	case unreachable == nil && len(branches.Tips) == 0:
		// Nothing has been pushed yet.
		return b.among(ctx, checkout.LocalBranches(ctx))
	case unreachable == nil:
		return b.among(ctx, branches.GuessDefault("main", "master"))
	}
	// Anyone who may push can add the one of these names that is not taken.
	if branches = checkout.TrackedBranches(ctx); branches.Tips["main"] == "" || branches.Tips["master"] == "" {
		branches = branches.GuessDefault("main", "master")
	}
	commits, err := b.among(ctx, branches)
	if err != nil {
		err = fmt.Errorf("the clone lacks the source branch, and origin can't be asked for it (%w)", unreachable)
	}
	return commits, err
}

// among returns the tip of the source branch, and the commit that the session reads or has changed if that is an earlier one of it.
// With an error it returns an empty commit, which has only what the user's own -f files declare.
func (b *sourceBranch) among(ctx context.Context, branches git.Branches) ([]*merged, error) {
	s := b.session
	tip, err := b.tipOf(ctx, branches, cmp.Or(s.givenVar("source_branch"), branches.Default))
	if err == nil && tip.namedBranch != tip.branch && tip.namedBranch != "" {
		tip, err = b.tipOf(ctx, branches, tip.namedBranch)
	}
	if err != nil {
		if own, _ := b.configFiles(); len(own) == 0 {
			return nil, err
		}
		return []*merged{b.load(ctx, "", source.NewTree(nil, nil))}, err
	}
	// Whoever made a run record could pair new data with a tool that has since been removed.
	isChangedRecord := s.replay != nil && s.tree.Dirty
	if commit := s.tree.Commit; commit != "" && !isChangedRecord && s.checkout.IsFirstParentAncestor(ctx, commit, tip.tree.Commit) {
		if earlier, err := b.commit(ctx, tip.branch, commit); err == nil {
			return []*merged{tip, earlier}, nil
		}
	}
	return []*merged{tip}, nil
}

func (b *sourceBranch) tipOf(ctx context.Context, branches git.Branches, name string) (*merged, error) {
	switch {
	case name == "":
		return nil, errors.New("the source branch is not known (name it with --var source_branch=NAME)")
	case branches.Tips[name] == "":
		return nil, fmt.Errorf("the source branch %s doesn't exist", name)
	}
	return b.commit(ctx, name, branches.Tips[name])
}

func (b *sourceBranch) commit(ctx context.Context, branch, id string) (*merged, error) {
	return b.commits.Get(branch+" "+id, func() (_ *merged, err error) {
		checkout, tree := b.session.checkout, b.session.tree
		if tree.Commit != id || tree.Dirty || b.session.replay != nil {
			if _, found := checkout.Commit(ctx, id); !found {
				err = checkout.Fetch(ctx, id)
			}
			if err == nil {
				tree, err = checkout.Tree(ctx, id)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("the source branch %s can't be fetched (%w)", branch, err)
		}
		return b.load(ctx, branch, tree), nil
	})
}

// load ignores mistakes in the source branch, since the revision may be what corrects them.
func (b *sourceBranch) load(ctx context.Context, branch string, tree *source.Tree) *merged {
	o := b.session.quiet()
	o.Revision, o.Filter, o.NoCache, o.Console.Stdout, o.Console.Stderr = "", application.Filter{}, false, io.Discard, io.Discard
	files := b.configAt(tree)
	open := func(o Options, use func(*session) error) map[trust.Access]bool {
		recorder := &baseline{branch: branch, tree: tree, files: files, unmerged: b.session.tree, asked: map[trust.Access]bool{}}
		_ = withSession(ctx, o, mode{baseline: recorder, noTools: b.session.noTools, defaultPipelines: b.session.defaultPipelines}, use)
		recorder.mu.Lock()
		defer recorder.mu.Unlock()
		return maps.Clone(recorder.asked)
	}
	m := &merged{branch: branch, tree: tree}
	m.used = sync.OnceValue(func() map[trust.Access]bool {
		return open(o, func(s *session) (err error) {
			if s.baseline.canRun {
				_, err = s.execute(ctx, s.renderOnly())
			}
			return err
		})
	})
	withoutWorkers := o
	withoutWorkers.Runtime = ""
	m.declared = open(withoutWorkers, func(s *session) error {
		m.namedBranch = s.config.Var("source_branch")
		for _, a := range s.declaredAccesses() {
			_ = s.recordAccess(a) // Nothing is read here.
		}
		return nil
	})
	return m
}

// configAt returns the configuration that the command would read if tree were checked out.
func (b *sourceBranch) configAt(tree *source.Tree) []hcl.File {
	if len(b.session.Files) == 0 {
		files, _ := configInTree(tree.Reader())
		return files
	}
	own, tracked := b.configFiles()
	files := slices.Clone(own)
	for _, name := range tracked {
		if content, err := tree.Reader().ReadFile(name); err == nil {
			files = append(files, hcl.File{Name: name, Text: content.Data})
		}
	}
	return files
}

func (b *sourceBranch) splitConfigFiles(ctx context.Context) (own []hcl.File, tracked []string) {
	s := b.session
	if len(s.Files) == 0 {
		return nil, nil
	}
	index, err := s.checkout.Tracked(ctx)
	// A folder on the way may be a symbolic link or a submodule.
	isTracked := func(name string) bool {
		for ; name != "." && name != ""; name = filepath.ToSlash(filepath.Dir(name)) {
			if index[name] || err != nil {
				return true
			}
		}
		return false
	}
	for _, file := range s.configFiles {
		written := resolve(s.workDir, file.Name)
		target, _ := filepath.EvalSymlinks(written)
		names := []string{s.pathInTree(written), s.pathInTree(target)}
		if i := slices.IndexFunc(names, isTracked); i >= 0 {
			tracked = append(tracked, names[i])
		} else {
			own = append(own, file)
		}
	}
	return own, tracked
}
