package git

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"strings"
)

// AbsoluteURL resolves a URL that is a relative path against dir. As in git, anything with a colon before its first slash is not a path.
func AbsoluteURL(dir, url string) string {
	if before, _, hasColon := strings.Cut(url, ":"); hasColon && !strings.Contains(before, "/") || filepath.IsAbs(url) {
		return url
	}
	return filepath.Join(dir, url)
}

// SubmoduleURLs parses a .gitmodules file and maps each path to its URL. Relative URLs are resolved against parent.
func SubmoduleURLs(ctx context.Context, gitmodules []byte, parent string) (map[string]string, error) {
	repo, err := Scratch(ctx, "")
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	listing, err := repo.Exec(ctx, Command{Args: []string{"config", "--file", "-", "--no-includes", "--null", "--list"}, Stdin: bytes.NewReader(gitmodules)})
	settings, urls := map[string]string{}, map[string]string{}
	for record := range strings.SplitSeq(listing, "\x00") {
		key, value, _ := strings.Cut(record, "\n")
		settings[key] = value
	}
	for key, path := range settings {
		if section, isPath := strings.CutSuffix(key, ".path"); isPath && settings[section+".url"] != "" {
			urls[path] = relativeTo(parent, settings[section+".url"])
		}
	}
	return urls, err
}

var serverPart = regexp.MustCompile(`^[A-Za-z0-9+.-]+://[^/]*/`)

// relativeTo resolves url against parent. Like git, it treats parent as a folder.
func relativeTo(parent, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	// The URL must not climb into the host's name, or it could send the parent's credentials to another host.
	server := serverPart.FindString(parent + "/")
	parent = strings.TrimPrefix(strings.TrimRight(parent, "/")+"/", server)
	for {
		rest, isAbove := strings.CutPrefix(strings.TrimPrefix(url, "./"), "../")
		if url = rest; !isAbove {
			return server + parent + url
		}
		parent = strings.TrimSuffix(parent, "/")
		parent = parent[:strings.LastIndexAny(parent, "/:")+1]
	}
}
