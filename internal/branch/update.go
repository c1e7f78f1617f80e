package branch

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Replacement replaces one Application's files. Before is nil for an addition, and After for a removal.
type Replacement struct {
	ID            application.ID
	Before, After *Application
	// ManifestsOnly leaves the Application's other files as they are.
	ManifestsOnly bool
	// KeepFolder leaves Before's folder on the branch as a kept folder, if the Application leaves it.
	KeepFolder bool
}

// Update is the change to the branches' files that a list of Replacements leads to.
type Update struct {
	// Written replaces Snapshot.Written.
	Written Files
	// Edits are the files that change. An empty blob id deletes a file.
	Edits Files
	// PendingBlobs holds the blobs that are new. Store them before committing Edits.
	PendingBlobs *PendingBlobs
	// Branches lists, for each Application whose files change, the branches where they do.
	Branches map[application.ID][]string
	Findings []Finding
	// Kept replaces State.Kept.
	Kept map[string]time.Time

	published *Fleet
}

// UpdateInput is what NewUpdate works from.
type UpdateInput struct {
	From                *Snapshot
	Published, Rendered *Fleet
	Scope               Scope
	// Hydrator, if set, describes the source commit for hydrator.metadata files.
	Hydrator *Hydrator
	// HeldForEdits are the Applications that the plan holds, with an error, to keep a hand edit.
	HeldForEdits []application.ID
	// OverwriteEdits is consent to undo hand edits of the files that belong to no Application.
	OverwriteEdits bool
	// Now is when the run started.
	Now time.Time
}

// updater collects an Update.
type updater struct {
	UpdateInput
	Update
	// reported has the hand edits that an error already names.
	reported map[FilePath]bool
	// replaced has the Applications whose records the update replaces.
	replaced map[application.ID]*Application
}

// NewUpdate lays out the files for replacements, and the files that lead Argo CD to them. It adds their content to
// pending, and stores nothing. It fails if a file that Sluice didn't write is in the way.
func NewUpdate(in UpdateInput, replacements []Replacement, pending *PendingBlobs) (Update, error) {
	u := &updater{in, Update{Written: maps.Clone(in.From.Written), Edits: Files{}, PendingBlobs: pending, Branches: map[application.ID][]string{}, published: in.Published}, map[FilePath]bool{}, map[application.ID]*Application{}}
	groups, hubs := newGroups(in.Published), maps.Clone(in.Published.Hubs)
	for _, r := range replacements {
		var old []FilePath
		files := Files{}
		if r.After != nil {
			for _, file := range r.After.Manifests {
				files[file.FilePath] = file.Blob
			}
		}
		if r.ManifestsOnly {
			for _, file := range r.Before.Manifests {
				old = append(old, file.FilePath)
			}
		} else if r.Before != nil {
			old = r.Before.paths
		}
		if r.KeepFolder {
			old = u.keepFolders(r, old, files)
		}
		if r.After != nil && !r.ManifestsOnly {
			if kept := in.Published.KeptFolder(r.ID, r.After); kept != nil {
				old = slices.Concat(old, kept.paths)
			}
			u.replaced[r.ID], hubs[r.ID.Cluster] = r.After, cmp.Or(in.Rendered.Hubs[r.ID.Cluster], hubs[r.ID.Cluster])
			if !r.After.State.Owner.HasParent() {
				files[FilePath{in.Rendered.Layout.Branch, argoFilePath(r.ID, u.assignGroup(groups, r))}] = r.After.argoBlob
			}
			if err := u.addMetadata(r, files); err != nil {
				return Update{}, err
			}
		}
		if branches := u.replace(r.ID, old, files); len(branches) > 0 {
			u.Branches[r.ID] = branches
		}
	}
	if err := u.replaceShared(hubs); err != nil {
		return Update{}, err
	}
	u.expireFolders()
	u.warnAboutEdits()
	err := u.checkForeignFiles()
	return u.Update, err
}

func (u *updater) report(id application.ID, f finding.Finding) {
	u.Findings = append(u.Findings, Finding{id, f})
}

// replace deletes the old files and writes the new ones. It returns the branches that this changes.
func (u *updater) replace(id application.ID, old []FilePath, files Files) (branches []string) {
	edit := func(at FilePath, blob string) {
		if u.From.Present[at] == blob {
			return
		}
		if u.Edits[at] = blob; !slices.Contains(branches, at.Branch) {
			branches = append(branches, at.Branch)
		}
	}
	for _, at := range old {
		if files[at] == "" {
			delete(u.Written, at)
			edit(at, "")
		}
	}
	for at, blob := range files {
		u.Written[at] = blob
		edit(at, blob)
	}
	for _, at := range old {
		if _, edited := u.Edits[at]; edited && u.From.Present[at] != u.From.Written[at] && path.Base(at.Path) != metadataName {
			u.report(id, finding.Warningf(RuleEdited, "a file on branch %s was changed by hand, and this run repairs it", at.Branch).About(at.Path).
				Fix("The run had consent, or the source now has the same objects. The branch's history has the edit."))
		}
	}
	return branches
}

// SameManifests reports whether r leaves the Application's manifests as Sluice last wrote them, in whichever of its folders.
func (s *Snapshot) SameManifests(r Replacement) bool {
	return r.Before != nil && r.After != nil && len(r.Before.Manifests) == len(r.After.Manifests) &&
		!slices.ContainsFunc(r.After.Manifests, func(f File) bool {
			return s.Written[FilePath{f.Branch, manifestsFolder(r.ID, r.Before.Suffix) + "/" + path.Base(f.Path)}] != f.Blob
		})
}

// SameArgoFile reports whether r leaves the file of the Argo CD Application as Sluice last wrote it.
func (s *Snapshot) SameArgoFile(r Replacement) bool {
	return slices.ContainsFunc(r.Before.paths, func(at FilePath) bool { return s.Written[at] == r.After.argoBlob })
}

// addMetadata adds an Application's hydrator.metadata to files. That file changes only when the manifests do.
func (u *updater) addMetadata(r Replacement, files Files) error {
	if u.Hydrator == nil {
		return nil
	}
	at := fileIn(r.After.folder(r.ID), metadataName)
	if files[at] = u.From.Written[at]; files[at] != "" && u.From.SameManifests(r) {
		return nil
	}
	content, err := Hydrator{RepoURL: u.Hydrator.RepoURL, DrySHA: cmp.Or(r.After.commit, u.Scope.SourceCommit)}.encode()
	files[at] = u.PendingBlobs.Add("", content)
	return err
}

// BlobChange is the blobs of an Application's manifests and Argo CD Application file, before and after an Update.
// A side is nil if the Application doesn't exist there.
type BlobChange struct {
	ID            application.ID
	Before, After []string
}

// RootChanges lists the files in argocd/root that are edited, under the name of the Application that syncs them.
// It leaves out those that come and go with their cluster.
func (u Update) RootChanges(from *Snapshot) (changes []BlobChange) {
	for _, at := range slices.SortedFunc(maps.Keys(u.Edits), FilePath.compare) {
		before, after, cluster := from.Present[at], u.Edits[at], locate(at.Path).id.Cluster
		if strings.HasPrefix(at.Path, rootFolder+"/") && cluster != "" && before != "" && before != NotAFile && after != "" {
			changes = append(changes, BlobChange{application.ID{Cluster: cluster, Name: parentName(at.Branch)}, []string{before}, []string{after}})
		}
	}
	return changes
}

// BlobChanges lists the Applications whose files differ from those present on the branch, in order of ID.
func (u Update) BlobChanges(from *Snapshot) (changes []BlobChange) {
	before, after := u.published, groupFiles(u.Written, u.Written)
	for _, id := range slices.SortedFunc(maps.Keys(u.Branches), application.ID.Compare) {
		changes = append(changes, BlobChange{id, before.Find(id).blobsIn(from.Present), after.Find(id).blobsIn(u.Written)})
	}
	return changes
}

func (a *Application) blobsIn(files Files) []string {
	if a == nil {
		return nil
	}
	blobs := []string{}
	for _, at := range a.paths {
		if blob := files[at]; blob != "" && blob != NotAFile && path.Base(at.Path) != metadataName {
			blobs = append(blobs, blob)
		}
	}
	return blobs
}

const ruleForeign = "publish-foreign-file"

// checkForeignFiles fails if the update would replace a file that Sluice didn't write. It also warns about foreign
// files that Argo CD would sync.
func (u *updater) checkForeignFiles() error {
	folders := map[FilePath]bool{}
	for at := range u.Written {
		for at.Path = path.Dir(at.Path); at.Path != "." && !folders[at]; at.Path = path.Dir(at.Path) {
			folders[at] = true
		}
	}
	var foreign []FilePath
	for at := range u.From.Present {
		if u.From.Written[at] == "" && u.Published.restored[at] == "" {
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
	return nil
}

// isInTheWay reports whether a foreign file is where the update needs a file or a folder, or is below a path that it edits.
func (u *updater) isInTheWay(at FilePath, folders map[FilePath]bool) (bool, error) {
	if _, replaced := u.Edits[at]; replaced && path.Base(at.Path) != metadataName {
		ours, err := hasHeader(u.PendingBlobs, u.From.Present[at])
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
