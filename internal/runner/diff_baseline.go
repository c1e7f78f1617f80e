package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
}

// existingHolds are the Applications, clusters and files that the baseline's errors hold.
type existingHolds struct {
	changed, unchanged []application.ID
	changedFiles       []string
}

// compareWithBaseline marks the session's findings as new or existing. base is the value of --base.
func (s *session) compareWithBaseline(ctx context.Context, base string) (holds existingHolds, _ error) {
	// --base is in the result cache by now, so it costs little to see what a change with no findings has fixed.
	if !s.collector.NeedsBaseline() && (base == "" || !s.preview.Differs()) {
		return holds, nil
	}
	name, before, err := s.checkBaseline(ctx, base)
	if ctx.Err() != nil {
		return holds, context.Cause(ctx)
	} else if err != nil {
		s.warnAboutBaseline("every finding counts as new, because there is no baseline to compare with: %v", err)
		return holds, nil
	}
	// A finding that the baseline did reach is an existing one, whatever else failed.
	if failure := firstFailure(before.collector.Report()); failure != nil && before.collector != s.collector {
		s.warnAboutBaseline("existing findings may count as new, because at %s, %v", name, failure)
	}
	s.collector.CompareWith(before.collector, name)
	only, withNew := s.collector.HeldByExistingErrors()
	for _, id := range only {
		if s.preview.Alters(id, before.preview) {
			holds.changed = append(holds.changed, id)
		} else {
			holds.unchanged = append(holds.unchanged, id)
		}
	}
	for _, id := range slices.Concat(holds.changed, withNew) {
		if err := s.preview.SplitChanges(id, before.preview); err != nil {
			return holds, err
		}
	}
	for _, f := range s.collector.Report().Findings {
		// A file that can't be read hides which Applications it declares.
		if f.State == report.Existing && f.Severity == finding.Error && len(f.Applications) == 0 && fileID(s.tree, f.File) != fileID(before.tree, f.File) {
			holds.changedFiles = append(holds.changedFiles, f.File)
		}
	}
	holds.changedFiles = slices.Compact(holds.changedFiles)
	return holds, nil
}

func (s *session) warnAboutBaseline(format string, args ...any) {
	if s.collector.NeedsBaseline() {
		warning := finding.Warningf("diff-baseline", format, args...).Fix("To name the commit that the change starts from, use --base REV.")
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

// checkBaseline does at the baseline what the session did, with the baseline's own configuration and trust. It returns the baseline's description.
func (s *session) checkBaseline(ctx context.Context, base string) (name string, checked checkedCommit, err error) {
	o, m := s.quiet(), mode{checking: true, noCIOutput: true}
	o.Revision, o.Console.Stdout, o.Console.Stderr = base, io.Discard, io.Discard
	if name = base; base == "" {
		if name, o.Revision, m.readFlagFiles, err = s.findMergeBase(ctx); err != nil {
			return "", checked, err
		}
		if o.Revision == s.tree.Commit && !s.tree.Dirty && len(s.Files) == 0 {
			return name, checkedCommit{s.tree, s.collector, s.preview}, nil
		}
	}
	err = withSession(ctx, o, m, func(b *session) (err error) {
		if b.preview = s.preview.ForBaseline(s.collector.Report().Held()); base == "" {
			// The change may have named another branch.
			if b.branchBackend, err = b.preview.ReadBranch(ctx, b.deps.Publish, firstPublicationTask(b.graph)); err != nil {
				return err
			}
		}
		result, err := b.executeDiff(ctx)
		if err != nil {
			return err
		}
		if failure := firstFailure(result); failure != nil && len(result.Applications) == 0 {
			return failure
		}
		checked = checkedCommit{b.tree, b.collector, b.preview}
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
