package appset

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
)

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
