// Package repository reads the files of any git repository at any revision: the run's own repository,
// a local clone of another, or a remote that it fetches. All such reads go through a Set.
package repository

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes"
)

const (
	ruleUnknown = "revision-unknown"
	// RuleUnreachable is the only failure that a retry may fix.
	RuleUnreachable = "repository-unreachable"
	// RuleOffline is for anything that can't be fetched because of --offline.
	RuleOffline = "repository-offline"

	head = "HEAD"
)

// Options say where a Set finds repositories.
type Options struct {
	// Dir is the base folder for URLs that are relative paths.
	Dir string
	// Checkout is the run's own repository, or nil. OwnURL is its URL in Argo CD.
	Checkout *git.Repo
	OwnURL   string
	Clones   []Clone
	Cache    cache.Folder
	Offline  bool
	// Trust says which repositories on this machine may be read.
	Trust trust.Check
	// Credentials take precedence over git's own.
	Credentials *credentials.Set
	// Publishing is true if only committed files may be read from a clone, and cached branch positions may not be used.
	Publishing bool
	// NetworkContainer is the container that reaches remotes, or nil for this machine.
	NetworkContainer *runtimes.NetworkContainer
	// Vendor may be nil. A clone takes precedence over it, unless Vendoring is true: copies are then being made, from commits only.
	Vendor    Vendor
	Vendoring bool
}

func (o *Options) needsCommitted() bool { return o.Publishing || o.Vendoring }

// Fetch returns one revision of a repository.
type Fetch func(ctx context.Context, revision string) (*source.Tree, error)

// Vendor serves vendored copies instead of fetches and downloads. If it has no copy, it calls the function passed to it.
type Vendor interface {
	Tree(ctx context.Context, url, revision string, fetch Fetch) (*source.Tree, error)
	File(url string, download func() ([]byte, error)) ([]byte, error)
}

// Set holds the repositories of one run. It is safe for concurrent use. Close it when done.
type Set struct {
	Options

	forced    map[repoRevision]string
	trees     once[repoRevision, *source.Tree]
	files     once[string, []byte]
	fullTrees once[*source.Tree, FullTree]
	remotes   memo.Map[string, *remote]
	clones    memo.Map[string, *clone]
	inputs    input.Log

	mu     sync.Mutex
	opened []*git.Repo
}

// repoRevision identifies a revision of a repository. The URL is normalized.
type repoRevision struct{ url, revision string }

// Resolution is the commit that a revision resolved to.
type Resolution struct {
	// URL has no credentials. It is empty for the run's own repository.
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
}

// New returns a Set that has read nothing yet.
func New(options Options) *Set {
	return &Set{Options: options, forced: map[repoRevision]string{}}
}

// Close releases every repository.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, repo := range s.opened {
		repo.Close()
	}
}

func (s *Set) closeLater(repo *git.Repo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = append(s.opened, repo)
}

// IsOwn reports whether url is the repository that from was read from. An empty url always is.
func (s *Set) IsOwn(from *source.Source, url string) bool {
	if url == "" || from != nil && from.URL != "" && Same(url, from.URL) {
		return true
	}
	return from != nil && (from.URL == "" || s.Checkout == nil) && Same(url, s.OwnURL)
}

// Tree returns a repository at a revision: a branch, tag, commit or semver range. An empty revision means HEAD.
// Each is resolved once per run, and returns the same Tree every time. An error is a finding.
//
// Tree may take a --jobs slot, so never call it inside Run.Do. If from is nil, no URL counts as the run's own.
func (s *Set) Tree(ctx context.Context, from *source.Source, url, revision string) (*source.Tree, error) {
	if !s.IsOwn(from, url) {
		return s.ExternalTree(ctx, url, revision, 0)
	}
	if from == nil {
		return nil, finding.Errorf(ruleUnknown, "no repository is named for revision %q", revision).Fix("Set the repository's URL.")
	}
	at := repoRevision{revision: cmp.Or(revision, head)}
	from.RecordPinned(at.revision)
	wanted := cmp.Or(s.forced[at], at.revision)
	pin := from.Pins(ctx, []string{wanted})[wanted]
	if pin.Err == nil && pin.Tree != from.Tree {
		s.trees.setIfAbsent(at, pin.Tree)
	}
	return pin.Tree, pin.Err
}

// ExternalTree is like Tree, for a repository other than the run's own. It may be called inside Run.Do.
// A failed fetch is retried once per attempt number.
func (s *Set) ExternalTree(ctx context.Context, url, revision string, attempt int) (*source.Tree, error) {
	url = strings.TrimSpace(url)
	// This comes first, because several spellings share one tree, and a repository's files may be in the cache folder.
	if _, isCloned := s.cloneOf(url); !isCloned && !strings.HasPrefix(url, "-") {
		if err := s.Trust.AllowURL(git.AbsoluteURL(s.Dir, url)); err != nil {
			return nil, err
		}
	}
	at := repoRevision{Normalize(url), cmp.Or(revision, head)}
	return s.trees.get(ctx, at, attempt, func() (*source.Tree, error) {
		tree, err := s.read(ctx, url, cmp.Or(s.forced[at], at.revision), attempt)
		if err != nil {
			return nil, err
		}
		return tree.InRepository(redact.URLs(url), at.revision), nil
	})
}

func (s *Set) read(ctx context.Context, url, revision string, attempt int) (*source.Tree, error) {
	if strings.HasPrefix(url, "-") || strings.HasPrefix(revision, "-") {
		return nil, finding.Errorf(ruleUnknown, "neither a repository's URL nor a revision can start with a dash").Fix("Correct the URL or the revision.")
	}
	fetch := func(ctx context.Context, revision string) (*source.Tree, error) {
		return s.fetch(ctx, url, revision, attempt)
	}
	if _, isCloned := s.cloneOf(url); s.Vendor == nil || isCloned && !s.Vendoring {
		return fetch(ctx, revision)
	}
	return s.Vendor.Tree(ctx, url, revision, fetch)
}

func (s *Set) fetch(ctx context.Context, url, revision string, attempt int) (*source.Tree, error) {
	if path, ok := s.cloneOf(url); ok {
		if err := s.allowClone(path); err != nil {
			return nil, err
		}
		c, err := s.cloneAt(ctx, url, path)
		if err != nil {
			return nil, err
		}
		tree, err := c.tree(ctx, revision)
		s.recordClone(c, url, path, revision, tree)
		return tree, err
	}
	r, err := s.remotes.Get(Normalize(url), func() (*remote, error) { return s.openRemote(context.WithoutCancel(ctx), url) })
	if err != nil {
		return nil, err
	}
	tree, err := r.tree(runtimes.WithNetworkContainer(ctx, s.NetworkContainer), revision, attempt)
	s.recordRemote(r, revision, tree)
	return tree, err
}

// Resolutions lists the revisions that the run has resolved so far, except for its own tree.
func (s *Set) Resolutions() (resolutions []Resolution) {
	for at, tree := range s.trees.all() {
		resolutions = append(resolutions, Resolution{tree.URL, at.revision, tree.Commit})
	}
	slices.SortFunc(resolutions, func(a, b Resolution) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Revision, b.Revision))
	})
	return resolutions
}

// SetTree makes a revision of another repository resolve to tree. Call it before reading that revision.
func (s *Set) SetTree(url, revision string, tree *source.Tree) {
	s.trees.setIfAbsent(repoRevision{Normalize(url), cmp.Or(revision, head)}, tree)
}

// Force makes revisions resolve to the same commits as in another run. Call it before reading any of them.
func (s *Set) Force(resolutions []Resolution) {
	for _, r := range resolutions {
		s.forced[repoRevision{Normalize(r.URL), r.Revision}] = r.Commit
	}
}

var scpLike = regexp.MustCompile(`^([^/:@]*@[^/:]*):/?`)

// Normalize returns the same string for all URLs that Argo CD treats as one repository. It removes credentials.
func Normalize(url string) string {
	url = strings.ToLower(redact.URLs(strings.TrimSpace(url)))
	url = strings.TrimPrefix(scpLike.ReplaceAllString(url, "$1/"), "ssh://")
	return strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
}

// Same reports whether two URLs name one repository. It ignores the protocol: people clone over SSH what Argo CD reads over HTTPS.
func Same(a, b string) bool {
	return strings.TrimSpace(a) != "" && git.SameRepository(a, b) && git.SameServer(a, b)
}
