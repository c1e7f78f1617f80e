package git

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Argo CD takes seven hex digits or more for a commit.
var (
	commitID     = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
	fullCommitID = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
)

// MayBeCommit reports whether a revision looks like a commit's id, or the start of one.
func MayBeCommit(revision string) bool { return commitID.MatchString(revision) }

// IsFullCommit reports whether a revision is a whole id.
func IsFullCommit(revision string) bool { return fullCommitID.MatchString(revision) }

// InRange returns the highest tag, in full, if revision is a range of versions that has one.
// As in Argo CD, a single version such as 1.2 is a name and not a range.
func (refs Refs) InRange(revision string) (ref string) {
	if _, err := semver.NewVersion(revision); err == nil {
		return ""
	}
	wanted, err := semver.NewConstraint(revision)
	if err != nil {
		return ""
	}
	var highest *semver.Version
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		tag, isTag := strings.CutPrefix(name, "refs/tags/")
		if version, err := semver.NewVersion(tag); isTag && err == nil && wanted.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			highest, ref = version, name
		}
	}
	return ref
}

// Pick finds the ref that a revision names, or "". It is ambiguous if a branch and a tag of that name differ.
func (refs Refs) Pick(revision string) (ref string, ambiguous bool) {
	if ref := refs.InRange(revision); ref != "" {
		return ref, false
	}
	branch, tag := "refs/heads/"+revision, "refs/tags/"+revision
	if refs[branch] != "" && refs[tag] != "" && refs[branch] != refs[tag] {
		return "", true
	}
	for _, name := range []string{branch, tag, revision} {
		if refs[name] != "" {
			return name, false
		}
	}
	return "", false
}

// RemoteRevisions is RemoteRefs with HEAD among them.
func (r *Repo) RemoteRevisions(ctx context.Context, patterns ...string) (Refs, error) {
	listing, err := r.Run(ctx, append([]string{"ls-remote", Origin, "HEAD", "refs/heads/*", "refs/tags/*"}, patterns...)...)
	return parseRefs(listing), err
}
