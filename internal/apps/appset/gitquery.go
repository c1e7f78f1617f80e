package appset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// gitQuery is the listing that a git generator needs from a repository. If Directories is set, Files is ignored.
type gitQuery struct {
	URL         string       `json:"repoURL"`
	Revision    string       `json:"revision"`
	Directories []gitPattern `json:"directories"`
	Files       []gitPattern `json:"files"`
}

type gitPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

// gitEntry is a folder or file that a query matched. For a file, ID identifies its content in worker.Files.
type gitEntry struct{ Path, ID string }

func (q gitQuery) key() string {
	key := fmt.Sprintf("%q %q %d", q.URL, q.Revision, len(q.Directories))
	for _, pattern := range slices.Concat(q.Directories, q.Files) {
		key += fmt.Sprintf(" %q %t", pattern.Path, pattern.Exclude)
	}
	return key
}

func (q gitQuery) equal(other gitQuery) bool {
	return q.URL == other.URL && q.Revision == other.Revision && slices.Equal(q.Directories, other.Directories) && slices.Equal(q.Files, other.Files)
}

func (q gitQuery) run(ctx context.Context, options Options, files worker.Files) ([]gitEntry, error) {
	tree, err := options.Tree(ctx, q.URL, q.Revision)
	if err != nil {
		return nil, err
	}
	if options.Edits != nil {
		q.Directories, q.Files = restored(q.Directories, options.Edits), restored(q.Files, options.Edits)
	}
	if len(q.Directories) > 0 {
		return directories(tree, q.Directories)
	}
	match := byPathspec
	if options.NewGlobbing {
		match = byGlob
	}
	excluded := map[string]bool{}
	for _, pattern := range q.Files {
		names, err := match(tree, pattern.Path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			excluded[name] = excluded[name] || pattern.Exclude
		}
	}
	var found []gitEntry
	for _, name := range sortedKeys(excluded) {
		if !excluded[name] {
			content, err := tree.Reader().ReadFile(name)
			if err != nil {
				return nil, err
			}
			if options.Edits != nil {
				content.Data = options.Edits.Read(tree, content)
			}
			found = append(found, gitEntry{name, files.Add(content.Data)})
		}
	}
	return found, nil
}

func restored(patterns []gitPattern, edits Edits) (all []gitPattern) {
	for _, pattern := range patterns {
		all = append(all, gitPattern{edits.Restore(pattern.Path), pattern.Exclude})
	}
	return all
}

func directories(tree *source.Tree, patterns []gitPattern) (found []gitEntry, err error) {
	for _, pattern := range patterns {
		// Argo CD ignores a malformed pattern, and so deletes the Applications that it was meant to match. Sluice fails instead.
		if _, err := path.Match(pattern.Path, ""); err != nil {
			return nil, badPattern(pattern.Path, "is malformed")
		}
	}
	for entry := range tree.All(".") {
		if entry.Kind != source.Dir && entry.Kind != source.Submodule || strings.Contains("/"+entry.Path, "/.") {
			continue
		}
		var included, excluded bool
		for _, pattern := range patterns {
			if matched, _ := path.Match(pattern.Path, entry.Path); matched {
				included, excluded = true, excluded || pattern.Exclude
			}
			if entry.Kind == source.Submodule && !pattern.Exclude && reachesInto(pattern.Path, entry.Path) {
				return nil, badPattern(pattern.Path, "reaches into the submodule "+entry.Path+", which Sluice doesn't read")
			}
		}
		if included && !excluded {
			found = append(found, gitEntry{Path: entry.Path})
		}
	}
	return found, nil
}

func reachesInto(pattern, dir string) bool {
	segments, depth := strings.Split(pattern, "/"), strings.Count(dir, "/")+1
	matched, _ := path.Match(strings.Join(segments[:min(depth, len(segments))], "/"), dir)
	return matched && len(segments) > depth
}

func byGlob(tree *source.Tree, pattern string) ([]string, error) {
	glob := path.Join(".", pattern)
	if !doublestar.ValidatePattern(glob) {
		return nil, badPattern(pattern, "is malformed")
	}
	base, _ := doublestar.SplitPattern(glob)
	names, err := tree.Reader().Walk(base, func(name string, isDir bool) bool { return !isDir && !doublestar.MatchUnvalidated(glob, name) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return !doublestar.MatchUnvalidated(glob, name) }), err
}

func badPattern(pattern, problem string) error {
	return finding.Errorf(ruleGenerator, "a git generator's pattern %q %s", pattern, problem).Fix("Correct the pattern, which is relative to the repository's root.")
}

// byPathspec lists what git ls-files would: a file, everything in a folder, or the matches of a pattern whose * also matches slashes.
func byPathspec(tree *source.Tree, pattern string) (names []string, err error) {
	clean := path.Clean(pattern)
	switch {
	case strings.HasPrefix(pattern, ":"):
		return nil, badPattern(pattern, "uses git's pathspec magic, which Sluice doesn't read")
	case !fs.ValidPath(clean):
		return nil, badPattern(pattern, "leads outside the repository")
	}
	folder := strings.TrimPrefix(clean+"/", "./")
	if strings.HasSuffix(pattern, "/") {
		clean += "/"
	}
	wildcards, err := regexp.Compile(wildcardExpression(clean))
	if err != nil {
		return nil, badPattern(pattern, "is malformed")
	}
	for entry := range tree.All(fixedFolder(clean)) {
		if entry.Kind != source.Dir && (entry.Path == clean || strings.HasPrefix(entry.Path, folder) || wildcards.MatchString(entry.Path)) {
			names = append(names, entry.Path)
		}
	}
	return names, nil
}

// fixedFolder returns the folder before the first wildcard. Searching only there keeps a matrix over a thousand clusters fast.
func fixedFolder(pattern string) string {
	if wildcard := strings.IndexAny(pattern, `*?[\`); wildcard >= 0 {
		pattern = pattern[:wildcard]
	}
	return path.Dir(pattern)
}

// wildcardToken matches a bracket expression, an escaped character or a plain character.
var wildcardToken = regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]])*\]|\\.|.`)

func wildcardExpression(pattern string) string {
	return "(?s)^" + wildcardToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "*":
			return ".*"
		case token == "?":
			return "."
		case strings.HasPrefix(token, "[!"):
			return "[^" + token[2:]
		case strings.HasPrefix(token, "[") && token != "[":
			return token
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	}) + "$"
}
