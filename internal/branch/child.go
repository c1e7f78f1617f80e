package branch

import (
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// PlaceholderURL stands for a repository whose URL isn't known.
const PlaceholderURL = "https://example.invalid/set-repo_url.git"

// NoRepoURL is the warning that goes with PlaceholderURL.
func NoRepoURL() finding.Finding {
	return finding.Warningf("publish-repo-url", "the Argo CD Applications have a placeholder for the repository's URL").
		Fix("Add a remote named origin, or set the variable repo_url.")
}

// Pointer returns the Argo CD Application that syncs app's folder of the branch, for a parent to hold.
func (l Layout) Pointer(app *application.Application) (*manifest.Document, error) {
	return l.pointer(app, l.Branch, false)
}
