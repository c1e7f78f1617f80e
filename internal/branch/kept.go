package branch

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// A live Application can name a folder that no Application on the branch names any more: until its parent syncs, and while
// its delete hooks run. Such a folder is kept as it is. Its marker file says so even if the state is lost.
const (
	keptName    = "_kept.yaml"
	keptContent = header + "# This folder is no longer updated. It stays because a live Application may still read it.\n"

	// Sluice can't see when a folder is no longer read. If one goes too soon, Argo CD shows an error and prunes nothing.
	maxKeptFolders = 20
	keepRemovedFor = 90 * 24 * time.Hour
)

// folderOf returns the folder that a file is in.
func folderOf(file FilePath) FilePath { return FilePath{file.Branch, path.Dir(file.Path)} }

func fileIn(folder FilePath, name string) FilePath {
	return FilePath{folder.Branch, folder.Path + "/" + name}
}

func markerIn(folder FilePath) FilePath { return fileIn(folder, keptName) }

// keptFolders returns the folders that have a marker in written. The value is false if a person has deleted the marker
// and left the manifests, as a revert does, so that the folder is in use again.
func keptFolders(written, present Files) map[FilePath]bool {
	kept := map[FilePath]bool{}
	for at := range written {
		if path.Base(at.Path) == keptName {
			kept[folderOf(at)] = true
		}
	}
	if len(kept) == 0 {
		return nil
	}
	for at := range written {
		if folder := folderOf(at); kept[folder] && present[at] != "" && present[markerIn(folder)] == "" {
			kept[folder] = false
		}
	}
	return kept
}

// KeptFolder returns the kept folder that a rendered Application would be written to, or nil.
func (f *Fleet) KeptFolder(id application.ID, app *Application) *Application {
	return f.kept[app.folder(id)]
}

// InFolder returns a copy of a rendered child whose manifests go to a folder with another suffix.
func (a *Application) InFolder(suffix string) (*Application, error) {
	if suffix == a.Suffix {
		return a, nil
	}
	id, moved := a.Spec.ID(), new(*a)
	moved.Suffix, moved.Manifests = suffix, slices.Clone(a.Manifests)
	for i, file := range a.Manifests {
		moved.Manifests[i].FilePath = fileIn(moved.folder(id), path.Base(file.Path))
	}
	fields, err := a.ArgoApplication.Fields()
	if err == nil {
		err = unstructured.SetNestedField(fields, manifestsFolder(id, suffix), "spec", "source", "path")
	}
	if err == nil {
		moved.ArgoApplication, err = manifest.New(fields)
	}
	return moved, err
}

// keepFolders takes the folders that r leaves out of old, the files to delete, and adds their markers to files.
func (u *updater) keepFolders(r Replacement, old []FilePath, files Files) []FilePath {
	left := map[FilePath]bool{}
	for _, at := range old {
		if locate(at.Path).role == manifestFile && u.From.Present[at] != "" && (r.After == nil || folderOf(at) != r.After.folder(r.ID)) {
			left[folderOf(at)] = true
		}
	}
	for folder := range left {
		files[markerIn(folder)] = u.PendingBlobs.Add("", []byte(keptContent))
	}
	return slices.DeleteFunc(slices.Clone(old), func(at FilePath) bool { return left[folderOf(at)] })
}

// expireFolders deletes the kept folders that are past their limits, and records since when the others have been kept.
func (u *updater) expireFolders() {
	kept := keptFolders(u.Written, u.Written)
	if len(kept) == 0 {
		return
	}
	changes, inUse, since := map[string]bool{}, map[application.ID]bool{}, map[FilePath]time.Time{}
	for at := range u.Edits {
		changes[at.Branch] = true
	}
	for at := range u.Written {
		if l := locate(at.Path); l.role == manifestFile && !kept[folderOf(at)] {
			inUse[l.id] = true
		}
	}
	byApplication := map[application.ID][]FilePath{}
	for folder := range kept {
		id := locate(markerIn(folder).Path).id
		byApplication[id], since[folder] = append(byApplication[id], folder), cmp.Or(u.From.State.Kept[folder.Path], u.Now.UTC().Truncate(time.Second))
	}
	u.Kept = map[string]time.Time{}
	for id, folders := range byApplication {
		expired := expiredFolders(folders, since, inUse[id], u.Now)
		for _, folder := range folders {
			// Time alone never causes a commit.
			isDue := slices.Contains(expired, folder) && changes[folder.Branch] && u.Scope.Filter.Has(id)
			if old := u.Published.kept[folder]; old == nil || !isDue && u.From.Present[markerIn(folder)] != "" {
				u.Kept[folder.Path] = since[folder]
			} else {
				u.deleteFolder(old)
			}
		}
	}
}

// deleteFolder also forgets a folder that a person has deleted.
func (u *updater) deleteFolder(folder *Application) {
	for _, at := range folder.paths {
		if delete(u.Written, at); u.From.Present[at] != "" {
			u.Edits[at] = ""
		}
	}
}

// expiredFolders returns those of one Application's kept folders that may go.
func expiredFolders(folders []FilePath, since map[FilePath]time.Time, isPublished bool, now time.Time) []FilePath {
	newestFirst := slices.SortedFunc(slices.Values(folders), func(a, b FilePath) int { return cmp.Or(since[b].Compare(since[a]), a.compare(b)) })
	if !isPublished && now.Sub(since[newestFirst[0]]) > keepRemovedFor {
		return newestFirst
	}
	return newestFirst[min(len(newestFirst), maxKeptFolders):]
}

// withoutKept returns files without those of kept folders.
func (s *Snapshot) withoutKept(files Files) Files {
	kept := keptFolders(files, s.Present)
	if len(kept) > 0 {
		files = maps.Clone(files)
		maps.DeleteFunc(files, func(at FilePath, _ string) bool { return kept[folderOf(at)] })
	}
	return files
}
