package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/tasks/publish"
)

// This file checks the baseline of `sluice diff`, the commit that the change starts from, to see which findings it has too.

// checkedCommit is what a run of `sluice diff` found at one revision.
type checkedCommit struct {
	tree      *source.Tree
	collector *report.Collector
	preview   *publish.Preview
	// heldWithOthers have no error of their own, and are held because a check holds another Application, such as their parent.
	heldWithOthers []application.ID
}

// existingHolds are the Applications, clusters and files that the baseline's errors hold.
type existingHolds struct {
	changed, unchanged []application.ID
	changedFiles       []string
}

// compareWithBaseline marks the session's findings as new or existing. base is the value of --base.
func (s *session) compareWithBaseline(ctx context.Context, head checkedCommit, base string) (holds existingHolds, _ error) {
	const nameBaseline = "To name the commit that the change starts from, use --base REV."
	name, before, err := s.checkBaseline(ctx, head, base)
	if ctx.Err() != nil {
		return holds, context.Cause(ctx)
	} else if err != nil {
		s.warnAboutBaseline(nameBaseline, "every finding counts as new, because there is no baseline to compare with: %v", err)
		return holds, nil
	}
	// A finding that the baseline did reach is an existing one, whatever else failed.
	if failure := firstFailure(before.collector.Report()); failure != nil && before.collector != s.collector {
		s.warnAboutBaseline(nameBaseline, "existing findings may count as new, because at %s, %v", name, failure)
	}
	edits := report.Edits{
		MayAffect: func(id application.ID) bool {
			return before.preview != s.preview && s.preview.MayAffect(id, before.preview)
		},
		Moved: movedFiles(before.tree, s.tree),
	}
	for _, rule := range s.collector.CompareWith(before.collector, name, edits) {
		s.warnAboutBaseline("Run the check again, or give it the network access and the credentials that publishing has.",
			"the baseline has the error %s too, but it counts as new, because it may have left this change unchecked", rule)
	}
	return findExistingHolds(head, before)
}

// findExistingHolds says which of the Applications and files that existing errors hold are altered by the change.
func findExistingHolds(head, before checkedCommit) (holds existingHolds, _ error) {
	result := head.collector.Report()
	only, withNew := head.collector.HeldByExistingErrors()
	if result.Failed() {
		// A new error may be what holds them.
		head.heldWithOthers = slices.DeleteFunc(slices.Clone(head.heldWithOthers), func(id application.ID) bool {
			_, wasHeld := slices.BinarySearchFunc(before.heldWithOthers, id, application.ID.Compare)
			return !wasHeld
		})
	}
	only = append(only, head.heldWithOthers...)
	for _, id := range only {
		if head.preview.Alters(id, before.preview) {
			holds.changed = append(holds.changed, id)
		} else {
			holds.unchanged = append(holds.unchanged, id)
		}
	}
	for _, id := range slices.Concat(holds.changed, withNew) {
		if err := head.preview.SplitChanges(id, before.preview); err != nil {
			return holds, err
		}
	}
	for _, f := range result.Findings {
		// A file that can't be read hides which Applications it declares.
		if f.State == report.Existing && f.Severity == finding.Error && len(f.Applications) == 0 && fileID(head.tree, f.File) != fileID(before.tree, f.File) {
			holds.changedFiles = append(holds.changedFiles, f.File)
		}
	}
	holds.changedFiles = slices.Compact(holds.changedFiles)
	return holds, nil
}

func (s *session) warnAboutBaseline(remedy, format string, args ...any) {
	if s.collector.MayHaveExisting() {
		warning := finding.Warningf("diff-baseline", format, args...).Fix("%s", remedy)
		warning.Final = true
		s.addFindings(warning)
	}
}

// firstFailure returns nil if no task failed.
func firstFailure(result *report.Report) error {
	if i := slices.IndexFunc(result.Tasks, func(t report.Task) bool { return t.Status == report.Failed }); i >= 0 {
		return fmt.Errorf("task.%s fails: %s", result.Tasks[i].Name, result.Tasks[i].Summary)
	}
	return nil
}

func fileID(tree *source.Tree, name string) string {
	entry, err := tree.Reader().Stat(name)
	if err != nil || entry.Kind != source.File {
		return ""
	}
	return entry.ID
}

// movedFiles maps the old name of each file that was moved without an edit to its new one. Of files with the same content, it
// pairs those that keep their base name, or else none.
func movedFiles(before, after *source.Tree) map[string]string {
	type content struct{ id, baseName string }
	arrived := map[content][]string{}
	for _, file := range after.Files() {
		if fileID(before, file.Path) == "" {
			for _, key := range []content{{file.ID, ""}, {file.ID, path.Base(file.Path)}} {
				arrived[key] = append(arrived[key], file.Path)
			}
		}
	}
	moved := map[string]string{}
	for _, file := range before.Files() {
		for _, key := range []content{{file.ID, ""}, {file.ID, path.Base(file.Path)}} {
			if len(arrived[key]) == 1 && fileID(after, file.Path) == "" {
				moved[file.Path] = arrived[key][0]
			}
		}
	}
	return moved
}

// checkBaseline does at the baseline what the session did, with the baseline's own configuration and trust. It returns the baseline's description.
func (s *session) checkBaseline(ctx context.Context, head checkedCommit, base string) (name string, checked checkedCommit, err error) {
	o, m := s.quiet(), mode{checking: true, noCIOutput: true}
	o.Revision, o.Console.Stdout, o.Console.Stderr = base, io.Discard, io.Discard
	if name = base; base == "" {
		if name, o.Revision, m.readFlagFiles, err = s.findMergeBase(ctx); err != nil {
			return "", checked, err
		}
		if o.Revision == s.tree.Commit && !s.tree.Dirty && len(s.Files) == 0 {
			return name, head, nil
		}
	}
	err = withSession(ctx, o, m, func(b *session) (err error) {
		if b.preview = s.preview.ForBaseline(s.collector.Report().Held()); base == "" {
			// The change may have named another branch.
			if b.branchBackend, err = b.preview.ReadBranch(ctx, b.deps.Publish, firstPublicationTask(b.graph)); err != nil {
				return err
			}
		}
		var result *report.Report
		if checked, result, err = b.executeDiff(ctx); err != nil {
			return err
		}
		if failure := firstFailure(result); failure != nil && len(result.Applications) == 0 {
			return failure
		}
		return nil
	})
	if IsReported(err) {
		err = errors.New("the configuration has mistakes, or lacks a variable that is set")
	}
	if err != nil {
		return "", checked, fmt.Errorf("at %s, %w", name, err)
	}
	return name, checked, nil
}

// findMergeBase returns the newest commit of the source branch that the revision contains, or the branch's tip if history doesn't show that.
// readFlagFiles gives the -f files as they are there. The revision's configuration has no say in which branch it is.
func (s *session) findMergeBase(ctx context.Context) (name, commit string, readFlagFiles func(*source.Tree) []hcl.File, err error) {
	if s.tree.Commit == "" {
		return "", "", nil, errors.New("the repository has no commit yet")
	}
	branch := newSourceBranch(ctx, s)
	// Origin comes first, because a CI runner's clone may have an old copy of the branch.
	commits, err := branch.onOrigin(ctx)
	if err == nil && commits == nil {
		commits, err = branch.inClone(ctx)
	}
	if err != nil {
		return "", "", nil, err
	}
	tip := commits[0]
	commit = cmp.Or(s.checkout.MergeBase(ctx, s.tree.Commit, tip.tree.Commit), tip.tree.Commit)
	return fmt.Sprintf("%s (%.7s)", tip.branch, commit), commit, branch.configAt, nil
}
