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
	ruleInput = "exec-input"
	maxInputs = 1 << 30
)

// Inputs is a choice of a tree's files. Choosing reads none of them.
type Inputs struct {
	Files []File
	tree  *source.Tree
}

// Select finds the files that globs name: each a file or a folder, and left out if it starts with !.
// literal are paths to take as they are. It is a mistake for any to name nothing. The error is a finding.
func Select(tree *source.Tree, globs []string, literal ...string) (Inputs, error) {
	var wanted, unwanted []string
	for _, glob := range globs {
		if rest, isUnwanted := strings.CutPrefix(glob, "!"); isUnwanted {
			unwanted = append(unwanted, rest)
		} else {
			wanted = append(wanted, glob)
		}
	}
	reader, found := tree.Reader(), map[string]File{}
	for i, pattern := range slices.Concat(wanted, literal) {
		top, isGlob := pattern, i < len(wanted) && strings.ContainsAny(pattern, "*?[{")
		if isGlob {
			top, _ = doublestar.SplitPattern(pattern)
		}
		names, err := reader.Walk(top, func(name string, isDir bool) bool {
			return covers(unwanted, name) || isGlob && !isDir && !covers([]string{pattern}, name)
		})
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(names) == 0 {
			return Inputs{}, finding.Errorf(ruleInput, "the input %s names no file", pattern).Fix("Correct the path, which starts at the repository's root, or commit the file.")
		}
		if err != nil {
			return Inputs{}, finding.From(err, ruleInput).Fix(`Commit the content itself, or leave it out with "!PATH" in inputs.`)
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

// covers reports whether a glob names a path, or a folder above it.
func covers(globs []string, name string) bool {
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
		if size += len(content.Data); size > maxInputs {
			return nil, finding.Errorf(ruleInput, "the inputs are over the limit of %d MiB", maxInputs>>20).Fix("Name in inputs only what the tool reads.")
		}
		files[file.ID] = content.Data
	}
	return files, nil
}

// Locate puts a finding that has no place at the Tool's command.
func (t *Tool) Locate(err error) error {
	if f, ok := errors.AsType[finding.Finding](err); ok && f.File == "" {
		return f.At(t.File, t.Line)
	}
	return err
}
