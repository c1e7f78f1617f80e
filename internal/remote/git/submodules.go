package git

import (
	"bytes"
	"context"
	"strings"
)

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

// relativeTo resolves url against parent. Like git, it treats parent as a folder.
func relativeTo(parent, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	parent = strings.TrimRight(parent, "/") + "/"
	for {
		rest, isAbove := strings.CutPrefix(strings.TrimPrefix(url, "./"), "../")
		if url = rest; !isAbove {
			return parent + url
		}
		parent = strings.TrimSuffix(parent, "/")
		parent = parent[:strings.LastIndexAny(parent, "/:")+1]
	}
}
