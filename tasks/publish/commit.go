package publish

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// commit turns the plan into commits, and sets refs.
func (t *try) commit(ctx context.Context) error {
	author, before := t.target.Author(ctx), t.plan.State.Branches
	written, edits := byBranch(t.plan.Written), byBranch(t.plan.Edits)
	t.refs, t.plan.State.Branches = git.Refs{}, map[string]branch.BranchState{}
	for _, name := range slices.Sorted(maps.Keys(t.bases)) {
		b, ref := t.bases[name], t.ref(name)
		state := branch.BranchState{Commit: b.ours, Base: before[name].Base}
		if b.start() == "" {
			edits[name] = written[name]
		}
		if len(edits[name]) > 0 {
			if err := t.commitBranch(ctx, author, name, edits[name], &state); err != nil {
				return err
			}
			t.refs[ref], t.committed = state.Commit, append(t.committed, ref)
		} else if b.tip != "" {
			t.refs[ref] = b.tip
		}
		if len(written[name]) > 0 {
			t.plan.State.Branches[name] = state
		}
	}
	return t.commitState(ctx, author)
}

// byBranch puts deletions first, so that a file can take the place of a folder.
func byBranch(files branch.Files) map[string][]git.Edit {
	edits, places := map[string][]git.Edit{}, files.Places()
	for _, deletions := range []bool{true, false} {
		for _, at := range places {
			if (files[at] == "") == deletions {
				edits[at.Branch] = append(edits[at.Branch], git.Edit{Path: at.Path, ID: files[at]})
			}
		}
	}
	return edits
}

func (t *try) commitBranch(ctx context.Context, author *git.Author, name string, edits []git.Edit, state *branch.BranchState) error {
	b, merged := t.bases[name], ""
	if t.stagingSuffix != "" {
		if b.live == "" {
			if err := t.startLive(ctx, author, name); err != nil {
				return err
			}
		}
		if b.tip != "" && b.live != b.tip && b.live != state.Base {
			// Taking the live branch in keeps the next pull request free of conflicts after a squash or rebase.
			theirs, err := t.othersEdits(ctx, name, state.Base)
			if err != nil {
				return err
			}
			edits, merged = append(theirs, edits...), b.live
		}
		state.Base = b.live
	}
	tree, err := t.target.WriteTree(ctx, b.start(), edits)
	if err != nil {
		return err
	}
	message := t.plan.Message(name, t.provenance)
	// What was looked over after a run without --push is the very commit that goes out.
	if local := t.local[t.ref(name)]; local != "" && local != b.tip && merged == "" && !author.Signs {
		made, err := t.target.Describe(ctx, local)
		if err != nil {
			return err
		}
		// In a shallow clone a commit may only seem to have no parent.
		if made.Tree == tree && made.Message == message && strings.Join(made.Parents, " ") == b.start() && (b.start() != "" || !t.target.IsShallow(ctx)) {
			state.Commit = local
			return nil
		}
	}
	state.Commit, err = author.Commit(ctx, tree, message, b.start(), merged)
	return err
}

// startLive makes an empty live branch, since a pull request needs one to merge into.
func (t *try) startLive(ctx context.Context, author *git.Author, name string) error {
	tree, err := t.target.WriteTree(ctx, "", nil)
	if err != nil {
		return err
	}
	t.bases[name].live, err = author.Commit(ctx, tree, "Start the branch\n\n"+t.provenance.Trailers())
	t.refs[heads+name] = t.bases[name].live
	return err
}

// othersEdits returns what people changed on the live branch since the commit given, outside Sluice's files.
func (t *try) othersEdits(ctx context.Context, name, since string) (edits []git.Edit, err error) {
	if since == "" || t.target.Obtain(ctx, since) != nil {
		// With no common point, all of their files count as new.
		if since, err = t.target.WriteTree(ctx, "", nil); err != nil {
			return nil, err
		}
	}
	if edits, err = t.target.Diff(ctx, since, t.bases[name].live); err != nil {
		return nil, err
	}
	var theirs []git.Edit
	for _, edit := range edits {
		at := branch.Place{Branch: name, Path: edit.Path}
		ours := t.plan.Written[at] != "" || t.recordedFiles[at] != ""
		if !ours && edit.ID != "" && edit.Mode == "100644" {
			if ours, err = branch.LooksGenerated(t.store, edit.Path, edit.ID); err != nil {
				return nil, err
			}
		}
		if !ours {
			theirs = append(theirs, edit)
		}
	}
	return theirs, nil
}

func (t *try) commitState(ctx context.Context, author *git.Author) error {
	content, err := t.plan.State.Encode()
	if err != nil {
		return err
	}
	changed := branch.Files{}
	for at := range t.recordedFiles {
		if t.plan.Written[at] == "" {
			changed[branch.Place{Path: branch.WrittenPath(at)}] = ""
		}
	}
	for at, id := range t.plan.Written {
		if t.recordedFiles[at] != id {
			changed[branch.Place{Path: branch.WrittenPath(at)}] = id
		}
	}
	if err := t.remember(ctx, changed); err != nil {
		return err
	}
	if t.refs[t.stateRef()] = t.state; len(changed) == 0 && bytes.Equal(content, t.recorded) {
		return nil
	}
	if changed[branch.Place{Path: branch.StateFile}], err = t.store.Put(ctx, content); err != nil {
		return err
	}
	if err := t.store.Flush(); err != nil {
		return err
	}
	base := t.state
	if t.damaged {
		base = ""
	}
	tree, err := t.target.WriteTree(ctx, base, byBranch(changed)[""])
	if err != nil {
		return err
	}
	message := fmt.Sprintf("Record the run from %.7s\n\n%s", t.provenance.Source, t.provenance.Trailers())
	t.refs[t.stateRef()], err = author.Commit(ctx, tree, message, t.state)
	return err
}
