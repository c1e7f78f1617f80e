package branch

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	ruleEdited  = "publish-edited"
	ruleForeign = "publish-foreign-file"
)

// respectOthers fails a plan that would replace a file that Sluice didn't write, and reports what people left on the branch.
func (p *planner) respectOthers(context.Context) error {
	folders := map[Place]bool{}
	for at := range p.Written {
		for at.Path = path.Dir(at.Path); at.Path != "." && !folders[at]; at.Path = path.Dir(at.Path) {
			folders[at] = true
		}
	}
	var foreign []Place
	for at := range p.from.Present {
		if p.from.Written[at] == "" {
			foreign = append(foreign, at)
		}
	}
	slices.SortFunc(foreign, Place.compare)
	for _, at := range foreign {
		if blocks, err := p.blocks(at, folders); err != nil {
			return err
		} else if blocks {
			return finding.Errorf(ruleForeign, "%s is in the way, and Sluice didn't write it", at.Path).
				Fix("Move or delete it, or publish somewhere else.")
		}
		folder := Place{at.Branch, path.Dir(at.Path)}
		if p.Written[at] == "" && folders[folder] && isSynced(at.Path) {
			p.note(application.ID{}, finding.Warningf(ruleForeign, "Argo CD syncs a file on branch %s that Sluice neither wrote nor checked", at.Branch).About(at.Path).
				Fix("Move it into the source, or out of that folder."))
		}
	}
	for at, id := range p.Written {
		if _, edited := p.Edits[at]; !edited && p.from.Present[at] != id {
			p.note(locate(at.Path).id, finding.Warningf(ruleEdited, "a file on branch %s was changed by hand, and stays so until a run publishes its Application", at.Branch).About(at.Path).
				Fix("Make the change in the source."))
		}
	}
	return nil
}

// blocks reports whether a foreign file stands where the plan puts a file or folder, or below where it puts or deletes a file.
func (p *planner) blocks(at Place, folders map[Place]bool) (bool, error) {
	if _, replaced := p.Edits[at]; replaced && path.Base(at.Path) != metadataName {
		ours, err := hasHeader(p.fleet.store, p.from.Present[at])
		return !ours, err
	}
	if folders[at] {
		return true, nil
	}
	for at.Path = path.Dir(at.Path); at.Path != "."; at.Path = path.Dir(at.Path) {
		if _, replaced := p.Edits[at]; replaced {
			return true, nil
		}
	}
	return false, nil
}

// isSynced reports whether Argo CD would read a file, were its folder in use.
func isSynced(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name)) &&
		(strings.HasPrefix(name, rootFolder+"/") || locate(path.Dir(name)+"/any.yaml").role != foreignFile)
}
