package branch

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const maxFolderBytes = 10_000_000

// group is one folder of a cluster's Argo CD Application files. Each group is synced by an Application of its own.
type group struct {
	cluster string
	number  int
}

// groupSizes counts the files in each group, and the bytes that this run writes to it.
type groupSizes struct{ files, bytes map[group]int }

func newGroups(published *Fleet) groupSizes {
	sizes := groupSizes{map[group]int{}, map[group]int{}}
	for id, app := range published.All {
		sizes.files[group{id.Cluster, app.group}]++
	}
	return sizes
}

// assignGroup never moves an Application to another group: the old group would prune it, and its workloads with it.
func (u *updater) assignGroup(sizes groupSizes, r Replacement) int {
	g := group{r.ID.Cluster, 1}
	if r.Before != nil && r.Before.HasArgoFile() {
		g.number = r.Before.group
	} else {
		for sizes.files[g] >= maxGroupFiles {
			g.number++
		}
		sizes.files[g]++
	}
	before := sizes.bytes[g]
	if sizes.bytes[g] += r.After.argoSize; before <= maxFolderBytes && sizes.bytes[g] > maxFolderBytes {
		u.report(application.ID{Cluster: g.cluster}, tooLarge(groupFolder(g.cluster, g.number)).
			Fix("Shorten the Applications' annotations, or raise reposerver.max.combined.directory.manifests.size."))
	}
	return g.number
}

func tooLarge(folder string) finding.Finding {
	return finding.Warningf("publish-too-large", "%s is over the 10 MB that Argo CD reads for one Application", folder)
}

// replaceShared writes the files that belong to no one Application: the bootstrap and root files, and the top-level
// hydrator.metadata. hubs maps each cluster to its hub.
func (u *updater) replaceShared(hubs map[string]string) error {
	var old, oldMetadata []FilePath
	for at := range u.From.Written {
		if at.Path == metadataName {
			oldMetadata = append(oldMetadata, at)
		} else if locate(at.Path).role == sharedFile {
			// A path with no known role was written by a later release, and is left alone.
			old = append(old, at)
		}
	}
	for at := range u.Published.restored {
		if locate(at.Path).role == sharedFile {
			old = append(old, at)
		}
	}
	slices.SortFunc(old, FilePath.compare)
	slices.SortFunc(oldMetadata, FilePath.compare)
	files, err := u.bootstrapFiles(old, hubs)
	if err != nil {
		return err
	}
	u.warnAboutNamespaces()
	u.replace(application.ID{}, u.keepSharedEdits(old, files), files)
	return u.replaceRootMetadata(oldMetadata)
}

// bootstrapFiles returns the files that lead Argo CD from the bootstrap file to every Argo CD Application file.
func (u *updater) bootstrapFiles(old []FilePath, hubs map[string]string) (Files, error) {
	groupsOf := map[string][]int{}
	var synced []application.ID
	for at := range u.Written {
		if l := locate(at.Path); l.role == argoFile {
			if synced = append(synced, l.id); !slices.Contains(groupsOf[l.id.Cluster], l.group) {
				groupsOf[l.id.Cluster] = append(groupsOf[l.id.Cluster], l.group)
			}
		}
	}
	hasDeleteHooks, err := u.clustersWithDeleteHooks(synced, old)
	if err != nil {
		return nil, err
	}
	// A hub that has lost all its clusters keeps its folder, so that Argo CD can prune them.
	hubSizes, total := map[string]int{}, 0
	for _, at := range old {
		if hub := locate(at.Path).hub; hub != "" && u.From.Present[at] != "" {
			hubSizes[hub] = 0
		}
	}
	main, files := u.Rendered.Layout.Branch, Files{}
	settingsOf := func(hub string) BootstrapSettings {
		settings := u.Scope.State.Bootstrap
		settings.Namespace = u.Scope.State.NamespaceOf(hub)
		return settings
	}
	add := func(name string, content []byte) { files[FilePath{main, name}] = u.PendingBlobs.Add("", content) }
	for cluster, numbers := range groupsOf {
		slices.Sort(numbers)
		content, err := settingsOf(hubs[cluster]).rootFile(main, cluster, numbers, hasDeleteHooks[cluster])
		if err != nil {
			return nil, err
		}
		add(rootPath(hubs[cluster], cluster), content)
		if total += len(content); hubs[cluster] != "" {
			hubSizes[hubs[cluster]] += len(content)
		}
	}
	comment := ""
	if len(hubSizes) > 1 {
		for cluster := range groupsOf {
			if hubs[cluster] == "" {
				u.report(application.ID{Cluster: cluster}, finding.Warningf("publish-hub-unknown", "there are several hubs, and a cluster belongs to none, so no hub's own bootstrap file leads to it").
					Fix("Set instance in the task that lists the clusters."))
			}
		}
		comment = "# This takes the clusters of every hub. For one hub's, apply " + hubsFolder + "/HUB/" + manifestName + ".\n"
	}
	// The hub "" is the bootstrap file for all hubs. It sorts first, so only it gets the comment.
	hubSizes[""] = total
	for _, hub := range slices.Sorted(maps.Keys(hubSizes)) {
		folder := path.Join(rootFolder, hub)
		content, err := settingsOf(hub).bootstrapFile(main, hub, comment)
		if err != nil {
			return nil, err
		}
		add(hubPath(hub), content)
		if comment = ""; hubSizes[hub] == 0 {
			add(folder+"/"+placeholderName, []byte(header+"# There are no clusters here.\n"))
		} else if hubSizes[hub] > maxFolderBytes {
			u.report(application.ID{}, tooLarge(folder).Fix("Spread the clusters over more hubs."))
		}
	}
	return files, nil
}

// clustersWithDeleteHooks returns the clusters where one of apps has delete hooks after the update. If the state has no record of
// an Application, its cluster's root file among old decides.
func (u *updater) clustersWithDeleteHooks(apps []application.ID, old []FilePath) (map[string]bool, error) {
	found, unrecorded := map[string]bool{}, map[string]bool{}
	for _, id := range apps {
		record, known := u.Scope.State.Application(id)
		if app := u.replaced[id]; app != nil {
			record, known = app.State, true
		}
		found[id.Cluster] = found[id.Cluster] || record.DeleteHooks
		unrecorded[id.Cluster] = unrecorded[id.Cluster] || !known
	}
	for _, at := range old {
		if cluster, blob := locate(at.Path).id.Cluster, u.From.Written[at]; unrecorded[cluster] && !found[cluster] && blob != "" {
			content, err := u.PendingBlobs.Get(blob)
			if err != nil {
				return nil, err
			}
			found[cluster] = bytes.Contains(content, []byte(applyOutOfSyncOnly))
		}
	}
	return found, nil
}

// replaceRootMetadata updates hydrator.metadata only on branches that change anyway, so that it never causes a commit.
func (u *updater) replaceRootMetadata(old []FilePath) error {
	if u.Scope.State.BootstrapCommit != u.Scope.SourceCommit {
		return nil
	}
	files := Files{}
	if u.Hydrator != nil {
		content, err := u.Hydrator.encode()
		if err != nil {
			return err
		}
		blob := u.PendingBlobs.Add("", content)
		for _, branch := range u.Rendered.Branches() {
			files[FilePath{branch, metadataName}] = blob
		}
		for _, at := range old {
			files[at] = u.From.Written[at]
		}
		for at := range u.Edits {
			files[FilePath{at.Branch, metadataName}] = blob
		}
		inUse := map[string]bool{}
		for at := range u.Written {
			inUse[at.Branch] = inUse[at.Branch] || at.Path != metadataName
		}
		maps.DeleteFunc(files, func(at FilePath, _ string) bool { return !inUse[at.Branch] })
	}
	u.replace(application.ID{}, old, files)
	return nil
}
