// Package repository gives the files of any git repository at any revision: the run's own, a
// local clone that stands for another, or one that is fetched. Every such read passes through Set.
package repository

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes"
)

const (
	ruleUnknown = "revision-unknown"
	// RuleUnreachable is the one failure that another try may cure.
	RuleUnreachable = "repository-unreachable"
	// RuleOffline is for whatever --offline keeps a run from getting.
	RuleOffline = "repository-offline"

	head = "HEAD"
)

// Options say where a Set may look.
type Options struct {
	// Dir is the folder that a URL starts from if it is a relative path.
	Dir string
	// Checkout may be nil. OwnURL is the URL by which Argo CD knows it.
	Checkout *git.Repo
	OwnURL   string
	Clones   []Clone
	Cache    cache.Folder
	Offline  bool
	// Credentials outrank those of git itself.
	Credentials *credentials.Set
	// Publishing takes only commits from a clone, and no branch from the cache.
	Publishing bool
	// From is where remotes are reached from, or nil for this machine.
	From *runtimes.Place
	// Vendor may be nil. A clone outranks it, unless copies are being made for it, as Vendoring says. Those are of commits too.
	Vendor    Vendor
	Vendoring bool
}

func (o *Options) isStrict() bool { return o.Publishing || o.Vendoring }

// Fetch gets one revision of a repository.
type Fetch func(ctx context.Context, revision string) (*source.Tree, error)

// Vendor has copies that stand in for fetches and downloads. For what it lacks, it calls the function that it is given.
type Vendor interface {
	Tree(ctx context.Context, url, revision string, fetch Fetch) (*source.Tree, error)
	File(url string, download func() ([]byte, error)) ([]byte, error)
}

// Set is the repositories of one run. It is safe for concurrent use. Close it when done.
type Set struct {
	Options

	forced  map[place]string
	trees   once[place, *source.Tree]
	files   once[string, []byte]
	wholes  once[*source.Tree, Whole]
	remotes memo.Map[string, *remote]
	clones  memo.Map[string, *clone]

	mu     sync.Mutex
	opened []*git.Repo
}

// place is a revision of a repository, whose URL is normalised.
type place struct{ url, revision string }

// Resolution is the commit that a revision stood for.
type Resolution struct {
	// URL has no credentials. It is empty for the run's own repository.
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
}

// New returns a Set that has read nothing yet.
func New(options Options) *Set {
	return &Set{Options: options, forced: map[place]string{}}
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

// IsOwn reports whether url is the repository that from is a revision of. An empty url is.
func (s *Set) IsOwn(from *source.Source, url string) bool {
	if url == "" || from != nil && from.URL != "" && Same(url, from.URL) {
		return true
	}
	return from != nil && (from.URL == "" || s.Checkout == nil) && Same(url, s.OwnURL)
}

// Tree returns a repository at a revision: a branch, tag, commit or range of versions. An empty one is HEAD.
// Each is resolved once a run, and gives the same Tree every time. An error is a finding.
//
// It may take a --jobs slot, so never call it inside Run.Do. If from is nil, no URL is the run's own.
func (s *Set) Tree(ctx context.Context, from *source.Source, url, revision string) (*source.Tree, error) {
	if !s.IsOwn(from, url) {
		return s.Other(ctx, url, revision, 0)
	}
	if from == nil {
		return nil, finding.Errorf(ruleUnknown, "no repository is named for revision %q", revision).Fix("Give its URL.")
	}
	at := place{revision: cmp.Or(revision, head)}
	from.NotePinned(at.revision)
	wanted := cmp.Or(s.forced[at], at.revision)
	pin := from.Pins(ctx, []string{wanted})[wanted]
	if pin.Err == nil && pin.Tree != from.Tree {
		s.trees.keep(at, pin.Tree)
	}
	return pin.Tree, pin.Err
}

// Other is Tree for a repository that isn't the run's own, and may be called inside Run.Do.
// A fetch that failed is tried once more for each new attempt number.
func (s *Set) Other(ctx context.Context, url, revision string, attempt int) (*source.Tree, error) {
	url = strings.TrimSpace(url)
	at := place{Normalize(url), cmp.Or(revision, head)}
	return s.trees.get(ctx, at, attempt, func() (*source.Tree, error) {
		tree, err := s.read(ctx, url, cmp.Or(s.forced[at], at.revision), attempt)
		if err != nil {
			return nil, err
		}
		return tree.Of(redact.URLs(url), at.revision), nil
	})
}

func (s *Set) read(ctx context.Context, url, revision string, attempt int) (*source.Tree, error) {
	if strings.HasPrefix(url, "-") || strings.HasPrefix(revision, "-") {
		return nil, finding.Errorf(ruleUnknown, "neither a repository's URL nor a revision can start with a dash").Fix("Correct it.")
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
		c, err := s.cloneAt(ctx, url, path)
		if err != nil {
			return nil, err
		}
		return c.tree(ctx, revision)
	}
	r, err := s.remotes.Get(Normalize(url), func() (*remote, error) { return s.openRemote(context.WithoutCancel(ctx), url) })
	if err != nil {
		return nil, err
	}
	return r.tree(runtimes.WithPlace(ctx, s.From), revision, attempt)
}

// Resolutions lists what the run has resolved so far, but for its own tree.
func (s *Set) Resolutions() (resolutions []Resolution) {
	for at, tree := range s.trees.all() {
		resolutions = append(resolutions, Resolution{tree.URL, at.revision, tree.Commit})
	}
	slices.SortFunc(resolutions, func(a, b Resolution) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Revision, b.Revision))
	})
	return resolutions
}

// Force has revisions resolve as they did in another run. Call it before any is asked for.
func (s *Set) Force(resolutions []Resolution) {
	for _, r := range resolutions {
		s.forced[place{Normalize(r.URL), r.Revision}] = r.Commit
	}
}
