package publish

import (
	"context"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/task"
)

// changedSecrets finds the secrets that a source commit's message may quote: those of the Applications whose inputs changed.
// The command's set won't do for text on the branch, because what else it has depends on the cache.
type changedSecrets struct {
	reusable branch.Reusable
	found    []foundSecret
}

type foundSecret struct {
	app         application.ID
	inputDigest string
	document    *manifest.Document
	scan        secret.Scan
}

// add does nothing if c is nil.
func (c *changedSecrets) add(ctx context.Context, result task.Result) {
	if c == nil || c.reusable.Blobs(result.App.ID(), result.InputDigest) != nil {
		return
	}
	complete := result.Complete(ctx)
	for _, objects := range [][]manifest.Object{complete.Objects, complete.Omitted} {
		for _, object := range objects {
			if scan := secret.ScanDocument(object.Document); len(scan.Matches) > 0 {
				c.found = append(c.found, foundSecret{result.App.ID(), result.InputDigest, object.Document, scan})
			}
		}
	}
}

// addTo adds the secrets of the Applications whose inputs are not those in the published state, and returns set.
func (c *changedSecrets) addTo(set *redact.Set, published branch.State) *redact.Set {
	for _, f := range c.found {
		if state, _ := published.Application(f.app); f.inputDigest == "" || f.inputDigest != state.InputDigest {
			f.scan.AddTo(set, f.document)
		}
	}
	return set
}
