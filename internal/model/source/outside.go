package source

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/trust"
)

// AllowFile returns a finding if location is not in Tree, and may not be read from the disk. It is relative to dir.
func (s *Source) AllowFile(dir, location string) error {
	if name := s.onDisk(dir, location); name != "" {
		return s.Trust.Allow(trust.Access{Kind: trust.File, Name: name})
	}
	return nil
}

// onDisk returns the absolute path of location, or "" if Tree has it.
func (s *Source) onDisk(dir, location string) string {
	if inTree := path.Clean(filepath.ToSlash(location)); fs.ValidPath(inTree) {
		// An empty location is the top of the tree.
		if _, err := s.Tree.Reader().Stat(inTree); err == nil {
			return ""
		}
	}
	if filepath.IsAbs(location) {
		return location
	}
	return filepath.Join(dir, location)
}

// RecordFile adds a file or folder to Inputs, unless the source commit has it. location is relative to dir, and name
// says what the file is for. digest is that of what the run read, and reread makes it anew.
func (s *Source) RecordFile(name, dir, location, digest string, reread func() (string, error)) {
	if location = s.onDisk(dir, location); location == "" {
		return
	}
	in := input.Input{Name: name, Value: digest, Kind: input.Copy}
	// A pipe can be read only once.
	if info, err := os.Stat(location); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		in.Copied = LastWritten(location)
		in.Reread = func(context.Context) (string, error) { return reread() }
	}
	s.Inputs.Add(in)
}

// Reproducible archives and images give every file a fixed date, such as 1970, 1980 or 2010.
const lastPlaceholderYear = 2010

// LastWritten returns the latest modification time of some files, folders and links, or zero if none has a real one.
func LastWritten(locations ...string) (latest time.Time) {
	note := func(info fs.FileInfo, err error) {
		if err == nil && info.ModTime().After(latest) && info.ModTime().UTC().Year() > lastPlaceholderYear {
			latest = info.ModTime()
		}
	}
	for _, location := range locations {
		note(os.Lstat(location))
		note(os.Stat(location))
		// This fails for anything but a folder.
		_ = fs.WalkDir(os.DirFS(location), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
			note(os.Stat(filepath.Join(location, name)))
			return err
		})
	}
	return latest
}
