package secret

import (
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

var pathPlaceholder = regexp.MustCompile(`<path:[^#<>]+#[^<>]+>`)

// HasPlaceholder reports whether an object has a placeholder that argocd-vault-plugin fills at sync time.
func HasPlaceholder(d *manifest.Document) bool {
	return pathPlaceholder.Match(d.YAML) || slices.ContainsFunc(Values(d), pathPlaceholder.MatchString)
}
