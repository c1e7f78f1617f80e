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

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// Source is the files that a run read: those of a commit that will stay within reach, and how its own differed.
type Source struct {
	// Commit is the run's own, which nobody may be able to fetch later.
	Commit string `json:"commit,omitempty"`
	// Base is on the source branch. If it is empty, Files are all that there are.
	Base  string `json:"base,omitempty"`
	Files []File `json:"files,omitempty"`
	// Dirty is whether Files include changes that were not committed.
	Dirty bool `json:"dirty,omitempty"`
	// Untracked are files that the run could see, and that are left out: git doesn't know them, and they may be secret.
	Untracked []string `json:"untracked,omitempty"`
}

// File is a path that differs from the base's.
type File struct {
	Path string `json:"path"`
	// Mode is file, executable, link, submodule or deleted.
	Mode string `json:"mode"`
	// ID is git's for the content, which Gzip holds.
	ID   string `json:"id,omitempty"`
	Gzip []byte `json:"gzip,omitempty"`
}

const (
	largestPatch = 32 << 20
	deleted      = "deleted"
)

func modeOf(e source.Entry) string {
	if e.Executable {
		return "executable"
	}
	return map[source.Kind]string{source.File: "file", source.Symlink: "link", source.Submodule: "submodule"}[e.Kind]
}

// Capture describes tree, a revision of repo. On an error the Source has the commit alone.
func Capture(ctx context.Context, repo *git.Repo, tree *source.Tree, branch string) (Source, error) {
	alone := Source{Commit: tree.Commit, Base: tree.Commit}
	if repo == nil || tree.Commit == "" {
		return alone, nil
	}
	s := Source{Commit: tree.Commit, Base: repo.Lasting(ctx, tree.Commit, branch), Dirty: tree.Dirty}
	if s.Base == s.Commit && !s.Dirty {
		return s, nil
	}
	base, err := filesOf(ctx, repo, s.Base)
	if err != nil {
		return alone, err
	}
	files := byPath(tree.Files())
	if s.Dirty {
		tracked, err := repo.Tracked(ctx)
		if err != nil {
			return alone, err
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if !tracked[name] {
				s.Untracked = append(s.Untracked, name)
				delete(files, name)
			}
		}
		const mostNamed = 100
		s.Untracked = s.Untracked[:min(len(s.Untracked), mostNamed)]
	}
	if s.Files, err = differences(tree, base, files); err != nil {
		return alone, err
	}
	return s, nil
}

func differences(tree *source.Tree, base, now map[string]source.Entry) (files []File, err error) {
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
			if size += len(content); size > largestPatch {
				return nil, fmt.Errorf("the files that differ from the source branch's are over %d MiB", largestPatch>>20)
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
	// It writes to memory.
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

// Tree rebuilds the files in memory. It fetches the base if repo lacks it, and writes nothing else.
func (s Source) Tree(ctx context.Context, repo *git.Repo) (*source.Tree, error) {
	if s.Commit == "" {
		return source.NewTree(nil, nil), nil
	}
	if _, found := repo.Commit(ctx, s.Base); s.Base != "" && !found && repo.Fetch(ctx, s.Base) != nil {
		// Some servers won't be asked for a commit by its id.
		err := repo.FetchHistory(ctx)
		if _, found := repo.Commit(ctx, s.Base); !found {
			return nil, fmt.Errorf("this clone lacks commit %s, which the record builds on: %w", s.Base, cmp.Or(err, fmt.Errorf("%s doesn't have it", git.Origin)))
		}
	}
	files, err := filesOf(ctx, repo, s.Base)
	if err != nil {
		return nil, err
	}
	blobs, room := patched{repo, map[string][]byte{}}, int64(largestPatch)
	for _, file := range s.Files {
		entry, content, err := file.open(room)
		if err != nil {
			return nil, fmt.Errorf("the record's copy of %s is damaged: %w", file.Path, err)
		}
		if files[file.Path], room = entry, room-int64(len(content)); file.Mode == deleted {
			delete(files, file.Path)
		} else {
			blobs.contents[entry.ID] = content
		}
	}
	tree := source.NewTree(slices.Collect(maps.Values(files)), blobs)
	tree.Commit, tree.Dirty = s.Commit, s.Dirty
	return tree, nil
}

func (f File) open(room int64) (entry source.Entry, content []byte, err error) {
	entry = source.Entry{Path: f.Path, ID: f.ID, Executable: f.Mode == "executable"}
	entry.Kind = map[string]source.Kind{"link": source.Symlink, "submodule": source.Submodule}[f.Mode]
	if f.Mode == deleted || entry.Kind == source.Submodule {
		return entry, nil, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(f.Gzip))
	if err != nil {
		return entry, nil, err
	}
	if content, err = io.ReadAll(io.LimitReader(reader, room+1)); err != nil {
		return entry, nil, err
	}
	// Results are cached by id, so a false one would spoil later runs.
	if int64(len(content)) > room || git.BlobID(content, len(f.ID) == 2*sha256.Size) != f.ID {
		return entry, nil, fmt.Errorf("it doesn't have the id %s", f.ID)
	}
	return entry, content, nil
}

type patched struct {
	repo     *git.Repo
	contents map[string][]byte
}

func (p patched) Blob(id string) ([]byte, error) {
	if content, ok := p.contents[id]; ok {
		return content, nil
	}
	return p.repo.Blob(id)
}
