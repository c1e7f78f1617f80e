package git

import (
	"cmp"
	"regexp"
)

// BlockedFile is a place where a host's push protection found a secret.
type BlockedFile struct {
	Path, Line string
	// AllowURL is the host's page for allowing the secret, if it names one.
	AllowURL string
}

var (
	// GitHub writes "path: FILE:LINE", GitLab "-- FILE:LINE", and Azure DevOps "paths: /FILE(LINE,COLUMNS)".
	blockedFile = regexp.MustCompile(`(?:^|\s)(?:paths?:|--)\s+/?([^:\s][^:\n]*?)(?::(\d+)\b|\((\d+),[\d-]+\))`)
	allowURL    = regexp.MustCompile(`https://[\w./:-]+/secret-scanning/unblock-secret/\w+`)
)

// BlockedFiles returns the files that the error of a refused push names.
func BlockedFiles(refusal string) (files []BlockedFile) {
	for _, at := range blockedFile.FindAllStringIndex(refusal, -1) {
		match := blockedFile.FindStringSubmatch(refusal[at[0]:at[1]])
		files = append(files, BlockedFile{match[1], cmp.Or(match[2], match[3]), allowURL.FindString(refusal[at[1]:])})
	}
	return files
}
