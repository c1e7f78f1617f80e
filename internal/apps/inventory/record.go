package inventory

import (
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
)

// ReadFor is Read for a task. If the inventory is not in the source commit, it becomes one of the source's Inputs.
func ReadFor(src *source.Source, dir, location string) (Inventory, error) {
	if err := src.AllowFile(dir, location); err != nil {
		return nil, err
	}
	found, err := Read(src.Tree.Reader(), dir, location)
	if err == nil || found != nil {
		// An export's text changes with every resourceVersion and heartbeat, so the digest is of the clusters.
		src.RecordFile("the inventory", dir, location, input.Digest(found), func() (string, error) {
			now, err := Read(src.Tree.Reader(), dir, location)
			if now != nil {
				// A run goes on with the entries that can be read.
				err = nil
			}
			return input.Digest(now), err
		})
	}
	return found, err
}
