package cijobs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// DefaultReleaseURL is where the release workflow puts the archives.
const DefaultReleaseURL = "https://github.com/sluice-run/sluice/releases/download"

// Release says what the jobs download. They fail while Version or Digests is empty.
type Release struct {
	// URL has a folder for each Version.
	URL, Version string
	// Digests are the SHA-256 digests of the archives that a job accepts.
	Digests []string
}

var (
	// The URL is put in YAML, an expression and a GitLab variable. It can't hold a login, which would be committed.
	safeURL = regexp.MustCompile(`^(https?://[\w.:\[\]-]+|file:///[\w.~%+@-]+)(/[\w.~%+@:=,-]*)*$`)
	digest  = regexp.MustCompile(`\b[0-9a-f]{64}\b`)
	setting = regexp.MustCompile(`(?m)^ +SLUICE_(VERSION|SHA256|RELEASE_URL): +(?:\$\{\{.*'(.*)' *\}\}|["']?([^"'#\r\n]*))`)
)

// isRelease is false for the version that Go gives to a build of an untagged commit, or of uncommitted changes.
func isRelease(version string) bool {
	return semver.IsValid(version) && semver.Canonical(version) == version && !module.IsPseudoVersion(version)
}

// ParseRelease checks the values of init's flags, any of which may be empty.
func ParseRelease(url, version string, digests []string) (Release, error) {
	r := Release{URL: strings.TrimRight(strings.TrimSpace(url), "/"), Version: strings.TrimSpace(version)}
	if r.URL != "" && !safeURL.MatchString(r.URL) {
		return r, fmt.Errorf("--release-url must be an https, http or file URL with no login, query or unescaped character, like %s", DefaultReleaseURL)
	}
	if r.Version != "" {
		if r.Version = "v" + strings.TrimPrefix(r.Version, "v"); !isRelease(r.Version) {
			return r, fmt.Errorf("--release-version %q is not the version of a release, like v1.2.3", version)
		}
	}
	for _, given := range digests {
		hex := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(given)), "sha256:")
		if len(hex) != 64 || !digest.MatchString(hex) {
			return r, fmt.Errorf("--release-sha256 %q is not 64 hexadecimal digits; copy it from the release's checksums.txt", given)
		}
		r.Digests = append(r.Digests, hex)
	}
	return r, nil
}

// WithDefaults fills in what the flags leave open, from the running build's version and from the jobs that are being replaced.
func (r Release) WithDefaults(build string, oldJobs []byte) Release {
	var old Release
	for _, match := range setting.FindAllStringSubmatch(string(oldJobs), -1) {
		switch name, value := match[1], strings.TrimSpace(match[2]+match[3]); {
		case name == "VERSION" && isRelease(value):
			old.Version = value
		case name == "RELEASE_URL" && safeURL.MatchString(value):
			old.URL = strings.TrimRight(value, "/")
		case name == "SHA256":
			old.Digests = digest.FindAllString(strings.ToLower(value), -1)
		}
	}
	if !isRelease(build) {
		build = ""
	}
	r.URL, r.Version = cmp.Or(r.URL, old.URL, DefaultReleaseURL), cmp.Or(r.Version, build, old.Version)
	// A release that was pinned once stays pinned, whatever the server says now.
	if len(r.Digests) == 0 && r.Version == old.Version {
		r.Digests = old.Digests
	}
	return r
}

// ChecksumsURL returns the address of the file that lists the release's digests.
func (r Release) ChecksumsURL() string { return r.URL + "/" + r.Version + "/checksums.txt" }

// DigestsIn returns the digests that a checksums.txt gives for the archives which install.sh may download.
func (r Release) DigestsIn(checksums []byte) (digests []string, err error) {
	prefix := "sluice_" + strings.TrimPrefix(r.Version, "v") + "_linux_"
	archives := []string{prefix + "amd64.tar.gz", prefix + "arm64.tar.gz"}
	for line := range strings.Lines(strings.TrimPrefix(string(checksums), "\ufeff")) {
		// sha256sum puts * before the name of a file that it read as binary.
		if fields := strings.Fields(line); len(fields) == 2 && slices.Contains(archives, strings.TrimPrefix(fields[1], "*")) {
			digests = append(digests, digest.FindAllString(strings.ToLower(fields[0]), 1)...)
		}
	}
	if len(digests) == 0 {
		return nil, fmt.Errorf("it has no digest for %s", archives[0])
	}
	return digests, nil
}
