package appproject

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// Instance returns the name of the Argo CD instance that manages an Application. One with no name is named after its own cluster.
func Instance(app *application.Application) string {
	return cmp.Or(app.Cluster.Instance, application.LocalName)
}

// InstanceOfObjects returns the Argo CD instance that reads the AppProjects which an Application renders: the one on its destination.
func InstanceOfObjects(app *application.Application) string {
	if app.Lifecycle || app.Destination.Cluster() == application.LocalName || app.Target.Destination().Cluster() == application.LocalName {
		return Instance(app)
	}
	return app.Cluster.Name
}

// Output has those of an Application's objects that concern projects.
type Output struct {
	ID application.ID
	// Instance is the result of InstanceOfObjects, and Namespace is the destination's, if that is known.
	Instance, Namespace string
	Objects             []manifest.Object
	// IsPublished is true if the objects were read from the branch.
	IsPublished bool
}

// Exported is an object that was exported from a running Argo CD. Instance is empty if it is for all instances.
type Exported struct {
	manifest.Object
	Instance string
}

// Registry knows the AppProjects of each Argo CD instance. It is not safe for concurrent use.
type Registry struct {
	files     outline.Files
	hasExport bool
	// managing has the instances that manage an Application.
	managing map[string]bool
	// origins has, for each name, the places that define a project of that name.
	origins map[string][]*origin
	// settingObjects are by instance. Those under "" are for all.
	settingObjects map[string][]manifest.Object
	// settings are by instance and alias.
	settings map[[2]string]*settings
	// Mistakes are those in each Application's AppProjects. The zero ID has those in files that no Application renders.
	Mistakes map[application.ID][]finding.Finding
}

// rank orders the origins. A project is taken from those of the first rank that has any.
type rank int

const (
	rendered rank = iota
	exported
	inFile
)

// origin is one place that defines a project.
type origin struct {
	rank     rank
	instance string
	by       application.ID
	// versions has two entries if the branch keeps another version than was rendered. Either may be the live one, so both apply.
	versions []Project
	// mistake says why a version can't be used.
	mistake error
	// isTemplate is true for a file whose mistake may be a placeholder that stands for a list or a map.
	isTemplate bool
}

// NewRegistry returns the projects that Applications render, that were exported, and that are in files.
// An Application may have two Outputs: what it renders, and then what it keeps on the branch.
// managing has the Instance of every Application, whether or not it is selected.
func NewRegistry(outputs []Output, export []Exported, files outline.Files, managing map[string]bool) *Registry {
	r := &Registry{
		files: files, hasExport: len(export) > 0, managing: managing, origins: map[string][]*origin{},
		settingObjects: map[string][]manifest.Object{}, settings: map[[2]string]*settings{}, Mistakes: map[application.ID][]finding.Finding{},
	}
	renderedFiles := map[string]bool{}
	for _, output := range outputs {
		for _, o := range output.Objects {
			var mistakes []finding.Finding
			if renderedFiles[o.File] = true; !output.IsPublished && argoapp.IsProject(o.Document) {
				mistakes = r.check(o, output.ID, output.Instance)
			}
			r.add(origin{rank: rendered, instance: output.Instance, by: output.ID}, o, output.Namespace, mistakes)
		}
	}
	for _, e := range export {
		r.add(origin{rank: exported, instance: e.Instance}, e.Object, "", nil)
	}
	for _, o := range files.Projects() {
		// A file of that name is taken to be the source of what was rendered, and so to be for that Application's instance alone.
		if !renderedFiles[o.File] && !slices.ContainsFunc(r.origins[o.Name], func(other *origin) bool { return other.rank == rendered }) {
			if isTemplate(o) {
				r.add(origin{rank: inFile, isTemplate: true}, o, "", nil)
			} else {
				r.add(origin{rank: inFile}, o, "", r.check(o, application.ID{}, application.LocalName))
			}
		}
	}
	return r
}

func (r *Registry) check(o manifest.Object, by application.ID, cluster string) []finding.Finding {
	mistakes := r.files.Check(o, cluster)
	if len(mistakes) > 0 {
		r.Mistakes[by] = append(r.Mistakes[by], mistakes...)
	}
	return mistakes
}

func (r *Registry) add(from origin, o manifest.Object, namespace string, mistakes []finding.Finding) {
	if from.rank != inFile && !argoapp.IsProject(o.Document) {
		r.settingObjects[from.instance] = append(r.settingObjects[from.instance], o)
		return
	}
	at := slices.IndexFunc(r.origins[o.Name], func(other *origin) bool {
		return from.rank == rendered && other.by == from.by && other.instance == from.instance
	})
	if at < 0 {
		at, r.origins[o.Name] = len(r.origins[o.Name]), append(r.origins[o.Name], &from)
	}
	into := r.origins[o.Name][at]
	p, err := parse(o.Document)
	if first := slices.IndexFunc(mistakes, func(f finding.Finding) bool { return f.Severity == finding.Error }); first >= 0 {
		into.mistake = mistakes[first]
	} else if err != nil {
		into.mistake = finding.Errorf(argoapp.RuleInvalid, "it has a field of the wrong type").At(o.File, 0)
	} else {
		p.Metadata.Namespace, p.file, p.line = cmp.Or(p.Metadata.Namespace, namespace), o.File, r.files.Line(o)
		if from.rank == inFile {
			alteredBy, namespace := r.files.Kustomized(o)
			p.Metadata.Namespace = cmp.Or(namespace, p.Metadata.Namespace)
			p.doubt = doubtAbout(p, alteredBy)
		}
		into.versions = append(into.versions, p)
	}
}

// member is what picks a project's origins for an Application.
type member struct {
	instance, cluster, namespace string
	// isInstanceUnknown is true in a fleet with no hub, where any cluster may be the one that Argo CD runs in.
	isInstanceUnknown bool
	// hasHub is true if the inventory says which cluster Argo CD runs in. Without that, alias may be another name of that cluster.
	hasHub bool
	alias  string
}

func memberOf(app *application.Application) member {
	isListed, isNamed := app.Cluster.File != "", app.Cluster.Instance != ""
	return member{instance: Instance(app), cluster: app.Cluster.Name, isInstanceUnknown: isListed && !isNamed, hasHub: isListed && isNamed}
}

// HasSyncWindows reports whether any project of that name, or any global project, may make a sync wait.
func (r *Registry) HasSyncWindows(project string) bool {
	names := []string{cmp.Or(project, Default)}
	for _, global := range r.settingsOf(member{isInstanceUnknown: true}).global {
		names = append(names, global.ProjectName)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(r.origins[name], func(o *origin) bool {
			return slices.ContainsFunc(o.versions, func(p Project) bool { return len(p.Spec.SyncWindows) > 0 })
		})
	})
}

// find returns the origins of a project. If there are several, nothing shows which of them Argo CD has.
func (r *Registry) find(name string, m member) []*origin {
	found := slices.DeleteFunc(slices.Clone(r.origins[name]), func(o *origin) bool {
		return o.instance != "" && o.instance != m.instance && (o.rank != rendered || !m.isInstanceUnknown)
	})
	if len(found) == 0 && !m.hasHub {
		// A destination with projects and no Applications of its own is taken to be Argo CD's cluster under another name.
		found = slices.DeleteFunc(slices.Clone(r.origins[name]), func(o *origin) bool { return o.rank != rendered || r.managing[o.instance] })
	}
	narrow := func(keep func(*origin) bool) {
		if slices.ContainsFunc(found, keep) {
			found = slices.DeleteFunc(found, func(o *origin) bool { return !keep(o) })
		}
	}
	for _, best := range []rank{rendered, exported} {
		narrow(func(o *origin) bool { return o.rank == best })
	}
	// Each cluster may have an Argo CD of its own, and one cluster may have several.
	narrow(func(o *origin) bool { return o.by.Cluster == m.cluster })
	narrow(func(o *origin) bool { return len(o.versions) > 0 && o.versions[0].Metadata.Namespace == m.namespace })
	return found
}

func (r *Registry) settingsOf(m member) *settings {
	instances := []string{"", m.instance}
	if m.isInstanceUnknown {
		instances, m.instance, m.alias = slices.Sorted(maps.Keys(r.settingObjects)), "", ""
	} else if m.alias != "" {
		instances = append(instances, m.alias)
	}
	key := [2]string{m.instance, m.alias}
	if r.settings[key] == nil {
		s, objects := &settings{}, r.files.Settings()
		for _, instance := range instances {
			objects = append(objects, r.settingObjects[instance]...)
		}
		for _, o := range objects {
			s.add(o)
		}
		r.settings[key] = s
	}
	return r.settings[key]
}

// complete returns a project with all that Argo CD adds to it. unseen names a global project of its that can't be found.
func (r *Registry) complete(p Project, m member, target application.Target) (_ *Project, unseen string) {
	s := r.settingsOf(m)
	if s.addTo(&p); target.Project == p.Metadata.Name && !p.hasCluster(target) {
		p.addCluster(target.Name, target.Server, nil)
	}
	for _, global := range s.global {
		if !global.selects(&p) {
			continue
		}
		if origins := r.find(global.ProjectName, m); len(origins) > 0 && len(origins[0].versions) > 0 {
			from := origins[0].versions[len(origins[0].versions)-1]
			p.Spec.inherit(from.Spec)
			p.doubt = cmp.Or(p.doubt, from.doubt)
		} else {
			unseen = global.ProjectName
		}
	}
	return &p, unseen
}

func (p *Project) hasCluster(target application.Target) bool {
	to := target.Destination()
	return slices.ContainsFunc(p.clusters, func(c application.Destination) bool {
		return c.Name != "" && c.Name == to.Name || c.Server != "" && c.Server == to.Server
	})
}
