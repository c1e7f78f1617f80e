package repository

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/download"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/reuse"
)

// remote is a repository that is fetched. The cache folder keeps the files of each commit and the latest list of refs.
type remote struct {
	*Options
	// url has no credentials.
	url  string
	repo *git.Repo

	// lock guards the fields below. Unlike with a mutex, waiting for it can be canceled.
	lock     *semaphore.Weighted
	listings map[string]listing
	trees    map[string]*source.Tree
}

// listing is the server's list of refs, or the error that one attempt got.
type listing struct {
	refs git.Refs
	// stale is true if the refs were cached by an earlier run.
	stale   bool
	err     error
	attempt int
}

func (s *Set) openRemote(ctx context.Context, url string) (*remote, error) {
	repo, err := git.Scratch(ctx, git.AbsoluteURL(s.Dir, url))
	if err != nil {
		return nil, err
	}
	s.closeLater(repo)
	if err := repo.Authenticate(s.Credentials.For(url)); err != nil {
		return nil, err
	}
	// A mistyped URL looks like a private repository, and git would wait for a password.
	repo.Setenv("GIT_TERMINAL_PROMPT=0")
	if s.Offline {
		repo.GoOffline()
	}
	repo.CacheLFS(s.Cache, s.Offline)
	return &remote{
		Options: &s.Options, url: redact.URLs(url), repo: repo,
		lock: semaphore.NewWeighted(1), listings: map[string]listing{}, trees: map[string]*source.Tree{},
	}, nil
}

func (r *remote) tree(ctx context.Context, revision string, attempt int) (*source.Tree, error) {
	if err := r.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.lock.Release(1)
	id, err := r.resolve(ctx, revision, attempt)
	if err == nil && r.trees[id] == nil {
		r.trees[id], err = r.restoreOrFetch(ctx, revision, id)
	}
	if _, isFinding := errors.AsType[finding.Finding](err); err != nil && !isFinding {
		err = r.unreachable(revision, err)
	}
	return r.trees[id], err
}

// resolve returns a full or abbreviated commit id.
func (r *remote) resolve(ctx context.Context, revision string, attempt int) (string, error) {
	if git.IsFullCommit(revision) {
		return strings.ToLower(revision), nil
	}
	l := r.list(ctx, revision, attempt)
	if l.err != nil {
		return "", l.err
	}
	ref, id, err := pick(l.refs, r.url, revision)
	// A cached branch position may be out of date. Publishing it could roll a cluster back.
	isMovable := ref != "" && (!strings.HasPrefix(ref, "refs/tags/") || l.refs.InRange(revision) != "")
	if l.stale && (err != nil || isMovable && r.needsCommitted()) {
		return "", git.ErrOffline
	}
	return id, err
}

func (r *remote) list(ctx context.Context, revision string, attempt int) listing {
	var extraRefs []string
	if strings.HasPrefix(revision, "refs/") && !strings.HasPrefix(revision, "refs/heads/") && !strings.HasPrefix(revision, "refs/tags/") {
		extraRefs = []string{revision}
	}
	key := strings.Join(append([]string{"git refs", Normalize(r.url)}, extraRefs...), " ")
	if l, isListed := r.listings[key]; isListed && (l.err == nil || l.attempt >= attempt) {
		return l
	}
	l := listing{attempt: attempt}
	if l.refs, l.err = r.repo.RemoteRefsLike(ctx, append([]string{head, "refs/heads/*", "refs/tags/*"}, extraRefs...)...); l.err == nil {
		encoded, _ := json.Marshal(l.refs) // It has only strings.
		r.Cache.Put(key, encoded)
	} else if encoded, ok := r.Cache.Get(key); ok && errors.Is(l.err, git.ErrOffline) {
		l.stale, l.err = true, json.Unmarshal(encoded, &l.refs)
	}
	if ctx.Err() == nil {
		r.listings[key] = l
	}
	return l
}

func (r *remote) restoreOrFetch(ctx context.Context, revision, id string) (*source.Tree, error) {
	key := "git commit " + Normalize(r.url) + " " + id
	if entry, ok := r.Cache.Get(key); ok {
		commit, snapshot, _ := bytes.Cut(entry, []byte("\n"))
		if tree, err := r.repo.Restore(ctx, snapshot); err == nil {
			tree.Commit = string(commit)
			return tree, nil
		}
	}
	commit, err := r.fetch(ctx, revision, id)
	if err != nil {
		return nil, err
	}
	if r.Cache.IsOn() {
		if snapshot, err := r.repo.Snapshot(ctx, commit); err == nil {
			r.Cache.Put(key, append([]byte(commit+"\n"), snapshot...))
		}
	}
	return r.repo.Tree(ctx, commit)
}

func (r *remote) fetch(ctx context.Context, revision, id string) (string, error) {
	// An abbreviated id can't be fetched directly, and some servers refuse a full id too.
	if !git.IsFullCommit(id) || r.repo.Fetch(ctx, id) != nil {
		if err := r.repo.FetchHistory(ctx); err != nil {
			return "", err
		}
	}
	if commit, found := r.repo.Commit(ctx, id); found {
		return commit, nil
	}
	return "", unknownRevision(nil, r.url, revision)
}

func (r *remote) unreachable(revision string, cause error) error {
	if errors.Is(cause, git.ErrOffline) {
		return finding.Errorf(RuleOffline, "%s at %s is not available with --offline", r.url, revision).
			Fix(`Run without --offline, map the URL to a clone with --repository, or commit a copy with "sluice vendor".`)
	}
	return finding.Errorf(RuleUnreachable, "%s at %s can't be fetched: %v", r.url, revision, r.Credentials.For(r.url).Explain(cause)).
		Fix("Check the URL, the network and the credentials (docs/credentials.md), or map the URL to a clone with --repository.")
}

// pick finds a revision among refs. If no ref matches and the revision looks like a commit id, it is returned as the id.
func pick(refs git.Refs, url, revision string) (ref, id string, err error) {
	switch ref, ambiguous := refs.Pick(revision); {
	case ambiguous:
		return "", "", finding.Errorf(ruleUnknown, "revision %q of %s is both a branch and a tag, at different commits", revision, url).
			Fix("Write refs/heads/%s or refs/tags/%[1]s.", revision)
	case ref != "":
		return ref, refs[ref], nil
	case git.MayBeCommit(revision):
		return "", revision, nil
	}
	return "", "", unknownRevision(refs, url, revision)
}

func unknownRevision(refs git.Refs, url, revision string) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		names = append(names, strings.TrimPrefix(strings.TrimPrefix(name, "refs/heads/"), "refs/tags/"))
	}
	return finding.Errorf(ruleUnknown, "revision %q is not a branch, tag or commit of %s", revision, url).
		Fix("Correct the name, or push the revision.%s", suggest.Hint(revision, names))
}

const maxDownloadMiB = 100

// File returns the content of an HTTP or HTTPS URL. It is downloaded once per run. A failure is retried once per attempt number.
func (s *Set) File(ctx context.Context, address string, attempt int) ([]byte, error) {
	download := func() (content []byte, err error) {
		if content, err = s.download(ctx, address); err == nil {
			s.recordDownload(address, content)
		}
		return content, err
	}
	return s.files.get(ctx, address, attempt, func() ([]byte, error) {
		if s.Vendor == nil {
			return download()
		}
		return s.Vendor.File(address, download)
	})
}

func (s *Set) download(ctx context.Context, address string) ([]byte, error) {
	key := reuse.Digest("download", address)
	if s.Offline {
		// A cached copy may be out of date, so it must not be published.
		if content, ok := s.Cache.Get(key); ok && !s.needsCommitted() {
			return content, nil
		}
		return nil, finding.Errorf(RuleOffline, "%s is not available with --offline", redact.URLs(address)).
			Fix(`Run without --offline, or commit a copy with "sluice vendor".`)
	}
	content, err := download.Get(ctx, download.Client(ctx, nil, maxDownloadMiB), address, nil)
	if err != nil {
		return nil, finding.Errorf(RuleUnreachable, "%s can't be downloaded: %v", redact.URLs(address), err).Fix("Check the URL and the network.")
	}
	s.Cache.Put(key, content)
	return content, nil
}
