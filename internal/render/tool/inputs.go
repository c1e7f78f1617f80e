package tool

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	ruleInput     = "exec-input"
	maxInputBytes = 1 << 30
)

// Inputs are the files of a repository that a tool receives. They are not read until Read is called.
type Inputs struct {
	Files []File
	tree  *source.Tree
}

// Select lists the files that match globs, or are in a folder that does. A glob that starts with ! excludes files.
// literal are more paths, without wildcards. Each glob and path must match a file. The error is a finding.
func Select(tree *source.Tree, globs []string, literal ...string) (Inputs, error) {
	var include, exclude []string
	for _, glob := range globs {
		if rest, isExclude := strings.CutPrefix(glob, "!"); isExclude {
			exclude = append(exclude, rest)
		} else {
			include = append(include, glob)
		}
	}
	reader, found := tree.Reader(), map[string]File{}
	for i, pattern := range slices.Concat(include, literal) {
		root, isGlob := pattern, i < len(include) && strings.ContainsAny(pattern, "*?[{")
		if isGlob {
			root, _ = doublestar.SplitPattern(pattern)
		}
		names, err := reader.Walk(root, func(name string, isDir bool) bool {
			return matchesAny(exclude, name) || isGlob && !isDir && !matchesAny([]string{pattern}, name)
		})
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(names) == 0 {
			return Inputs{}, finding.Errorf(ruleInput, "the input %s matches no file", pattern).Fix("Correct the path, which starts at the repository's root, or commit the file.")
		}
		if err != nil {
			return Inputs{}, finding.From(err, ruleInput).Fix(`Commit the file itself, or exclude it with "!PATH" in inputs.`)
		}
		for _, name := range names {
			entry, _ := reader.Stat(name) // The walk has just found it.
			found[name] = File{path.Clean(name), entry.ID, entry.Executable}
		}
	}
	inputs := Inputs{tree: tree}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		inputs.Files = append(inputs.Files, found[name])
	}
	return inputs, nil
}

// matchesAny reports whether one of globs matches a path or a folder above it.
func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

// Digest identifies the files' paths, modes and content.
func (in Inputs) Digest() string {
	parts := make([]string, 0, 2*len(in.Files))
	for _, file := range in.Files {
		if parts = append(parts, file.Path, file.ID); file.Executable {
			parts[len(parts)-1] += " executable"
		}
	}
	return reuse.Digest(parts)
}

// Read returns the files' content. The error is a finding.
func (in Inputs) Read() (worker.Files, error) {
	files, size := worker.Files{}, 0
	for _, file := range in.Files {
		content, err := in.tree.Reader().ReadFile(file.Path)
		if err != nil {
			return nil, finding.From(err, ruleInput)
		}
		if size += len(content.Data); size > maxInputBytes {
			return nil, finding.Errorf(ruleInput, "the inputs are over the limit of %d MiB", maxInputBytes>>20).Fix("List only the files that the tool reads in inputs.")
		}
		files[file.ID] = content.Data
	}
	return files, nil
}

// AddPosition points a finding that has no file at the Tool's command setting.
func (t *Tool) AddPosition(err error) error {
	if f, ok := errors.AsType[finding.Finding](err); ok && f.File == "" {
		return f.At(t.File, t.Line)
	}
	return err
}
