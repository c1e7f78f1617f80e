package git

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// address is a repository's URL without the parts that may be spelt in several ways.
type address struct {
	// scheme is empty for a path, and for host:path.
	scheme, user, host, port, path string
}

var (
	withScheme = regexp.MustCompile(`^([a-z][a-z0-9+.-]*)://(?:([^/]*)@)?(\[[^\]]*\]|[^/:]*)(?::(\d*))?(.*)$`)
	// The first group is empty, so that both patterns have the same groups. So is the port.
	scpLike = regexp.MustCompile(`^()(?:([^/:]*)@)?(\[[^\]]*\]|[^/:]+):()(.*)$`)

	defaultPorts = map[string]string{"ssh": "22", "https": "443", "http": "80", "git": "9418"}

	// hostForms rewrite the other forms of host/path that git hosts offer for one repository.
	hostForms = []struct {
		pattern *regexp.Regexp
		usual   string
	}{
		{regexp.MustCompile(`^(?:www|ssh|altssh)\.(github\.com|gitlab\.com|bitbucket\.org)/`), "$1/"},
		{regexp.MustCompile(`^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/([^/]+/[^/]+)/`), "dev.azure.com/$1/_git/"},
		{regexp.MustCompile(`^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?`), "dev.azure.com/$1/"},
		// Azure DevOps lets a URL omit a project that has the repository's name.
		{regexp.MustCompile(`^(dev\.azure\.com/[^/]+)/_git/([^/]+)$`), "$1/$2/_git/$2"},
	}
)

func parseAddress(text string) (a address) {
	text = strings.ToLower(redact.URLs(strings.TrimSpace(text)))
	a.path = text
	for _, pattern := range []*regexp.Regexp{scpLike, withScheme} {
		if parts := pattern.FindStringSubmatch(text); parts != nil {
			a = address{parts[1], parts[2], strings.TrimSuffix(parts[3], "."), parts[4], parts[5]}
		}
	}
	if a.scheme == "git+ssh" || a.scheme == "ssh+git" {
		a.scheme = "ssh"
	}
	if a.port == defaultPorts[a.scheme] {
		a.port = ""
	}
	if unescaped, err := url.PathUnescape(a.path); err == nil {
		a.path = unescaped
	}
	if a.host != "" {
		a.path = "/" + strings.Join(strings.FieldsFunc(a.path, func(r rune) bool { return r == '/' }), "/")
	}
	a.path = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(a.path, "/"), ".git"), "/")
	// Bitbucket Data Center has /scm before the project over HTTP, and not over SSH.
	if rest, ok := strings.CutPrefix(a.path, "/scm/"); ok && strings.HasPrefix(a.scheme, "http") && strings.Count(rest, "/") == 1 {
		a.path = "/" + rest
	}
	for _, form := range hostForms {
		if usual := form.pattern.ReplaceAllString(a.host+a.path, form.usual); usual != a.host+a.path {
			host, path, _ := strings.Cut(usual, "/")
			a.host, a.port, a.path = host, "", "/"+path
		}
	}
	return a
}

// SameURL reports whether two URLs differ only in credentials or in a final slash or .git.
func SameURL(a, b string) bool {
	bare := func(url string) string { return strings.TrimSuffix(strings.TrimRight(redact.URLs(url), "/"), ".git") }
	return bare(a) == bare(b)
}

// SameRepository reports whether two URLs have the same host and path, however they are spelt. It ignores the protocol, the user and the port.
func SameRepository(a, b string) bool {
	x, y := parseAddress(a), parseAddress(b)
	return x.host == y.host && x.path == y.path
}

// SameServer reports whether two URLs of one host may reach the same files. They don't if one protocol is on two ports,
// or if the paths start in the home folders of two users.
func SameServer(a, b string) bool {
	x, y := parseAddress(a), parseAddress(b)
	inHome := func(a address) bool {
		return a.scheme == "" && a.user != "" && a.user != "git" && !strings.HasSuffix(a.host, "azure.com")
	}
	return (x.scheme != y.scheme || x.port == y.port) && (x.user == y.user || !inHome(x) || !inHome(y))
}

// UsualSpelling returns the spelling of url that most repoURL fields in the working tree have, without secrets.
// It returns url if none names that repository. Argo CD's credentials and projects go by the spelling that its Applications use.
func (r *Repo) UsualSpelling(ctx context.Context, url string) string {
	if r == nil || r.Root == "" || url == "" {
		return url
	}
	// git grep fails if nothing matches.
	lines, _ := r.Run(ctx, "grep", "-I", "-h", "--no-color", "--no-line-number", "--no-column", "-F", "repoURL", "--", "*.yaml", "*.yml", "*.json")
	return usualSpelling(lines, url)
}

var repoURLField = regexp.MustCompile(`(?m)^[^#\n]*?\brepoURL["']?:[ \t]*["']?([^\s"',{}]+)`)

func usualSpelling(text, url string) string {
	counts := map[string]int{}
	for _, field := range repoURLField.FindAllStringSubmatch(text, -1) {
		counts[field[1]]++
	}
	usual, most := url, 0
	for _, spelling := range slices.Sorted(maps.Keys(counts)) {
		if counts[spelling] > most && SameRepository(spelling, url) && SameServer(spelling, url) {
			usual, most = redact.RepositoryURL(spelling), counts[spelling]
		}
	}
	return usual
}
