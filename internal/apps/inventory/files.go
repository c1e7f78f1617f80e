package inventory

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice-run/sluice/internal/model/source"
)

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

func readFromTree(reader *source.Reader, location string) (files []source.Content, err error) {
	if !fs.ValidPath(location) {
		return nil, fs.ErrNotExist
	}
	names, err := reader.Walk(location, func(name string, isDir bool) bool { return !isDir && !isManifest(name) })
	for i := 0; err == nil && i < len(names); i++ {
		var content source.Content
		content, err = reader.ReadFile(names[i])
		files = append(files, content)
	}
	return files, err
}

func readFromDisk(dir, location string) (files []source.Content, err error) {
	if !filepath.IsAbs(location) {
		location = filepath.Join(dir, location)
	}
	root, err := filepath.EvalSymlinks(location)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name != root && !isManifest(name) {
			return err
		}
		data, err := os.ReadFile(name)
		files = append(files, source.Content{Path: name, Data: data})
		return err
	})
	return files, err
}
