package branch

import (
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleEdited is the rule of the findings about files that a person has changed on the branch.
const RuleEdited = "publish-edited"

// restoredFiles returns the files that have Sluice's header although the state says that it deleted them, as after a revert.
func (s *Snapshot) restoredFiles(blobs Reader) (Files, error) {
	restored, metadata, applications := Files{}, Files{}, map[application.ID]bool{}
	for at, blob := range s.Present {
		if _, isRecorded := s.State.Branches[at.Branch]; s.Written[at] != "" || !isRecorded {
			continue
		}
		l := locate(at.Path)
		if l.role == foreignFile || at.Path == metadataName {
			continue
		}
		if path.Base(at.Path) == metadataName {
			metadata[at] = blob
		} else if ours, err := hasHeader(blobs, blob); err != nil {
			return nil, err
		} else if ours {
			restored[at], applications[l.id] = blob, true
		}
	}
	maps.DeleteFunc(metadata, func(at FilePath, _ string) bool { return !applications[locate(at.Path).id] })
	maps.Copy(restored, metadata)
	return restored, nil
}

// presentOf returns files with their hand edits. A file that was deleted keeps its content.
func (s *Snapshot) presentOf(files Files) Files {
	present := maps.Clone(files)
	for at := range files {
		if blob := s.Present[at]; blob != "" && blob != NotAFile {
			present[at] = blob
		}
	}
	return present
}

// IsEdited reports whether a person has changed any of the files that r replaces, other than hydrator.metadata.
func (s *Snapshot) IsEdited(r Replacement) bool {
	return r.Before != nil && slices.ContainsFunc(r.Before.paths, func(at FilePath) bool {
		return s.Present[at] != s.Written[at] && path.Base(at.Path) != metadataName
	})
}

// PresentManifests returns the manifests that the branch has for a published Application, and whether a person has changed them.
func (s *Snapshot) PresentManifests(app *Application) (files []File, edited bool) {
	return s.present(app, manifestFile)
}

// LiveManifests returns the manifests that Argo CD syncs for a published Application, as far as its staging branch has other ones.
func (s *Snapshot) LiveManifests(app *Application) (files []File) {
	for _, file := range app.Manifests {
		if blob := s.Live[file.FilePath]; blob != "" && blob != NotAFile && blob != s.Present[file.FilePath] {
			files = append(files, File{FilePath: file.FilePath, Blob: blob})
		}
	}
	return files
}

// PresentArgoFile is like PresentManifests, for the file of the Argo CD Application.
func (s *Snapshot) PresentArgoFile(app *Application) (files []File, edited bool) {
	return s.present(app, argoFile)
}

func (s *Snapshot) present(app *Application, wanted role) (files []File, edited bool) {
	for _, at := range app.paths {
		if locate(at.Path).role != wanted || path.Base(at.Path) == metadataName {
			continue
		}
		blob := s.Present[at]
		if edited = edited || blob != s.Written[at]; blob != "" && blob != NotAFile && path.Base(at.Path) != keptName {
			files = append(files, File{FilePath: at, Blob: blob})
		}
	}
	return files, edited
}

// keepSharedEdits takes the files that a person has changed out of an update of the shared files, unless the update agrees with them.
func (u *updater) keepSharedEdits(old []FilePath, files Files) []FilePath {
	return slices.DeleteFunc(old, func(at FilePath) bool {
		present, cluster := u.From.Present[at], locate(at.Path).id.Cluster
		// A root file goes with the last Application of its cluster, whose removal had consent.
		if u.OverwriteEdits || present == u.From.Written[at] || present == files[at] || files[at] == "" && !u.hasArgoFiles(cluster) {
			return false
		}
		// It also comes back with an Application that has consent to come back.
		if present == "" && u.restoresArgoFile(cluster) {
			return false
		}
		delete(files, at)
		u.reported[at] = true
		u.report(application.ID{Cluster: cluster}, finding.Errorf(RuleEdited, "a file of Sluice's own Applications was changed by hand on branch %s, and stays as it is", at.Branch).About(at.Path).
			Fix("Undo the change once it is no longer needed, or run with --allow-removal to overwrite it."))
		return true
	})
}

// hasArgoFiles reports whether the branch has an Argo CD Application file for a cluster after the update.
func (u *updater) hasArgoFiles(cluster string) bool {
	for _, files := range []Files{u.From.Present, u.Edits} {
		for at := range files {
			if blob, changes := u.Edits[at]; (!changes || blob != "") && locate(at.Path).role == argoFile && locate(at.Path).id.Cluster == cluster {
				return true
			}
		}
	}
	return false
}

// restoresArgoFile reports whether the update writes an Argo CD Application file of a cluster that a person had deleted.
func (u *updater) restoresArgoFile(cluster string) bool {
	for at, blob := range u.Edits {
		if l := locate(at.Path); l.role == argoFile && l.id.Cluster == cluster && blob != "" && u.From.Present[at] == "" && u.From.Written[at] != "" {
			return true
		}
	}
	return false
}

// warnAboutEdits names the hand edits that stay, and that no error names.
func (u *updater) warnAboutEdits() {
	held := map[application.ID]bool{}
	for _, id := range u.HeldForEdits {
		held[id] = true
	}
	for at, blob := range u.From.withoutKept(u.Written) {
		if _, replaced := u.Edits[at]; !replaced && u.From.Present[at] != blob && !u.reported[at] && !held[locate(at.Path).id] && path.Base(at.Path) != metadataName {
			u.report(locate(at.Path).id, finding.Warningf(RuleEdited, "a file on branch %s was changed by hand, and stays so until a run publishes its Application", at.Branch).About(at.Path).
				Fix("Make the same change in the source."))
		}
	}
}
