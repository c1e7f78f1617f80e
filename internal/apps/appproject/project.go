// Package appproject decides whether an Argo CD AppProject lets an Application sync. It does no I/O.
package appproject

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	kubejson "sigs.k8s.io/json"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Default is the project that Argo CD creates, and that allows everything until someone changes it.
const Default = "default"

// Project is an AppProject.
type Project struct {
	Metadata struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec Spec `json:"spec"`

	file string
	line int
	// doubt says why Argo CD may have other rules than these, or is empty.
	doubt string
	// clusters are those whose Secrets name the project.
	clusters []application.Destination
}

// Spec has the fields of an AppProject that can refuse a sync, or make it wait.
type Spec struct {
	SourceRepos                     []string                  `json:"sourceRepos"`
	SourceNamespaces                []string                  `json:"sourceNamespaces"`
	Destinations                    []application.Destination `json:"destinations"`
	PermitOnlyProjectScopedClusters bool                      `json:"permitOnlyProjectScopedClusters"`

	ClusterResourceWhitelist   []kindPattern `json:"clusterResourceWhitelist"`
	ClusterResourceBlacklist   []kindPattern `json:"clusterResourceBlacklist"`
	NamespaceResourceWhitelist []kindPattern `json:"namespaceResourceWhitelist"`
	NamespaceResourceBlacklist []kindPattern `json:"namespaceResourceBlacklist"`

	SyncWindows []struct{} `json:"syncWindows"`

	SignatureKeys []struct {
		KeyID string `json:"keyID"`
	} `json:"signatureKeys"`
	SourceIntegrity struct {
		Git *struct {
			Policies []gitPolicy `json:"policies"`
		} `json:"git"`
	} `json:"sourceIntegrity"`
}

type kindPattern struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

func parse(d *manifest.Document) (p Project, err error) {
	err = kubejson.UnmarshalCaseSensitivePreserveInts(d.JSON, &p)
	return p, err
}

// inherit adds the lists that a project takes from a global project. Signature keys and source namespaces are not among them.
func (s *Spec) inherit(global Spec) {
	// An empty list of namespaced kinds allows none, and a missing one allows all, so neither may become the other.
	join := func(own, more []kindPattern) []kindPattern { return append(slices.Clip(own), more...) }
	s.ClusterResourceWhitelist = join(s.ClusterResourceWhitelist, global.ClusterResourceWhitelist)
	s.ClusterResourceBlacklist = join(s.ClusterResourceBlacklist, global.ClusterResourceBlacklist)
	s.NamespaceResourceWhitelist = join(s.NamespaceResourceWhitelist, global.NamespaceResourceWhitelist)
	s.NamespaceResourceBlacklist = join(s.NamespaceResourceBlacklist, global.NamespaceResourceBlacklist)
	s.SourceRepos, s.Destinations = slices.Concat(s.SourceRepos, global.SourceRepos), slices.Concat(s.Destinations, global.Destinations)
}

// Answer is the outcome of a rule that may depend on something which Sluice wasn't told.
type Answer int

// The answers.
const (
	No Answer = iota
	Maybe
	Yes
)

// matches is false for an invalid glob, as in Argo CD.
func matches(pattern, text string, separators ...rune) bool {
	if !strings.ContainsAny(pattern, `*?[]{}\`) {
		return pattern == text
	}
	compiled, err := glob.Compile(pattern, separators...)
	return err == nil && compiled.Match(text)
}

func isNegated(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// accepts reports whether text matches a pattern, or doesn't match a negated one. A lone * that isn't negated also matches separators.
func accepts(pattern, text string, separators ...rune) bool {
	if isNegated(pattern) {
		return !matches(pattern[1:], text, separators...)
	}
	return pattern == "*" || matches(pattern, text, separators...)
}

// AllowsSource reports whether sourceRepos allows a URL: some entry accepts it, and no negated entry matches it.
func (s *Spec) AllowsSource(repoURL string) (allowed bool) {
	repoURL = normalizeURL(repoURL)
	for _, entry := range s.SourceRepos {
		pattern := normalizeURL(entry)
		if isNegated(entry) {
			pattern = "!" + normalizeURL(entry[1:])
		}
		if accepts(pattern, repoURL, '/') {
			allowed = true
		} else if isNegated(pattern) {
			return false
		}
	}
	return allowed
}

var scpLike = regexp.MustCompile(`^[^/:]*@[^@]+$`)

// normalizeURL treats a URL or a glob as Argo CD does before it compares the two. That keeps a user name, a port and a final slash,
// and escapes braces, so it is not the same as asking whether two URLs name one repository.
func normalizeURL(text string) string {
	if text = strings.ToLower(strings.TrimSpace(text)); scpLike.MatchString(text) {
		text = "ssh://" + strings.Replace(text, ":", "/", 1)
	}
	parsed, err := url.Parse(strings.TrimSuffix(text, ".git"))
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(parsed.String(), "ssh://")
}

// AllowsDestination reports whether destinations allows a namespace on a cluster. An empty name or server is one that isn't known.
func (s *Spec) AllowsDestination(to application.Destination) Answer {
	switch {
	case s.allowsDestination(to, false):
		return Yes
	case (to.Name == "" || to.Server == "") && s.allowsDestination(to, true):
		return Maybe
	}
	return No
}

// allowsDestination takes each comparison with an unknown name or server to go in the Application's favour, or against it.
func (s *Spec) allowsDestination(to application.Destination, inFavour bool) (allowed bool) {
	compare := func(pattern, value, local string, ifUnknown bool) bool {
		if value != "" {
			return accepts(pattern, value)
		}
		// The name and the server of the cluster that Argo CD runs in are always known, so this is another.
		if bare := strings.TrimPrefix(pattern, "!"); bare == "" || bare == local || bare == "*" {
			return (bare == "*") != isNegated(pattern)
		}
		return ifUnknown
	}
	for _, entry := range s.Destinations {
		name, server := compare(entry.Name, to.Name, application.LocalName, inFavour), compare(entry.Server, to.Server, application.LocalServer, inFavour)
		namespace := accepts(entry.Namespace, to.Namespace)
		switch {
		case namespace && (name || server):
			allowed = true
		case !name && isNegated(entry.Name), namespace && !server && isNegated(entry.Server):
			return false
		case !namespace && isNegated(entry.Namespace) && compare(entry.Server, to.Server, application.LocalServer, !inFavour):
			return false
		}
	}
	return allowed
}

// AllowsKind reports whether the lists of resources allow an object. Only those of cluster-scoped kinds can name objects.
func (s *Spec) AllowsKind(group, kind, name string, isNamespaced bool) bool {
	isIn := func(list []kindPattern) bool {
		match := func(pattern, text string) bool {
			matched, _ := path.Match(pattern, text)
			return matched
		}
		return slices.ContainsFunc(list, func(p kindPattern) bool {
			return match(p.Group, group) && match(p.Kind, kind) && (isNamespaced || p.Name == "" || match(p.Name, name))
		})
	}
	if isNamespaced {
		return (s.NamespaceResourceWhitelist == nil || isIn(s.NamespaceResourceWhitelist)) && !isIn(s.NamespaceResourceBlacklist)
	}
	return isIn(s.ClusterResourceWhitelist) && !isIn(s.ClusterResourceBlacklist)
}

// AllowsNamespace reports whether sourceNamespaces allows Applications in a namespace other than Argo CD's.
func (s *Spec) AllowsNamespace(namespace string) (answer Answer) {
	for _, pattern := range s.SourceNamespaces {
		if matches(pattern, namespace) {
			return Yes
		}
		if len(pattern) < 2 || pattern[0] != '/' || !strings.HasSuffix(pattern, "/") {
			continue
		}
		// Argo CD's regular expressions may look ahead, which Go's can't.
		if expression, err := regexp.Compile(pattern[1 : len(pattern)-1]); err != nil {
			answer = Maybe
		} else if expression.MatchString(namespace) {
			return Yes
		}
	}
	return answer
}
