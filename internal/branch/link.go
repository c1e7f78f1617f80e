package branch

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// groups shares out the pointers of each cluster among parent Applications.
type groups struct {
	*planner
	members, bytes map[group]int
}

type group struct {
	cluster string
	number  int
}

func (p *planner) newGroups() groups {
	g := groups{p, map[group]int{}, map[group]int{}}
	for cluster, applications := range p.index.applications {
		for _, a := range applications {
			g.members[group{cluster, a.group}]++
		}
	}
	return g
}

// place never moves a pointer: the parent that lost it would prune the Application, and its finalizer the workload.
func (g groups) place(s *step) int {
	in := group{s.id.Cluster, 1}
	if s.old != nil && s.old.group > 0 {
		in.number = s.old.group
	} else {
		for g.members[in] >= groupSize {
			in.number++
		}
		g.members[in]++
	}
	before := g.bytes[in]
	if g.bytes[in] += s.next.pointerSize; before <= largestFolder && g.bytes[in] > largestFolder {
		g.note(application.ID{Cluster: in.cluster}, tooLarge(groupFolder(in.cluster, in.number)).
			Fix("Shorten the Applications' annotations, or raise reposerver.max.combined.directory.manifests.size."))
	}
	return in.number
}

const largestFolder = 10_000_000

func tooLarge(folder string) finding.Finding {
	return finding.Warningf("publish-too-large", "%s is over the 10 MB that Argo CD reads for one Application", folder)
}

// link writes the files that lead from the bootstrap file to every pointer.
func (p *planner) link(ctx context.Context) error {
	contents, err := p.sharedContents()
	if err != nil {
		return err
	}
	if f := p.fleet; f.home != "" {
		p.note(application.ID{}, finding.Warningf("publish-namespace", "Argo CD seems to be in the namespace %s, and the bootstrap file is for %s", f.home, f.layout.Namespace).
			Fix(`Set argocd_namespace in the argocd and publish tasks. "sluice init" does.`))
	}
	files := Files{}
	for name, content := range contents {
		if files[Place{p.fleet.layout.Branch, name}], err = p.fleet.store.Put(ctx, content); err != nil {
			return err
		}
	}
	var old, oldMetadata []Place
	for _, at := range p.index.shared {
		if at.Path == metadataName {
			oldMetadata = append(oldMetadata, at)
		} else if locate(at.Path).role == sharedFile {
			// Any other file is a later release's.
			old = append(old, at)
		}
	}
	p.replace(application.ID{}, old, files)
	return p.linkMetadata(ctx, oldMetadata)
}

func (p *planner) sharedContents() (map[string][]byte, error) {
	groupsOf := map[string][]int{}
	for at := range p.Written {
		if l := locate(at.Path); l.role == pointerFile && !slices.Contains(groupsOf[l.id.Cluster], l.group) {
			groupsOf[l.id.Cluster] = append(groupsOf[l.id.Cluster], l.group)
		}
	}
	// A hub that has lost its clusters keeps its folder, so that it can prune them.
	hubSizes, total := map[string]int{}, 0
	for _, at := range p.index.shared {
		if hub := locate(at.Path).hub; hub != "" && p.from.Present[at] != "" {
			hubSizes[hub] = 0
		}
	}
	site, main, contents := p.State.Site, p.fleet.layout.Branch, map[string][]byte{}
	for cluster, numbers := range groupsOf {
		slices.Sort(numbers)
		content, err := site.root(main, cluster, numbers)
		if err != nil {
			return nil, err
		}
		hub := p.hubOf[cluster]
		contents[rootPath(hub, cluster)] = content
		if total += len(content); hub != "" {
			hubSizes[hub] += len(content)
		}
	}
	comment := ""
	if len(hubSizes) > 1 {
		for cluster := range groupsOf {
			if p.hubOf[cluster] == "" {
				p.note(application.ID{Cluster: cluster}, finding.Warningf("publish-hub-unknown", "there are several hubs, and a cluster belongs to none, so no hub's own bootstrap file leads to it").
					Fix("Set instance in the task that lists the clusters."))
			}
		}
		comment = "# This takes the clusters of every hub. For one hub's, apply " + hubsFolder + "/HUB/" + manifestName + ".\n"
	}
	hubSizes[""] = total
	for _, hub := range slices.Sorted(maps.Keys(hubSizes)) {
		name, folder := path.Join(hubsFolder, hub, manifestName), path.Join(rootFolder, hub)
		if hub == "" {
			name = bootstrapPath
		}
		content, err := site.bootstrap(main, hub, comment)
		if err != nil {
			return nil, err
		}
		if contents[name], comment = content, ""; hubSizes[hub] == 0 {
			contents[folder+"/"+placeholderName] = []byte(header + "# There are no clusters here.\n")
		} else if hubSizes[hub] > largestFolder {
			p.note(application.ID{}, tooLarge(folder).Fix("Share the clusters among more hubs."))
		}
	}
	return contents, nil
}

// linkMetadata renews hydrator.metadata only on a branch that changes anyway, so that it never makes a commit by itself.
func (p *planner) linkMetadata(ctx context.Context, old []Place) error {
	if p.State.SiteSource != p.Source {
		return nil
	}
	files := Files{}
	if p.Hydrator != nil {
		content, err := p.Hydrator.encode()
		if err != nil {
			return err
		}
		id, err := p.fleet.store.Put(ctx, content)
		if err != nil {
			return err
		}
		for _, branch := range p.fleet.Branches() {
			files[Place{branch, metadataName}] = id
		}
		for _, at := range old {
			files[at] = p.from.Written[at]
		}
		for at := range p.Edits {
			files[Place{at.Branch, metadataName}] = id
		}
		inUse := map[string]bool{}
		for at := range p.Written {
			inUse[at.Branch] = inUse[at.Branch] || at.Path != metadataName
		}
		maps.DeleteFunc(files, func(at Place, _ string) bool { return !inUse[at.Branch] })
	}
	p.replace(application.ID{}, old, files)
	return nil
}
