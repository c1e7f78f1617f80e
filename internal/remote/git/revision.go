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

// WithTagPrefix returns the revision that stands for a source's targetRevision and tagPrefix. As in Argo CD, the prefix applies only to a
// version or a range. A range becomes "prefix:range", which no ref can be named.
func WithTagPrefix(prefix, revision string) string {
	if _, notVersion := semver.NewVersion(revision); notVersion == nil {
		return prefix + revision
	}
	if prefix != "" && IsRange(revision) {
		return prefix + ":" + revision
	}
	return revision
}

func cutTagPrefix(revision string) (prefix, rest string) {
	at := strings.LastIndex(revision, ":")
	return revision[:max(at, 0)], revision[at+1:]
}

// IsRange reports whether a revision is a semver range. As in Argo CD, a single version such as 1.2 is a name and not a range.
func IsRange(revision string) bool {
	_, revision = cutTagPrefix(revision)
	_, notVersion := semver.NewVersion(revision)
	_, notRange := semver.NewConstraint(revision)
	return notVersion != nil && notRange == nil
}

// Highest returns the highest of the tags that is in a semver range, or "". Of two equal versions, it returns the first.
func Highest(versionRange string, tags []string) (highestTag string) {
	wanted, err := semver.NewConstraint(versionRange)
	if err != nil {
		return ""
	}
	var highest *semver.Version
	for _, tag := range tags {
		if version, err := semver.NewVersion(tag); err == nil && wanted.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			highest, highestTag = version, tag
		}
	}
	return highestTag
}

// InRange returns the full name of the highest tag that matches revision as a semver range, or "".
func (refs Refs) InRange(revision string) (ref string) {
	if !IsRange(revision) {
		return ""
	}
	prefix, versionRange := cutTagPrefix(revision)
	var tags []string
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if tag, isTag := strings.CutPrefix(name, "refs/tags/"+prefix); isTag {
			tags = append(tags, tag)
		}
	}
	if highest := Highest(versionRange, tags); highest != "" {
		return "refs/tags/" + prefix + highest
	}
	return ""
}

// Pick returns the ref that a revision names, or "". ambiguous is true if a branch and a tag with that name differ.
func (refs Refs) Pick(revision string) (ref string, ambiguous bool) {
	if ref := refs.InRange(revision); ref != "" {
		return ref, false
	}
	// A range that matches no tag may be the name of a branch, such as 1.x.
	if IsRange(revision) {
		_, revision = cutTagPrefix(revision)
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
