package git

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Argo CD treats seven or more hex digits as a commit id.
var (
	commitID     = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
	fullCommitID = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
)

// MayBeCommit reports whether a revision looks like a full or abbreviated commit id.
func MayBeCommit(revision string) bool { return commitID.MatchString(revision) }

// IsFullCommit reports whether a revision is a full commit id.
func IsFullCommit(revision string) bool { return fullCommitID.MatchString(revision) }

// IsRange reports whether a revision is a semver range. As in Argo CD, a single version such as 1.2 is a name and not a range.
func IsRange(revision string) bool {
	_, notVersion := semver.NewVersion(revision)
	_, notRange := semver.NewConstraint(revision)
	return notVersion != nil && notRange == nil
}

// InRange returns the full name of the highest tag that matches revision as a semver range, or "".
func (refs Refs) InRange(revision string) (ref string) {
	if !IsRange(revision) {
		return ""
	}
	wanted, _ := semver.NewConstraint(revision)
	var highest *semver.Version
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		tag, isTag := strings.CutPrefix(name, "refs/tags/")
		if version, err := semver.NewVersion(tag); isTag && err == nil && wanted.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			highest, ref = version, name
		}
	}
	return ref
}

// Pick returns the ref that a revision names, or "". ambiguous is true if a branch and a tag with that name differ.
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
