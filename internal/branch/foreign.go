package branch

import (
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

// checkForeignFiles fails if the update would replace a file that Sluice didn't write. It also warns about foreign
// files that Argo CD would sync, and about hand edits that the update leaves in place.
func (u *updater) checkForeignFiles() error {
	folders := map[FilePath]bool{}
	for at := range u.Written {
		for at.Path = path.Dir(at.Path); at.Path != "." && !folders[at]; at.Path = path.Dir(at.Path) {
			folders[at] = true
		}
	}
	var foreign []FilePath
	for at := range u.From.Present {
		if u.From.Written[at] == "" {
			foreign = append(foreign, at)
		}
	}
	slices.SortFunc(foreign, FilePath.compare)
	for _, at := range foreign {
		if blocks, err := u.isInTheWay(at, folders); err != nil {
			return err
		} else if blocks {
			return finding.Errorf(ruleForeign, "%s is in the way, and Sluice didn't write it", at.Path).
				Fix("Move or delete it, or publish somewhere else.")
		}
		folder := FilePath{at.Branch, path.Dir(at.Path)}
		if u.Written[at] == "" && folders[folder] && isSynced(at.Path) {
			u.report(application.ID{}, finding.Warningf(ruleForeign, "Argo CD syncs a file on branch %s that Sluice neither wrote nor checked", at.Branch).About(at.Path).
				Fix("Move it into the source, or out of that folder."))
		}
	}
	for at, blob := range u.Written {
		if _, edited := u.Edits[at]; !edited && u.From.Present[at] != blob {
			u.report(locate(at.Path).id, finding.Warningf(ruleEdited, "a file on branch %s was changed by hand, and stays so until a run publishes its Application", at.Branch).About(at.Path).
				Fix("Make the change in the source."))
		}
	}
	return nil
}

// isInTheWay reports whether a foreign file is where the update needs a file or a folder, or is below a path that it edits.
func (u *updater) isInTheWay(at FilePath, folders map[FilePath]bool) (bool, error) {
	if _, replaced := u.Edits[at]; replaced && path.Base(at.Path) != metadataName {
		ours, err := hasHeader(u.Drafts, u.From.Present[at])
		return !ours, err
	}
	if folders[at] {
		return true, nil
	}
	for at.Path = path.Dir(at.Path); at.Path != "."; at.Path = path.Dir(at.Path) {
		if _, replaced := u.Edits[at]; replaced {
			return true, nil
		}
	}
	return false, nil
}

// isSynced reports whether Argo CD would read the file if an Application pointed at its folder.
func isSynced(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name)) &&
		(strings.HasPrefix(name, rootFolder+"/") || locate(path.Dir(name)+"/any.yaml").role != foreignFile)
}
