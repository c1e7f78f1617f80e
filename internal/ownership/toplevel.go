package ownership

import "github.com/sluice-run/sluice/internal/model/application"

// TopLevel is an Application or ApplicationSet in a file that no parent renders.
type TopLevel struct {
	File string
	Line int
	// Name is the manifest's own name.
	Name string
	// Owner is the zero Owner for an Application, and has only Set for an ApplicationSet.
	Owner Owner
	// Applications are the ones that it defines. A Stray's are in no Listing, unless they were rendered before that was known.
	Applications []*application.Application
	Standing     Standing
	// IsSetAside is true if the file's place shows that it is an example or was retired.
	IsSetAside bool
	// HowToName tells the user what to write in the configuration to have it published.
	HowToName string
}

// Standing says why a TopLevel is published, or that it is not.
type Standing int

const (
	// Plain is published because no parent was found, or because it failed and may be a root.
	Plain Standing = iota
	// Named is published because the configuration names its file.
	Named
	// Root is published because it is a parent, and nothing in the repository suggests that it is not in use.
	Root
	// BesideRoot is in the folder of a root's file. It is published only if it first goes on the branch with the roots, or before them.
	BesideRoot
	// Stray is not published.
	Stray
)

// Without returns g without the Applications of some TopLevels, and without the descendants that only they lead to.
// It also returns the Applications that are no longer listed.
func (g Graph) Without(dropped []TopLevel) (Graph, map[application.ID]bool) {
	isDropped := map[*application.Application]bool{}
	var tops, kept []*application.Application
	for _, top := range dropped {
		for _, app := range top.Applications {
			isDropped[app] = true
		}
	}
	rest := Graph{}
	for owner, listing := range g {
		if !owner.HasParent() {
			all := listing.Applications
			listing.Applications = nil
			for _, app := range all {
				if isDropped[app] {
					tops = append(tops, app)
				} else {
					listing.Applications, kept = append(listing.Applications, app), append(kept, app)
				}
			}
		}
		rest[owner] = listing
	}
	gone := g.Family(tops)
	for id := range g.Family(kept) {
		delete(gone, id)
	}
	for owner := range g {
		if gone[owner.Parent()] {
			delete(rest, owner)
		}
	}
	return rest, gone
}

// Family returns some Applications together with all their descendants.
func (g Graph) Family(apps []*application.Application) map[application.ID]bool {
	family, byParent := map[application.ID]bool{}, g.ByParent()
	var add func([]*application.Application)
	add = func(apps []*application.Application) {
		for _, app := range apps {
			if id := app.ID(); !family[id] {
				family[id] = true
				for _, owner := range byParent[id] {
					add(g[owner].Applications)
				}
			}
		}
	}
	add(apps)
	return family
}
