package tool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	maxOutputs     = 512 << 20
	maxOutputFiles = 100_000
)

// scratch is the private folder of one Request.
type scratch struct {
	top, work, home, temp string
	warden                *warden
}

func newScratch() (*scratch, error) {
	made, err := os.MkdirTemp("", "sluice-tool-")
	if err != nil {
		return nil, err
	}
	// Programs print the real path, and on macOS the temporary folder is behind a link.
	top, err := filepath.EvalSymlinks(made)
	if err != nil {
		return nil, errors.Join(err, os.Remove(made))
	}
	s := &scratch{top, filepath.Join(top, "work"), filepath.Join(top, "home"), filepath.Join(top, "tmp"), newWarden(top)}
	if err := errors.Join(os.Mkdir(s.work, 0o700), os.Mkdir(s.home, 0o700), os.Mkdir(s.temp, 0o700)); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *scratch) remove() {
	defer s.warden.dismiss()
	if os.RemoveAll(s.top) == nil {
		return
	}
	// Some programs, Go among them, leave folders that can't be written to.
	_ = filepath.WalkDir(s.top, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(s.top)
}

func (s *scratch) layOut(request Request, files worker.Files) error {
	root, err := os.OpenRoot(s.work)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	made := map[string]bool{}
	add := func(file File, content []byte) (err error) {
		if folder := path.Dir(file.Path); !made[folder] {
			made[folder], err = true, root.MkdirAll(folder, 0o755)
		}
		if err = cmp.Or(err, write(root, file, content)); err != nil {
			return fmt.Errorf("can't be given %s: %w", file.Path, err)
		}
		return nil
	}
	for _, file := range request.Files {
		content, sent := files[file.ID]
		if !sent {
			return fmt.Errorf("can't be given %s: the worker doesn't have it", file.Path)
		}
		if err := add(file, content); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(request.Texts)) {
		if err := add(File{Path: name}, request.Texts[name]); err != nil {
			return err
		}
	}
	return root.MkdirAll(cmp.Or(request.Dir, "."), 0o755)
}

func write(root *os.Root, file File, content []byte) error {
	mode := os.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	defer holdForks(file.Executable)()
	// Two inputs on one path, as those that differ only in case may be, must not hide each other.
	out, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	return cmp.Or(err, out.Close())
}

// collect reads the files at and below outputs. It follows no link out of the folder.
func (s *scratch) collect(outputs []string) (map[string][]byte, error) {
	if len(outputs) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(s.work)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	found, size := map[string][]byte{}, int64(0)
	visit := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := root.Stat(name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file", name)
		}
		if size += info.Size(); size > maxOutputs || len(found) == maxOutputFiles {
			return fmt.Errorf("they are over the limit of %d MiB or %d files", maxOutputs>>20, maxOutputFiles)
		}
		found[name], err = root.ReadFile(name)
		return err
	}
	for _, output := range outputs {
		if _, err := root.Lstat(output); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := fs.WalkDir(root.FS(), output, visit); err != nil {
			return nil, fmt.Errorf("left outputs that can't be taken: %w", err)
		}
	}
	return found, nil
}
