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
	maxOutputBytes = 512 << 20
	maxOutputFiles = 100_000
)

// tempDir is the private folder in which one Request runs.
type tempDir struct {
	path, work, home, temp string
	orphanKiller           *orphanKiller
}

func newTempDir() (*tempDir, error) {
	created, err := os.MkdirTemp("", "sluice-tool-")
	if err != nil {
		return nil, err
	}
	// Programs print resolved paths, and on macOS the temporary folder is behind a symbolic link.
	root, err := filepath.EvalSymlinks(created)
	if err != nil {
		return nil, errors.Join(err, os.Remove(created))
	}
	d := &tempDir{root, filepath.Join(root, "work"), filepath.Join(root, "home"), filepath.Join(root, "tmp"), newOrphanKiller(root)}
	if err := errors.Join(os.Mkdir(d.work, 0o700), os.Mkdir(d.home, 0o700), os.Mkdir(d.temp, 0o700)); err != nil {
		d.remove()
		return nil, err
	}
	return d, nil
}

func (d *tempDir) remove() {
	defer d.orphanKiller.stop()
	if os.RemoveAll(d.path) == nil {
		return
	}
	// Some programs, Go among them, leave folders that can't be written to.
	_ = filepath.WalkDir(d.path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(d.path)
}

func (d *tempDir) writeInputs(request Request, files worker.Files) error {
	root, err := os.OpenRoot(d.work)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	created := map[string]bool{}
	add := func(file File, content []byte) (err error) {
		if folder := path.Dir(file.Path); !created[folder] {
			created[folder], err = true, root.MkdirAll(folder, 0o755)
		}
		if err = cmp.Or(err, write(root, file, content)); err != nil {
			return fmt.Errorf("can't receive the input %s: %w", file.Path, err)
		}
		return nil
	}
	for _, file := range request.Files {
		content, sent := files[file.ID]
		if !sent {
			return fmt.Errorf("can't receive the input %s: it was not sent to the worker", file.Path)
		}
		if err := add(file, content); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(request.InlineFiles)) {
		if err := add(File{Path: name}, request.InlineFiles[name]); err != nil {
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
	defer blockForks(file.Executable)()
	// O_EXCL stops one input from overwriting another, which can happen if their paths differ only in case.
	out, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	return cmp.Or(err, out.Close())
}

// readOutputs reads the files at or below outputs. It doesn't follow symbolic links out of the folder.
func (d *tempDir) readOutputs(outputs []string) (map[string][]byte, error) {
	if len(outputs) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(d.work)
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
			return fmt.Errorf("%s is not a regular file", name)
		}
		if size += info.Size(); size > maxOutputBytes || len(found) == maxOutputFiles {
			return fmt.Errorf("they are over the limit of %d MiB or %d files", maxOutputBytes>>20, maxOutputFiles)
		}
		found[name], err = root.ReadFile(name)
		return err
	}
	for _, output := range outputs {
		if _, err := root.Lstat(output); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := fs.WalkDir(root.FS(), output, visit); err != nil {
			return nil, fmt.Errorf("wrote outputs that can't be read: %w", err)
		}
	}
	return found, nil
}
