package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/appproject"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
)

// signatures verifies the revisions that a project requires to be signed. From the branch, Argo CD sees only the signature of
// the job that published, so that must never vouch for a source which Argo CD would have refused.
type signatures struct {
	ctx       context.Context
	deps      Deps
	source    *source.Source
	branchKey branchKey

	verified memo.Map[verification, []git.Signature]
	keyrings memo.Map[string, string]
}

type verification struct {
	tree       *source.Tree
	isStrict   bool
	publicKeys string
}

func (s *signatures) checkSource(spec application.Source, trees []*source.Tree, signing *appproject.Signing, publicKeys []string) (findings []finding.Finding) {
	for _, tree := range s.treesOf(spec, trees) {
		if tree.Dirty || tree.Commit == "" {
			// No run publishes such a tree.
			findings = append(findings, finding.Warningf(appproject.RuleSignature, "uncommitted changes have no signature yet").Fix("Sign the commit with one of the project's keys."))
			continue
		}
		problem := s.checkTree(spec.RepoURL, verification{tree, signing.IsStrict, ""}, signing)
		if problem != nil && publicKeys != nil {
			// Argo CD's own keys give the better answer, unless they lack one that was added to it by hand.
			if own := s.checkTree(spec.RepoURL, verification{tree, signing.IsStrict, strings.Join(publicKeys, "\n")}, signing); own == nil || problem.isMissingKey {
				problem = own
			}
		}
		if problem != nil {
			findings = append(findings, problem.Finding)
		}
	}
	return findings
}

// treesOf picks the revision that a source was read from, out of all that its Application read. The first is the run's own.
// It returns more than one only if their names don't tell them apart.
func (s *signatures) treesOf(spec application.Source, trees []*source.Tree) []*source.Tree {
	if spec.RepoURL == "" {
		return trees[:min(len(trees), 1)]
	}
	isOwn, revision := s.deps.Repositories.IsOwn(s.source, spec.RepoURL), cmp.Or(spec.TargetRevision, "HEAD")
	inRepository := slices.DeleteFunc(slices.Clone(trees), func(t *source.Tree) bool {
		return isOwn && t.URL != "" || !isOwn && !repository.Same(t.URL, spec.RepoURL)
	})
	named := slices.DeleteFunc(slices.Clone(inRepository), func(t *source.Tree) bool {
		pin := strings.TrimPrefix(t.Pin, t.URL+"@")
		return pin != revision && pin != git.WithTagPrefix(spec.TagPrefix, revision)
	})
	switch {
	case len(named) > 0:
		return named
	case isOwn:
		// HEAD and the source branch stand for the run's own revision.
		return []*source.Tree{s.source.Tree}
	case len(inRepository) > 0:
		return inRepository
	}
	return trees
}

type signatureProblem struct {
	finding.Finding
	isMissingKey bool
}

func (s *signatures) checkTree(url string, v verification, signing *appproject.Signing) *signatureProblem {
	where := ""
	if v.tree.URL != "" {
		where = " of " + v.tree.URL
	}
	all, err := s.verified.Get(v, func() ([]git.Signature, error) { return s.verify(url, v) })
	if err != nil {
		return &signatureProblem{Finding: finding.Errorf(appproject.RuleSignature, "commit %.7s%s can't be verified: %v", v.tree.Commit, where, err).
			Fix("Give this job gpg, and access to the repository.")}
	}
	for _, signature := range all {
		what, remedy := "", "Sign it with one of the project's keys. GnuPG must be installed for Sluice to see a signature."
		switch {
		case signature.Status == git.Unsigned:
			what = "is not signed"
		case signature.Status == git.MissingKey && signing.Lists(signature.Key):
			what, remedy = fmt.Sprintf("can't be verified without the public key %s", signature.Key), "Import the key with gpg --import, or keep Argo CD's argocd-gpg-keys-cm in the repository."
		case !signing.Lists(signature.Key):
			what, remedy = fmt.Sprintf("is signed by the key %s, which the project doesn't list", signature.Key), "Sign it with one of the project's keys, or add this key's id, in capitals."
		case signature.Status != git.Good:
			what, remedy = "has a signature that is bad or expired, or whose key is expired or revoked", "Sign it again with a valid key."
		default:
			continue
		}
		return &signatureProblem{finding.Errorf(appproject.RuleSignature, "%s%s %s", signature.Of, where, what).Fix("%s", remedy), signature.Status == git.MissingKey}
	}
	return nil
}

func (s *signatures) verify(url string, v verification) (_ []git.Signature, err error) {
	repo, wanted := s.deps.Checkout, git.Verification{Commit: v.tree.Commit, Ref: v.tree.Ref, History: v.isStrict}
	if v.tree.URL != "" {
		repo, wanted.Ref, err = s.deps.Repositories.Origin(s.ctx, url, v.tree)
	} else if s.source.URL != "" {
		repo, err = s.deps.Remotes.Get(s.ctx, s.source.URL)
	}
	if err == nil && v.publicKeys != "" {
		wanted.Keyring, err = s.keyrings.Get(v.publicKeys, func() (string, error) { return repo.NewKeyring(s.ctx, v.publicKeys) })
	}
	if err != nil {
		return nil, err
	}
	return repo.Verify(s.ctx, wanted)
}

// branchKey is the key that signs the branch's commits.
type branchKey struct {
	// get returns "" if they aren't signed.
	get func() (string, error)
	// isCertain is false for a check, which can't know how the job that publishes is set up.
	isCertain bool
}

// keyOfAuthor returns the key that a run will sign with.
func keyOfAuthor(ctx context.Context, target *git.Repo) branchKey {
	return branchKey{sync.OnceValues(func() (string, error) { return target.Author(ctx).Key(ctx) }), true}
}

// keyOfBranch returns the key that signed the branch's last commit. tip is empty if nothing is published.
func keyOfBranch(ctx context.Context, target *git.Repo, tip string) branchKey {
	if tip == "" {
		return branchKey{}
	}
	return branchKey{get: sync.OnceValues(func() (string, error) {
		signatures, err := target.Verify(ctx, git.Verification{Commit: tip})
		if err != nil {
			return "", err
		}
		return signatures[0].Key, nil
	})}
}

func (b branchKey) check(signing *appproject.Signing) []finding.Finding {
	if b.get == nil {
		return nil
	}
	key, err := b.get()
	what := "is not signed"
	switch {
	case err != nil:
		what = fmt.Sprintf("can't be signed or verified: %v", err)
	case signing.Lists(key):
		return nil
	case key != "":
		what = fmt.Sprintf("is signed by the key %s, which the project doesn't list", key)
	}
	f := finding.Errorf(appproject.RuleSignature, "the commit that this run makes on the branch %s", what)
	if !b.isCertain {
		f = finding.Warningf(appproject.RuleSignature, "the last commit of the rendered branch %s", what)
	}
	return []finding.Finding{f.Fix("In the job that publishes, turn on git's commit.gpgSign, and set user.signingKey to a key that the project lists.")}
}
