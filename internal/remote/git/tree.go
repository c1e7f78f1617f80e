package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
)

// Commit resolves a revision to a commit that this repository has.
func (r *Repo) Commit(ctx context.Context, revision string) (id string, found bool) {
	id, err := r.Run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	return id, err == nil
}

// Tree lists a commit's files. Their content is read on demand.
func (r *Repo) Tree(ctx context.Context, commit string) (*source.Tree, error) {
	entries, err := r.Entries(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree := source.NewTree(entries, r.blobs)
	tree.Commit, tree.LFS = commit, r.LFS(commit)
	return tree, nil
}

// Entries lists the files, links and submodules of a commit or tree.
func (r *Repo) Entries(ctx context.Context, id string) ([]source.Entry, error) {
	return r.entries(ctx, id, nil)
}

func (r *Repo) entries(ctx context.Context, id string, env []string) ([]source.Entry, error) {
	listing, err := r.Exec(ctx, Command{Args: []string{"ls-tree", "-r", "-z", "--full-tree", id}, Env: env})
	if err != nil {
		return nil, err
	}
	kinds := map[string]source.Kind{"120000": source.Symlink, "160000": source.Submodule}
	var entries []source.Entry
	for record := range strings.SplitSeq(listing, "\x00") {
		if about, name, ok := strings.Cut(record, "\t"); ok {
			fields := strings.Fields(about)
			entries = append(entries, source.Entry{Path: name, Kind: kinds[fields[0]], ID: fields[2], Executable: fields[0] == "100755"})
		}
	}
	return entries, nil
}

// WorkingTree returns what `git add --all && git commit` would record, so ignore rules and line-ending conversion
// apply as they will in CI. It uses a temporary index and object folder, and doesn't change the repository.
func (r *Repo) WorkingTree(ctx context.Context) (*source.Tree, error) {
	changed, nested, err := r.status(ctx)
	if err != nil {
		return nil, err
	}
	head, hasHead := r.Commit(ctx, "HEAD")
	if hasHead && len(changed)+len(nested) == 0 {
		return r.Tree(ctx, head)
	}
	env, err := r.temporaryIndex()
	if err != nil {
		return nil, fmt.Errorf("copying the index: %w", err)
	}
	// git fails on a nested repository that has no commit.
	add := []string{"add", "--all", "--", "."}
	for _, name := range nested {
		add = append(add, ":(exclude,literal)"+name)
	}
	if _, err := r.Exec(ctx, Command{Args: add, Env: env}); err != nil {
		return nil, err
	}
	id, err := r.Exec(ctx, Command{Args: []string{"write-tree"}, Env: env})
	if err != nil {
		return nil, err
	}
	entries, err := r.entries(ctx, id, env)
	if err != nil {
		return nil, err
	}
	for _, name := range nested {
		entries = append(entries, source.Entry{Path: name, Kind: source.Submodule})
	}
	blobs := &blobReader{repo: r, env: env}
	r.onClose(blobs.close)
	tree := source.NewTree(entries, blobs)
	tree.Commit, tree.Dirty, tree.LFS = head, true, r.LFS(head)
	return tree, nil
}

// Changes lists the files that differ from HEAD, including untracked ones. If paths are given, it looks only at or below them.
func (r *Repo) Changes(ctx context.Context, paths ...string) ([]string, error) {
	changed, _, err := r.status(ctx, paths...)
	return changed, err
}

// Tracked returns the paths in the index.
func (r *Repo) Tracked(ctx context.Context) (map[string]bool, error) {
	listing, err := r.Run(ctx, "ls-files", "-z")
	paths := map[string]bool{}
	for name := range strings.SplitSeq(listing, "\x00") {
		paths[name] = true
	}
	return paths, err
}

// status lists changed files, and the untracked repositories that are nested in this one.
func (r *Repo) status(ctx context.Context, paths ...string) (changed, nested []string, err error) {
	status := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all", "--"}
	listing, err := r.Run(ctx, append(status, paths...)...)
	for record := range strings.SplitSeq(listing, "\x00") {
		if len(record) <= len("XY ") {
			continue
		}
		if name, isRepository := strings.CutSuffix(record[len("XY "):], "/"); isRepository {
			nested = append(nested, name)
		} else {
			changed = append(changed, name)
		}
	}
	return changed, nested, err
}

// temporaryIndex returns environment variables that make git write only to a temporary folder.
func (r *Repo) temporaryIndex() ([]string, error) {
	dir, err := os.MkdirTemp("", "sluice-index-")
	if err != nil {
		return nil, err
	}
	r.onClose(func() { _ = os.RemoveAll(dir) })
	index, objects := filepath.Join(dir, "index"), filepath.Join(dir, "objects")
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(r.objects+"\n"), 0o600); err != nil {
		return nil, err
	}
	env := configEnv(os.Environ(),
		// A split index would put its shared part in the user's repository.
		"core.splitIndex", "false",
		// Nothing is being committed, so no hook should run and no line ending can be lost.
		"core.hooksPath", dir, "core.safecrlf", "false",
		// An unreadable file must not be treated as a deleted one.
		"add.ignoreErrors", "false")
	env = append(env, "GIT_INDEX_FILE="+index, "GIT_OBJECT_DIRECTORY="+objects)

	info, err := os.Stat(r.index)
	if errors.Is(err, fs.ErrNotExist) {
		return env, nil
	}
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(r.index)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(index, content, 0o600); err != nil {
		return nil, err
	}
	// git uses the index's modification time to decide which file timestamps it can trust.
	return env, os.Chtimes(index, info.ModTime(), info.ModTime())
}

// Snapshot packs the files of a commit, with no history.
func (r *Repo) Snapshot(ctx context.Context, commit string) ([]byte, error) {
	tree, err := r.Run(ctx, "rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
	if err != nil {
		return nil, err
	}
	snapshot := bytes.NewBufferString(tree + "\n")
	cmd := r.command(ctx, Command{Args: []string{"pack-objects", "--quiet", "--revs", "--stdout"}, Stdin: strings.NewReader(tree + "\n")})
	cmd.Stdout = snapshot
	err = cmd.Run()
	return snapshot.Bytes(), err
}

// Restore adds the files of a Snapshot to the repository, and lists them.
func (r *Repo) Restore(ctx context.Context, snapshot []byte) (*source.Tree, error) {
	tree, pack, _ := bytes.Cut(snapshot, []byte("\n"))
	if r.scratch && len(tree) == 2*sha256.Size {
		if err := r.useSHA256(ctx); err != nil {
			return nil, err
		}
	}
	if _, err := r.Exec(ctx, Command{Args: []string{"index-pack", "--stdin"}, Stdin: bytes.NewReader(pack)}); err != nil {
		return nil, err
	}
	return r.Tree(ctx, string(tree))
}
