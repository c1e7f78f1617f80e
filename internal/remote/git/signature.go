package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Signature is the outcome of verifying a commit or an annotated tag with GnuPG.
type Signature struct {
	// Of is "commit" and the start of its id, or "tag" and its name.
	Of     string
	Status SignatureStatus
	// Key is the id or the fingerprint of the key or subkey that signed.
	Key string
}

// SignatureStatus is the letter that git's %G? prints.
type SignatureStatus string

// These are the statuses that need telling apart. Any other means a signature that is bad or expired, or whose key is expired or revoked.
const (
	Good       SignatureStatus = "G"
	Unsigned   SignatureStatus = "N"
	MissingKey SignatureStatus = "E"
	// goodButUntrusted counts as Good, because the caller has its own list of keys.
	goodButUntrusted SignatureStatus = "U"
)

// Verification says what to verify.
type Verification struct {
	Commit string
	// Ref is the branch or tag that led to Commit, if any. An annotated tag is verified in place of the commit.
	Ref string
	// History adds Commit and its ancestors, as far back as the commits that Argo CD takes to seal the history.
	History bool
	// Keyring is a folder from NewKeyring, or empty for the user's own keyring.
	Keyring string
}

// Verify returns at least one Signature. It fetches what the repository lacks.
func (r *Repo) Verify(ctx context.Context, v Verification) (signatures []Signature, err error) {
	var env []string
	if v.Keyring != "" {
		env = []string{"GNUPGHOME=" + v.Keyring}
	}
	if name, isTag := strings.CutPrefix(v.Ref, "refs/tags/"); isTag {
		id, err := r.annotatedTag(ctx, v.Ref, v.Commit)
		if err != nil {
			return nil, err
		}
		if id != "" {
			if signatures = []Signature{r.verifyTag(ctx, id, name, env)}; !v.History {
				return signatures, nil
			}
		}
	}
	if err := r.FetchMissing(ctx, v.Commit); err != nil {
		return nil, err
	}
	selection := []string{"--max-count=1", v.Commit}
	if v.History {
		if selection, err = r.unsealedHistory(ctx, v.Commit, env); err != nil {
			return nil, err
		}
	}
	_, commits, err := r.verifyCommits(ctx, env, selection...)
	if err == nil && len(commits) == 0 {
		err = errors.New("git listed no commit")
	}
	return append(signatures, commits...), err
}

// unsealedHistory returns the arguments of rev-list for a commit's history, down to and including its nearest seals.
func (r *Repo) unsealedHistory(ctx context.Context, commit string, env []string) ([]string, error) {
	if r.IsShallow(ctx) {
		if err := r.FetchHistory(ctx); err != nil {
			return nil, fmt.Errorf("the clone is shallow, and its history can't be fetched: %w", err)
		}
	}
	ids, seals, err := r.verifyCommits(ctx, env, "--regexp-ignore-case", "--grep=Argocd-gpg-seal:", commit)
	selection := []string{"--boundary", commit, "--not"}
	for i, seal := range seals {
		if seal.Status == Good && ids[i] == commit {
			return []string{"--max-count=1", commit}, nil
		} else if seal.Status == Good {
			selection = append(selection, ids[i])
		}
	}
	return selection, err
}

func (r *Repo) verifyCommits(ctx context.Context, env []string, selection ...string) (ids []string, signatures []Signature, err error) {
	listing, err := r.Exec(ctx, Command{Args: slices.Concat([]string{"rev-list", "--format=%H,%G?,%GK"}, selection, []string{"--"}), Env: env})
	for line := range strings.SplitSeq(listing, "\n") {
		if fields := strings.Split(line, ","); len(fields) == 3 {
			s := Signature{fmt.Sprintf("commit %.7s", fields[0]), SignatureStatus(fields[1]), fields[2]}
			if s.Status == goodButUntrusted {
				s.Status = Good
			}
			ids, signatures = append(ids, fields[0]), append(signatures, s)
		}
	}
	return ids, signatures, err
}

// annotatedTag returns the id of the tag object that leads to commit, or "" for a lightweight tag.
func (r *Repo) annotatedTag(ctx context.Context, ref, commit string) (id string, err error) {
	// Some CI checkouts replace an annotated tag with a lightweight one, so origin decides unless the clone has the tag object.
	local, _ := r.Run(ctx, "rev-parse", "--quiet", "--verify", ref)
	if tagged, _ := r.Commit(ctx, ref); tagged == commit && (local != commit || r.offline || r.OriginURL(ctx) == "") {
		return strings.TrimSuffix(local, commit), nil
	}
	listing, err := r.Run(ctx, "ls-remote", Origin, ref)
	if err != nil {
		return "", err
	}
	if id = parseRefs(listing)[ref]; id == commit || id == "" && local == commit {
		return "", nil
	}
	if id != "" {
		err = r.Fetch(ctx, id)
	}
	if tagged, _ := r.Commit(ctx, id); err == nil && tagged != commit {
		err = fmt.Errorf("%s no longer leads to commit %.7s", ref, commit)
	}
	return id, err
}

var gpgStatus = regexp.MustCompile(`(?m)^\[GNUPG:\] (GOOD|BAD|EXP|EXPKEY|REVKEY|ERR)SIG (\w+)`)

func (r *Repo) verifyTag(ctx context.Context, id, name string, env []string) Signature {
	// git fails for anything but a good signature, and the status lines say why.
	output, _ := r.command(ctx, Command{Args: []string{"verify-tag", "--raw", id}, Env: env}).CombinedOutput()
	s := Signature{Of: "tag " + name, Status: Unsigned}
	for _, found := range gpgStatus.FindAllStringSubmatch(string(output), -1) {
		s.Status, s.Key = map[string]SignatureStatus{"GOOD": Good, "BAD": "B", "EXP": "X", "EXPKEY": "Y", "REVKEY": "R", "ERR": MissingKey}[found[1]], found[2]
		if s.Status != Good {
			break
		}
	}
	return s
}

// NewKeyring makes a GnuPG home with only some public keys. It is deleted when the repository is closed.
func (r *Repo) NewKeyring(ctx context.Context, publicKeys string) (string, error) {
	home, err := os.MkdirTemp("", "sluice-keys-")
	if err != nil {
		return "", err
	}
	r.onClose(func() { _ = os.RemoveAll(home) })
	// Public keys need no agent, and one would outlive the run.
	if err := os.WriteFile(filepath.Join(home, "gpg.conf"), []byte("no-autostart\n"), 0o600); err != nil {
		return "", err
	}
	program, _ := r.Run(ctx, "config", "--default=gpg", "gpg.program")
	cmd := exec.CommandContext(ctx, program, "--homedir", home, "--batch", "--import")
	cmd.Stdin = strings.NewReader(publicKeys)
	// gpg fails if one key is damaged, and imports the others.
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", err
	}
	return home, nil
}

// Key returns the key that signs the Author's commits, or "" if none does. Only signing shows which subkey GnuPG picks, so it signs
// a commit that nothing refers to.
func (a *Author) Key(ctx context.Context) (string, error) {
	if !a.Signs {
		return "", nil
	}
	tree, err := a.repo.Exec(ctx, Command{Args: []string{"mktree"}, Stdin: strings.NewReader("")})
	if err != nil {
		return "", err
	}
	commit, err := a.Commit(ctx, tree, "Test the signing key\n")
	if err != nil {
		return "", err
	}
	signatures, err := a.repo.Verify(ctx, Verification{Commit: commit})
	if err != nil {
		return "", err
	}
	return signatures[0].Key, nil
}
