package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runner/console"
)

const ruleUncommitted = "source-uncommitted"

// inWorkingTree returns the path that git has for a file on disk, or "" if the file is outside the working tree.
func (l location) inWorkingTree(file string) string {
	if !l.hasWorkingTree() {
		return ""
	}
	file, _ = filepath.Abs(file) // It has worked for workDir.
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	name, _ := l.fromRoot(file)
	return name
}

// ignoredBy returns the position of the pattern that makes git ignore a file on disk, or "".
func (l location) ignoredBy(ctx context.Context, file string) string {
	if name := l.inWorkingTree(file); name != "" {
		return l.checkout.IgnoredBy(ctx, name)
	}
	return ""
}

// trackIfIgnored makes git track a file that a command has written. No commit would have it otherwise, and no check would read it.
func (l location) trackIfIgnored(ctx context.Context, out *console.Console, file string) error {
	pattern, name := l.ignoredBy(ctx, file), l.inWorkingTree(file)
	if pattern == "" {
		return nil
	}
	if err := l.checkout.IntendToAdd(ctx, name); err != nil {
		return fmt.Errorf("%s makes git ignore %s, so it has no effect until you run \"git add --force %s\": %w", pattern, name, console.ShellQuote(name), err)
	}
	out.Print("%s makes git ignore %s, so it was added with \"git add --force --intent-to-add\". Commit it as usual.", pattern, name)
	return nil
}

// warnOfIgnoredConfig reports the configuration files on disk that were not read, because git ignores them.
func (s *session) warnOfIgnoredConfig(ctx context.Context, read []hcl.File) {
	for _, name := range configOnDisk(s.root()) {
		if slices.ContainsFunc(read, func(file hcl.File) bool { return file.Name == name }) {
			continue
		}
		if pattern := s.ignoredBy(ctx, resolve(s.root(), name)); pattern != "" {
			s.addFindings(finding.Warningf(ruleUncommitted, "git ignores the file, so it is not part of the configuration").At(name, 0).
				Fix(`Run "git add --force %s", or change the pattern at %s.`, console.ShellQuote(name), pattern))
		}
	}
}
