package publish

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// commit turns the plan into commits, and sets refs.
func (a *attempt) commit(ctx context.Context) error {
	author, before := a.target.Author(ctx), a.plan.State.Branches
	written, edits := byBranch(a.plan.Files.Written), byBranch(a.plan.Files.Edits)
	a.refs, a.plan.State.Branches = git.Refs{}, map[string]branch.BranchState{}
	for _, name := range slices.Sorted(maps.Keys(a.bases)) {
		b, ref := a.bases[name], a.ref(name)
		state := branch.BranchState{Commit: b.ours, Base: before[name].Base}
		if b.start() == "" {
			edits[name] = written[name]
		}
		if len(edits[name]) > 0 {
			if err := a.commitBranch(ctx, author, name, edits[name], &state); err != nil {
				return err
			}
			a.refs[ref], a.committed = state.Commit, append(a.committed, ref)
		} else if b.tip != "" {
			a.refs[ref] = b.tip
		}
		if a.stagingSuffix != "" {
			if b.tip == "" || b.tip == b.liveBranchTip {
				state.Base = cmp.Or(state.Base, b.liveBranchTip)
			}
			state.Edited = a.editsLeft(name)
		}
		if len(written[name]) > 0 {
			a.plan.State.Branches[name] = state
		}
	}
	return a.commitState(ctx, author)
}

// byBranch groups edits by branch. Deletions come first, so that a file can replace a folder.
func byBranch(files branch.Files) map[string][]git.Edit {
	edits, paths := map[string][]git.Edit{}, files.Paths()
	for _, deletions := range []bool{true, false} {
		for _, at := range paths {
			if (files[at] == "") == deletions {
				edits[at.Branch] = append(edits[at.Branch], git.Edit{Path: at.Path, ID: files[at]})
			}
		}
	}
	return edits
}

func pathsOf(edits []git.Edit) (paths []string) {
	for _, edit := range edits {
		paths = append(paths, edit.Path)
	}
	return paths
}

func (a *attempt) commitBranch(ctx context.Context, author *git.Author, name string, edits []git.Edit, state *branch.BranchState) error {
	b, merged := a.bases[name], ""
	b.edited = pathsOf(edits)
	if a.stagingSuffix != "" {
		if b.liveBranchTip == "" {
			if err := a.createLiveBranch(ctx, author, name); err != nil {
				return err
			}
		}
		if b.tip != "" && b.liveBranchTip != b.tip && b.liveBranchTip != state.Base {
			// Merging the live branch in keeps the next pull request free of conflicts after a squash or rebase.
			theirs, err := a.foreignEdits(ctx, name, state.Base)
			if err != nil {
				return err
			}
			edits, merged, b.merged = append(theirs, edits...), b.liveBranchTip, pathsOf(theirs)
		}
		state.Base = b.liveBranchTip
	}
	tree, err := a.target.WriteTree(ctx, b.start(), edits)
	if err != nil {
		return err
	}
	// Later runs read the trailers, so those stay as they are.
	trailers := a.provenance.Trailers()
	message := a.deps.Secrets.Configured().HideName(strings.TrimSuffix(a.plan.Message(name, a.provenance), trailers)) + trailers
	// Reuse the commit of an earlier run without --push, so that the commit which was reviewed is the one pushed.
	if local := a.local[a.ref(name)]; local != "" && local != b.tip && merged == "" && !author.Signs {
		made, err := a.target.Describe(ctx, local)
		if err != nil {
			return err
		}
		// In a shallow clone, a commit that seems to have no parent may have one.
		if made.Tree == tree && made.Message == message && strings.Join(made.Parents, " ") == b.start() && (b.start() != "" || !a.target.IsShallow(ctx)) {
			state.Commit = local
			return nil
		}
	}
	state.Commit, err = author.Commit(ctx, tree, message, b.start(), merged)
	return err
}

// createLiveBranch makes an empty live branch, since a pull request needs one to merge into.
func (a *attempt) createLiveBranch(ctx context.Context, author *git.Author, name string) error {
	tree, err := a.target.WriteTree(ctx, "", nil)
	if err != nil {
		return err
	}
	a.bases[name].liveBranchTip, err = author.Commit(ctx, tree, "Start the branch\n\n"+a.provenance.Trailers())
	a.refs[heads+name] = a.bases[name].liveBranchTip
	return err
}

// foreignEdits returns what people changed on the live branch after the commit since. It leaves out what they merged from the staging branch.
func (a *attempt) foreignEdits(ctx context.Context, name, since string) (edits []git.Edit, err error) {
	if since == "" || a.target.FetchMissing(ctx, since) != nil {
		// Without that commit, all their files count as new.
		if since, err = a.target.WriteTree(ctx, "", nil); err != nil {
			return nil, err
		}
	}
	if edits, err = a.target.Diff(ctx, since, a.bases[name].liveBranchTip); err != nil {
		return nil, err
	}
	var theirs []git.Edit
	for _, edit := range edits {
		at := branch.FilePath{Branch: name, Path: edit.Path}
		ours := a.plan.Files.Written[at] != "" || a.recordedFiles[at] != ""
		if !ours && edit.ID != "" && edit.Mode == "100644" {
			if ours, err = branch.LooksGenerated(a.store, edit.Path, edit.ID); err != nil {
				return nil, err
			}
		}
		if !ours {
			theirs = append(theirs, edit)
		}
	}
	for _, edit := range byBranch(a.bases[name].liveEdits)[name] {
		if edit.ID != branch.NotAFile {
			theirs = append(theirs, edit)
		}
	}
	return theirs, nil
}

func (a *attempt) commitState(ctx context.Context, author *git.Author) error {
	content, err := a.plan.State.Encode()
	if err != nil {
		return err
	}
	changed := branch.Files{}
	for at := range a.recordedFiles {
		if a.plan.Files.Written[at] == "" {
			changed[branch.FilePath{Path: branch.WrittenPath(at)}] = ""
		}
	}
	for at, id := range a.plan.Files.Written {
		if a.recordedFiles[at] != id {
			changed[branch.FilePath{Path: branch.WrittenPath(at)}] = id
		}
	}
	if err := a.addCacheFiles(ctx, changed); err != nil {
		return err
	}
	if a.pushes {
		moves, err := a.moves(ctx)
		if err != nil {
			return err
		}
		a.pending = branch.NewPending(a.state, a.targetBranch(), moves)
	}
	if a.refs[a.stateRef()] = a.state; len(changed)+len(a.pending.Moves) == 0 && bytes.Equal(content, a.recorded) {
		return nil
	}
	files := map[string][]byte{branch.StateFile: content, branch.PendingFile: a.pending.Encode()}
	base := a.state
	if a.damaged {
		base = ""
	}
	tree, err := a.writeTree(ctx, base, byBranch(changed)[""], files)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("Record the run from %.7s\n\n%s", a.provenance.SourceCommit, a.provenance.Trailers())
	a.refs[a.stateRef()], err = author.Commit(ctx, tree, message, a.state)
	return err
}

// moves lists the branches that origin has at another commit than refs.
func (a *attempt) moves(ctx context.Context) (moves []branch.Move, err error) {
	for ref, id := range a.refs {
		if id == a.remote[ref] {
			continue
		}
		m := branch.Move{Branch: ref[len(heads):], From: a.remote[ref], To: id}
		name := strings.TrimSuffix(m.Branch, a.stagingSuffix)
		if slices.Contains(a.committed, ref) {
			m.Files, m.Merged = a.bases[name].edited, a.bases[name].merged
		}
		// A staging branch that only catches up with the live branch has no new commit.
		if id != a.remote[heads+name] {
			if m.Commit, err = a.target.CommitText(ctx, id); err != nil {
				return nil, err
			}
		}
		moves = append(moves, m)
	}
	return moves, nil
}

// writeTree returns the tree of the commit base with edits and files. A file that is nil is deleted.
func (a *attempt) writeTree(ctx context.Context, base string, edits []git.Edit, files map[string][]byte) (_ string, err error) {
	for name, content := range files {
		edit := git.Edit{Path: name}
		if content != nil {
			if edit.ID, err = a.store.Put(ctx, content); err != nil {
				return "", err
			}
		}
		edits = append(edits, edit)
	}
	if err := a.store.Flush(); err != nil {
		return "", err
	}
	return a.target.WriteTree(ctx, base, edits)
}

// commitFiles makes a commit on top of parent, which has the tree of the commit base with files.
func (a *attempt) commitFiles(ctx context.Context, parent, base, subject string, files map[string][]byte) (string, error) {
	tree, err := a.writeTree(ctx, base, nil, files)
	if err != nil {
		return "", err
	}
	return a.target.Author(ctx).Commit(ctx, tree, subject+"\n\n"+a.provenance.Trailers(), parent)
}
