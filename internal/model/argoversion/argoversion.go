// Package argoversion parses and compares Argo CD versions. A run reproduces the behaviour of one such version.
package argoversion

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a minor version of Argo CD, such as 3.4.
type Version struct{ Major, Minor int }

var pattern = regexp.MustCompile(`^v?(\d{1,3})\.(\d{1,3})(\.\d+)?$`)

// Parse reads a version with or without its patch number.
func Parse(text string) (Version, error) {
	parts := pattern.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("%q is not a version such as 3.4", text)
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	return Version{major, minor}, nil
}

// AtLeast reports whether v is major.minor or later.
func (v Version) AtLeast(major, minor int) bool {
	return cmp.Or(cmp.Compare(v.Major, major), cmp.Compare(v.Minor, minor)) >= 0
}

// Helm returns the major version of Helm that this version of Argo CD renders with.
func (v Version) Helm() int {
	if v.AtLeast(3, 5) {
		return 4
	}
	return 3
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }
