package git

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// lfsStore finds the content of the files that Git LFS tracks. It runs nothing until one of them is read.
type lfsStore struct {
	repo    *Repo
	offline bool
	// cache, if set, takes downloads in place of the repository's own store.
	cache *cache.Folder

	// lifetime ends when the repository is closed. Files are read with no context of their own.
	lifetime context.Context
	folders  func() []string
}

func newLFSStore(r *Repo) *lfsStore {
	lifetime, cancel := context.WithCancel(context.Background())
	r.onClose(cancel)
	s := &lfsStore{repo: r, lifetime: lifetime}
	s.folders = sync.OnceValue(s.findFolders)
	return s
}

// CacheLFS makes downloads from Git LFS go to folder, and not into the repository. offline forbids them. Call it after any GoOffline.
func (r *Repo) CacheLFS(folder cache.Folder, offline bool) {
	r.lfs.cache, r.lfs.offline = &folder, offline
}

// LFS returns the source of Git LFS content for a Tree of a commit. commit may be empty.
func (r *Repo) LFS(commit string) source.LFS {
	return func(p source.Pointer) ([]byte, error) { return r.lfs.get(p, commit) }
}

func (s *lfsStore) get(p source.Pointer, commit string) ([]byte, error) {
	for _, folder := range s.folders() {
		// A damaged copy is passed over, since another place may have a sound one.
		if content, err := os.ReadFile(filepath.Join(folder, "objects", p.OID[:2], p.OID[2:4], p.OID)); err == nil && p.Matches(content) {
			return content, nil
		}
	}
	// The URL is in the key, so that knowing a digest gives no access to another repository's file.
	key := "git lfs " + redact.URLs(s.repo.OriginURL(s.lifetime)) + " " + p.OID
	if s.cache != nil {
		if content, ok := s.cache.Get(key); ok {
			return content, nil
		}
	}
	content, err := s.download(p, commit)
	if err == nil && s.cache != nil && p.Matches(content) {
		s.cache.Put(key, content)
	}
	return content, err
}

// findFolders lists the stores on this machine: the repository's own, and origin's if origin is a folder. Reading them needs no git-lfs.
func (s *lfsStore) findFolders() (folders []string) {
	r := s.repo
	if gitDir, err := r.Run(s.lifetime, "rev-parse", "--path-format=absolute", "--git-common-dir"); err == nil {
		storage, _ := r.Run(s.lifetime, "config", "--type=path", "lfs.storage") // It fails if the setting is missing.
		if storage = cmp.Or(storage, "lfs"); !filepath.IsAbs(storage) {
			storage = filepath.Join(gitDir, storage)
		}
		folders = append(folders, storage)
	}
	url, err := r.Run(s.lifetime, "ls-remote", "--get-url", Origin)
	if origin := AbsoluteURL(r.dir, strings.TrimPrefix(url, "file://")); err == nil && filepath.IsAbs(origin) {
		folders = append(folders, filepath.Join(origin, "lfs"), filepath.Join(origin, ".git", "lfs"))
	}
	return folders
}

func (s *lfsStore) download(p source.Pointer, commit string) ([]byte, error) {
	if s.offline {
		return nil, finding.Errorf(source.RuleLFS, "its content is not available with --offline").Fix(`Run without --offline, or run "git lfs fetch" first.`)
	}
	if _, err := s.repo.Run(s.lifetime, "lfs", "version"); err != nil {
		return nil, finding.Errorf(source.RuleLFS, "git-lfs is not installed").Fix("Install git-lfs where Sluice runs, or store the file in git itself.")
	}
	temporary, err := os.MkdirTemp("", "sluice-lfs-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	var stdout, stderr bytes.Buffer
	cmd := s.smudge(p, commit, temporary)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !p.Matches(stdout.Bytes()) {
		return nil, finding.Errorf(source.RuleLFS, "its content can't be fetched: %s", cmp.Or(lfsCause(stderr.String(), p), err.Error())).
			Fix(`Check the network and git's credentials. If the server lacks the content, run "git lfs push --all origin" in the clone that committed it.`)
	}
	return stdout.Bytes(), nil
}

// smudge returns the command that prints one file's content. temporary is an empty folder.
func (s *lfsStore) smudge(p source.Pointer, commit, temporary string) *exec.Cmd {
	r := s.repo
	settings := []string{
		// git-lfs would install its hooks in the repository.
		"core.hooksPath", temporary,
		// These settings, and the variables below, spare a checkout the files that it doesn't need. This file is needed.
		"lfs.fetchinclude", "", "lfs.fetchexclude", "", "lfs.skipdownloaderrors", "false",
		"lfs.transfer.maxretries", "2",
	}
	if s.cache != nil {
		settings = append(settings, "lfs.storage", temporary)
	}
	// git-lfs looks for .lfsconfig in the working tree and in HEAD, and a temporary repository has neither.
	if r.scratch {
		for _, key := range []string{"lfs.url", "remote." + Origin + ".lfsurl"} {
			if url, err := r.Run(s.lifetime, "config", "--blob", commit+":.lfsconfig", key); err == nil {
				settings = append(settings, key, url)
			}
		}
	}
	env := append(configEnv(r.env, settings...), "GIT_LFS_SKIP_SMUDGE=0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS=0", "GIT_TERMINAL_PROMPT=0")
	return r.command(s.lifetime, Command{Args: []string{"lfs", "smudge", "--", p.OID}, Env: env, Stdin: strings.NewReader(p.Text())})
}

// lfsCause picks the reason out of what git-lfs printed. The rest repeats the digest, and names a log file that differs in each run.
func lfsCause(stderr string, p source.Pointer) string {
	cause, _, _ := strings.Cut(stderr, "Errors logged to")
	if at := strings.LastIndex(cause, "("+p.OID+"): "); at >= 0 {
		cause = cause[at+len(p.OID)+len("(): "):]
	}
	return redact.URLs(strings.Join(strings.Fields(strings.ReplaceAll(cause, "["+p.OID+"]", "")), " "))
}
