package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxFileSize is the same limit as for a file that is read from git.
const maxFileSize = 100 << 20

// OnDisk returns a Tree of the files and links below dir, except .git. The files must not change while the Tree is in use.
func OnDisk(dir string) (*Tree, error) {
	blobs := diskBlobs{os.DirFS(dir), map[string]Entry{}}
	var entries []Entry
	err := fs.WalkDir(blobs.files, ".", func(name string, found fs.DirEntry, err error) error {
		switch {
		case err == nil && found.Name() == ".git" && found.IsDir():
			return fs.SkipDir
		case err != nil || found.Name() == ".git" || found.Type()&^fs.ModeSymlink != 0:
			return err
		}
		entry, err := blobs.entry(name)
		entries, blobs.byID[entry.ID] = append(entries, entry), entry
		return err
	})
	return NewTree(entries, blobs), err
}

type diskBlobs struct {
	files fs.FS
	byID  map[string]Entry
}

func (d diskBlobs) entry(name string) (Entry, error) {
	info, err := fs.Lstat(d.files, name)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Path: name, Kind: Symlink}
	if info.Mode().IsRegular() {
		entry.Kind, entry.Executable = File, info.Mode()&0o100 != 0
	}
	content, err := d.open(entry)
	if err != nil {
		return Entry{}, err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	entry.ID = fmt.Sprintf("%x", hash.Sum(nil))
	return entry, errors.Join(err, content.Close())
}

func (d diskBlobs) open(entry Entry) (io.ReadCloser, error) {
	if entry.Kind != Symlink {
		return d.files.Open(entry.Path)
	}
	target, err := fs.ReadLink(d.files, entry.Path)
	return io.NopCloser(strings.NewReader(filepath.ToSlash(target))), err
}

func (d diskBlobs) Blob(id string) ([]byte, error) {
	content, err := d.open(d.byID[id])
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	data, err := io.ReadAll(io.LimitReader(content, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("is over the limit of %d MiB", maxFileSize>>20)
	}
	return data, err
}
