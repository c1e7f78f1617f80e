package source

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sluice-run/sluice/internal/model/input"
)

// RecordFile adds a file or folder to Inputs, unless the source commit has it. location is relative to dir, and name
// says what the file is for. digest is that of what the run read, and reread makes it anew.
func (s *Source) RecordFile(name, dir, location, digest string, reread func() (string, error)) {
	if inTree := path.Clean(filepath.ToSlash(location)); fs.ValidPath(inTree) {
		// An empty location is the top of the tree.
		if _, err := s.Tree.Reader().Stat(inTree); err == nil {
			return
		}
	}
	if !filepath.IsAbs(location) {
		location = filepath.Join(dir, location)
	}
	in := input.Input{Name: name, Value: digest, Kind: input.Copy}
	// A pipe can be read only once.
	if info, err := os.Stat(location); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		in.Reread = func(context.Context) (string, error) { return reread() }
	}
	s.Inputs.Add(in)
}
