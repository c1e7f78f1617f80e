package application

import (
	"regexp"
	"slices"
	"strings"
)

// An API is written as in Helm's .Capabilities.APIVersions: "group/version" or "group/version/Kind".

// AllAPIs stands for every API, as a glob and as what a chart depends on.
const AllAPIs = "*"

// apiPattern matches an API whose group has a dot, as that of a CustomResourceDefinition must.
const apiPattern = `[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)+/[a-z][a-z0-9-]*(?:/[A-Z][A-Za-z0-9-]*)?`

var anyAPI, wholeAPI = regexp.MustCompile(apiPattern), regexp.MustCompile("^" + apiPattern + "$")

// FindAPIs returns all that looks like such an API in a text.
func FindAPIs(text string) []string { return anyAPI.FindAllString(text, -1) }

// SplitAPI returns the parts of an API. They are empty unless it matches apiPattern.
func SplitAPI(api string) (group, version, kind string) {
	if wholeAPI.MatchString(api) {
		group, version, _ = strings.Cut(api, "/")
		version, kind, _ = strings.Cut(version, "/")
	}
	return group, version, kind
}

// WithAPIs returns served with more APIs. A kind brings its group and version with it, as it does in Argo CD.
func WithAPIs(served []string, more ...string) []string {
	served = slices.Clip(served)
	for _, api := range more {
		if group, version, kind := SplitAPI(api); kind != "" && !slices.Contains(served, group+"/"+version) {
			served = append(served, group+"/"+version)
		}
		if !slices.Contains(served, api) {
			served = append(served, api)
		}
	}
	return served
}

// MatchAPI reports whether a glob matches an API, its group and version, or its group.
func (g Globs) MatchAPI(api string) bool {
	group, version, _ := SplitAPI(api)
	return g.Match(api) || g.Match(group+"/"+version) || g.Match(group)
}

// APIUse is what a render's charts were told about the APIs that CRDs add to their cluster.
type APIUse struct {
	// Shown are those that they asked about, and that an Application installs.
	Shown []string
	// Asked are the others, if any of those would change the objects. It has AllAPIs if a chart reads the whole list.
	Asked []string
}

// WasDenied reports whether a chart was told that the cluster lacks an API.
func (u APIUse) WasDenied(api string) bool {
	return !slices.Contains(u.Shown, api) && (slices.Contains(u.Asked, api) || slices.Contains(u.Asked, AllAPIs))
}

// IsSameKind reports whether two APIs name the same kind, in any versions.
func IsSameKind(a, b string) bool {
	group, _, kind := SplitAPI(a)
	otherGroup, _, otherKind := SplitAPI(b)
	return kind != "" && group == otherGroup && kind == otherKind
}

// NamesAPI is like MatchAPI, but counts only the entries without wildcards.
func (g Globs) NamesAPI(api string) bool {
	return slices.DeleteFunc(slices.Clone(g), func(glob string) bool { return Literal(glob) != glob }).MatchAPI(api)
}
