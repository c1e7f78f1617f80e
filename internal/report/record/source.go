package record

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// Source describes the files that a run read, as a commit that other clones can fetch plus the files that differ from it.
type Source struct {
	// Commit is the commit that the run read. It may not be fetchable later, as with a pull request's merge commit.
	Commit string `json:"commit,omitempty"`
	// Base is a commit on the source branch. If it is empty, Files has every file.
	Base  string `json:"base,omitempty"`
	Files []File `json:"files,omitempty"`
	// Dirty is true if Files includes uncommitted changes.
	Dirty bool `json:"dirty,omitempty"`
	// Untracked names files that the run could read but git doesn't track. Their content is left out, because it may be secret.
	Untracked []string `json:"untracked,omitempty"`
	// LeftOut names the changed and untracked files that hold a secret. Neither their content nor their ids are in Files.
	LeftOut []string `json:"left_out,omitempty"`

	// isUnsearched is true if the run may have read a changed file that wasn't searched for secrets.
	isUnsearched bool
}

// File is a file that differs from the base commit.
type File struct {
	Path string `json:"path"`
	// Mode is file, executable, link, submodule or deleted.
	Mode string `json:"mode"`
	// ID is the git object id, and Gzip is the compressed content.
	ID   string `json:"id,omitempty"`
	Gzip []byte `json:"gzip,omitempty"`
}

const (
	maxPatchSize = 32 << 20
	deleted      = "deleted"
)

func modeOf(e source.Entry) string {
	if e.Executable {
		return "executable"
	}
	return map[source.Kind]string{source.File: "file", source.Symlink: "link", source.Submodule: "submodule"}[e.Kind]
}

// Capture describes tree, which is a revision of repo. It leaves out the files that hold one of the secrets seen, or seem to hold another.
// After an error, the returned Source has only the commit.
func Capture(ctx context.Context, repo *git.Repo, tree *source.Tree, branch string, seen *redact.Set) (Source, error) {
	commitOnly := Source{Commit: tree.Commit, Base: tree.Commit, isUnsearched: true}
	if repo == nil || tree.Commit == "" {
		return commitOnly, nil
	}
	s := Source{Commit: tree.Commit, Base: repo.FetchableCommit(ctx, tree.Commit, branch), Dirty: tree.Dirty}
	if s.Base == s.Commit && !s.Dirty {
		return s, nil
	}
	base, err := filesOf(ctx, repo, s.Base)
	if err != nil {
		return commitOnly, err
	}
	files := byPath(tree.Files())
	var tracked map[string]bool
	if s.Dirty {
		if tracked, err = repo.Tracked(ctx); err != nil {
			return commitOnly, err
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if !tracked[name] {
				s.Untracked = append(s.Untracked, name)
				delete(files, name)
			}
		}
		const maxUntracked = 100
		s.Untracked = s.Untracked[:min(len(s.Untracked), maxUntracked)]
	}
	if err := s.findSecrets(ctx, repo, tree, base, tracked, seen); err != nil {
		return commitOnly, err
	}
	for _, name := range s.LeftOut {
		// It counts as unchanged, so a rerun with no copy of it has the base's version.
		delete(files, name)
		delete(base, name)
	}
	if s.Files, err = changedFiles(tree, base, files); err != nil {
		return commitOnly, err
	}
	return s, nil
}

// findSecrets fills in LeftOut.
func (s *Source) findSecrets(ctx context.Context, repo *git.Repo, tree *source.Tree, base map[string]source.Entry, tracked map[string]bool, seen *redact.Set) (err error) {
	committed := base
	if tree.Dirty {
		if committed, err = filesOf(ctx, repo, tree.Commit); err != nil {
			return err
		}
	}
	screen := newScreen(tree, seen, func(name string) (versions [][]byte) {
		for _, entry := range slices.Compact([]source.Entry{base[name], committed[name]}) {
			if entry.ID != "" && entry.Kind == source.File {
				content, _ := repo.Blob(entry.ID) // An offline partial clone may lack it. The other tests still apply.
				versions = append(versions, content)
			}
		}
		return versions
	})
	// Untracked files are never stored, and there may be gigabytes of them.
	untrackedBytesLeft := maxPatchSize
	for _, entry := range tree.Files() {
		if entry.Kind != source.File || base[entry.Path].ID == entry.ID {
			continue
		}
		isUntracked := s.Dirty && !tracked[entry.Path]
		if isUntracked && untrackedBytesLeft < 0 {
			s.isUnsearched = true
			continue
		}
		content, err := tree.Blob(entry.ID)
		if err != nil {
			return err
		}
		if isUntracked {
			untrackedBytesLeft -= len(content)
		}
		// A larger file is not stored either.
		if len(content) > maxPatchSize {
			s.isUnsearched = true
		} else if screen.holdsSecret(entry.Path, content) {
			s.LeftOut = append(s.LeftOut, entry.Path)
		}
	}
	slices.Sort(s.LeftOut)
	return nil
}

func changedFiles(tree *source.Tree, base, now map[string]source.Entry) (files []File, err error) {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(now)) {
		entry := now[name]
		if base[name] == entry {
			continue
		}
		file := File{Path: name, Mode: modeOf(entry), ID: entry.ID}
		if entry.Kind != source.Submodule {
			content, err := tree.Blob(entry.ID)
			if err != nil {
				return nil, err
			}
			if size += len(content); size > maxPatchSize {
				return nil, fmt.Errorf("the files that differ from the source branch's are over %d MiB", maxPatchSize>>20)
			}
			file.Gzip = compress(content)
		}
		files = append(files, file)
	}
	for _, name := range slices.Sorted(maps.Keys(base)) {
		if _, kept := now[name]; !kept {
			files = append(files, File{Path: name, Mode: deleted})
		}
	}
	return files, nil
}

func compress(content []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	// Writing to a buffer can't fail.
	_, _ = writer.Write(content)
	_ = writer.Close()
	return out.Bytes()
}

func filesOf(ctx context.Context, repo *git.Repo, commit string) (map[string]source.Entry, error) {
	if commit == "" {
		return map[string]source.Entry{}, nil
	}
	entries, err := repo.Entries(ctx, commit)
	return byPath(entries), err
}

func byPath(entries []source.Entry) map[string]source.Entry {
	files := map[string]source.Entry{}
	for _, entry := range entries {
		files[entry.Path] = entry
	}
	return files
}

// Tree rebuilds the files in memory. It fetches the base if repo lacks it, and writes nothing else. A file that was left out is read from
// the working tree, if it has been changed or added there; local names those.
func (s Source) Tree(ctx context.Context, repo *git.Repo) (tree *source.Tree, local []string, err error) {
	if s.Commit == "" {
		return source.NewTree(nil, nil), nil, nil
	}
	if _, found := repo.Commit(ctx, s.Base); s.Base != "" && !found && repo.Fetch(ctx, s.Base) != nil {
		// Some servers refuse to fetch a commit by its id.
		err := repo.FetchHistory(ctx)
		if _, found := repo.Commit(ctx, s.Base); !found {
			return nil, nil, fmt.Errorf("this clone lacks commit %s, which the record needs: %w", s.Base, cmp.Or(err, fmt.Errorf("%s doesn't have it", git.Origin)))
		}
	}
	files, err := filesOf(ctx, repo, s.Base)
	if err != nil {
		return nil, nil, err
	}
	blobs, bytesLeft := patchedBlobs{repo, map[string][]byte{}}, int64(maxPatchSize)
	for _, file := range s.Files {
		entry, content, err := file.open(bytesLeft)
		if err != nil {
			return nil, nil, fmt.Errorf("the record's copy of %s is damaged: %w", file.Path, err)
		}
		if files[file.Path], bytesLeft = entry, bytesLeft-int64(len(content)); file.Mode == deleted {
			delete(files, file.Path)
		} else {
			blobs.contents[entry.ID] = content
		}
	}
	if local, err = s.addLocalCopies(ctx, repo, files, blobs); err != nil {
		return nil, nil, err
	}
	tree = source.NewTree(slices.Collect(maps.Values(files)), blobs)
	tree.Commit, tree.Dirty, tree.LFS = s.Commit, s.Dirty || len(local) > 0, repo.LFS(s.Base)
	return tree, local, nil
}

func (s Source) addLocalCopies(ctx context.Context, repo *git.Repo, files map[string]source.Entry, blobs patchedBlobs) (local []string, err error) {
	if len(s.LeftOut) == 0 {
		return nil, nil
	}
	working, err := repo.WorkingTree(ctx)
	if err != nil {
		return nil, nil //nolint:nilerr // A bare clone has no copies, and the caller says that they are missing.
	}
	copies := byPath(working.Files())
	for _, name := range s.LeftOut {
		if entry, exists := copies[name]; exists && entry.Kind == source.File && entry.ID != files[name].ID {
			if blobs.contents[entry.ID], err = working.Blob(entry.ID); err != nil {
				return nil, err
			}
			files[name], local = entry, append(local, name)
		}
	}
	return local, nil
}

func (f File) open(bytesLeft int64) (entry source.Entry, content []byte, err error) {
	entry = source.Entry{Path: f.Path, ID: f.ID, Executable: f.Mode == "executable"}
	entry.Kind = map[string]source.Kind{"link": source.Symlink, "submodule": source.Submodule}[f.Mode]
	if f.Mode == deleted || entry.Kind == source.Submodule {
		return entry, nil, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(f.Gzip))
	if err != nil {
		return entry, nil, err
	}
	if content, err = io.ReadAll(io.LimitReader(reader, bytesLeft+1)); err != nil {
		return entry, nil, err
	}
	// The result cache trusts blob ids, so a wrong id would corrupt later runs.
	if int64(len(content)) > bytesLeft || git.BlobID(content, len(f.ID) == 2*sha256.Size) != f.ID {
		return entry, nil, fmt.Errorf("its content doesn't match the blob id %s", f.ID)
	}
	return entry, content, nil
}

type patchedBlobs struct {
	repo     *git.Repo
	contents map[string][]byte
}

func (p patchedBlobs) Blob(id string) ([]byte, error) {
	if content, ok := p.contents[id]; ok {
		return content, nil
	}
	return p.repo.Blob(id)
}
