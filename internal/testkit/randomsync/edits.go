package randomsync

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// editor makes random edits to a repository. Each edit returns its description, or "" if it found nothing to change.
type editor struct {
	intent
	random *rand.Rand
	url    string
	// names counts the names given out.
	names int
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// choose returns a random element that is suitable, or nil.
func choose[T any](random *rand.Rand, from []T, suitable func(T) bool) *T {
	for _, i := range random.Perm(len(from)) {
		if suitable(from[i]) {
			return &from[i]
		}
	}
	return nil
}

func anyOne[T any](T) bool { return true }

func notRoot(a app) bool { return a.name != rootName }

func (e *editor) newName(prefix string) string {
	e.names++
	return fmt.Sprint(prefix, e.names)
}

func (e *editor) namespace() string { return pick(e.random, "red", "green", "blue", "white") }

func (e *editor) options() string {
	return pick(e.random, "", "", "Prune=false", "Delete=false", "Prune=false,Delete=false")
}

// newEditor starts with a root, a nested parent, an ApplicationSet in each, and an Application with no parent.
func newEditor(random *rand.Rand, url string) *editor {
	e := &editor{random: random, url: url}
	e.apps = []app{{name: rootName, folder: "apps/root", namespace: argoNamespace, finalizer: true}}
	middle := e.newApp(rootName, "")
	e.sets = []set{{name: rootSet, parent: rootName, finalizer: true}, {name: e.newName("set"), parent: middle, finalizer: true}}
	e.newApp(rootName, "")
	e.newApp(middle, "")
	e.newApp("", rootSet)
	e.newApp("", e.sets[1].name)
	e.newApp("", "")
	return e
}

func (e *editor) newApp(parent, set string) string {
	name := e.newName("app")
	e.apps = append(e.apps, app{name: name, parent: parent, set: set, folder: "apps/" + name, namespace: e.namespace(), finalizer: e.random.IntN(4) > 0})
	for range 1 + e.random.IntN(3) {
		e.newObject(name)
	}
	return name
}

func (e *editor) newObject(app string) object {
	o := object{app: app, kind: pick(e.random, "ConfigMap", "ConfigMap", "ConfigMap", "Deployment", "Deployment", "Deployment",
		"PersistentVolumeClaim", "PersistentVolumeClaim", "StatefulSet", "Secret", kindNamespace, kindCRD)}
	if o.name = e.objectName(o.kind); o.name == "" {
		return e.newObject(app)
	}
	if e.random.IntN(4) == 0 {
		o.options = e.options()
	}
	e.objects = append(e.objects, o)
	return o
}

// objectName returns "" if it draws a Namespace that the source already has.
func (e *editor) objectName(kind string) string {
	switch kind {
	case kindCRD:
		return e.newName("things") + "." + crdGroup
	case kindNamespace:
		name := e.namespace()
		if slices.ContainsFunc(e.objects, func(o object) bool { return o.name == name }) {
			return ""
		}
		return name
	}
	return e.newName("object")
}

func (o object) String() string { return o.kind + "/" + o.name + " of " + o.app }

func (a app) place() string {
	switch {
	case a.set != "":
		return "the set " + a.set
	case a.parent != "":
		return "the parent " + a.parent
	}
	return "a file of its own"
}

// edit makes one edit.
func (e *editor) edit() string {
	for {
		if done := pick(e.random,
			e.addObject, e.addObject, e.addObject, e.deleteObject, e.deleteObject, e.renameObject, e.moveObject, e.moveObject, e.changeObjectNamespace, e.annotateObject, e.annotateObject,
			e.addApp, e.addApp, e.addApp, e.deleteApp, e.retireApp, e.renameApp, e.moveApp, e.changeNamespace, e.emptyFolder, e.toggleFinalizer, e.annotateApp,
			e.addOrDeleteSet, e.moveSet, e.breakFolder, e.breakFile, e.repair, e.repair, e.repair, e.repair, e.repair,
		)(); done != "" {
			return done
		}
	}
}

func (e *editor) addObject() string {
	return fmt.Sprint("add ", e.newObject(pick(e.random, e.apps...).name))
}

// changeObject applies change to a random object, and describes it with what change returns.
func (e *editor) changeObject(change func(*object) string) string {
	o := choose(e.random, e.objects, anyOne)
	if o == nil {
		return ""
	}
	before := *o
	if done := change(o); *o != before {
		return fmt.Sprintf("%s: %s", before, done)
	}
	return ""
}

func (e *editor) deleteObject() string {
	if len(e.objects) == 0 {
		return ""
	}
	gone := pick(e.random, e.objects...)
	e.objects = slices.DeleteFunc(e.objects, func(o object) bool { return o == gone })
	return fmt.Sprint("delete ", gone)
}

func (e *editor) renameObject() string {
	return e.changeObject(func(o *object) string {
		if name := e.objectName(o.kind); name != "" {
			o.name = name
		}
		return "rename to " + o.name
	})
}

func (e *editor) moveObject() string {
	return e.changeObject(func(o *object) string {
		o.app = pick(e.random, e.apps...).name
		return "move to " + o.app
	})
}

func (e *editor) changeObjectNamespace() string {
	return e.changeObject(func(o *object) string {
		if !isClusterScoped(o.kind) {
			o.namespace = pick(e.random, "", SharedNamespace)
		}
		return fmt.Sprintf("set namespace %q", o.namespace)
	})
}

func (e *editor) annotateObject() string {
	return e.changeObject(func(o *object) string {
		o.options = e.options()
		return fmt.Sprintf("set options %q", o.options)
	})
}

// changeApp is like changeObject, for any Application but the root.
func (e *editor) changeApp(change func(*app) string) string {
	a := choose(e.random, e.apps, notRoot)
	if a == nil {
		return ""
	}
	before := *a
	if done := change(a); *a != before {
		return before.name + ": " + done
	}
	return ""
}

// parent returns an Application that is not below the one named moving. Most are the root or its children.
func (e *editor) parent(moving string) string {
	return choose(e.random, e.apps, func(a app) bool {
		return a.name == rootName || !e.isBelow(a.name, moving) && e.isBelow(a.name, rootName) && e.random.IntN(2) == 0
	}).name
}

func (e *editor) addApp() string {
	const most = 12
	if len(e.apps) >= most {
		return ""
	}
	parent, set := e.parent(""), ""
	if where := e.random.IntN(6); where == 0 {
		parent = ""
	} else if where < 3 && len(e.sets) > 0 {
		parent, set = "", pick(e.random, e.sets...).name
	}
	a := e.app(e.newApp(parent, set))
	return fmt.Sprintf("add %s to %s", a.name, a.place())
}

// remove deletes the Applications that match, and all that is below them.
func (e *editor) remove(matches func(app) bool) {
	gone := map[string]bool{}
	for _, top := range e.apps {
		for _, a := range e.apps {
			gone[a.name] = gone[a.name] || matches(top) && e.isBelow(a.name, top.name)
		}
	}
	e.apps = slices.DeleteFunc(e.apps, func(a app) bool { return gone[a.name] })
	e.sets = slices.DeleteFunc(e.sets, func(s set) bool { return gone[s.parent] })
	e.objects = slices.DeleteFunc(e.objects, func(o object) bool { return gone[o.app] })
}

func (e *editor) deleteApp() string {
	a := choose(e.random, e.apps, notRoot)
	if a == nil {
		return ""
	}
	name := a.name
	e.remove(func(a app) bool { return a.name == name })
	return "delete " + name
}

// retireApp deletes an Application, but leaves its folder and the files of its children in the repository.
func (e *editor) retireApp() string {
	if e.isBroken() {
		return ""
	}
	before := e.files(e.url)
	done := e.deleteApp()
	after, retired := e.files(e.url), Files{}
	maps.Copy(retired, e.retired)
	for name, content := range before {
		folder := name[:strings.LastIndex(name, "/")+1]
		if _, inUse := after[folder+"README.md"]; !inUse && folder != "" {
			retired[name] = content
		}
	}
	e.retired = retired
	return strings.Replace(done, "delete", "retire", 1)
}

func (e *editor) renameApp() string {
	return e.changeApp(func(a *app) string {
		from, to := a.name, e.newName("app")
		rename := func(name *string) {
			if *name == from {
				*name = to
			}
		}
		for i := range e.apps {
			rename(&e.apps[i].name)
			rename(&e.apps[i].parent)
		}
		for i := range e.sets {
			rename(&e.sets[i].parent)
		}
		for i := range e.objects {
			rename(&e.objects[i].app)
		}
		return "rename to " + to
	})
}

func (e *editor) moveApp() string {
	return e.changeApp(func(a *app) string {
		switch where := e.random.IntN(4); {
		case a.set != "" && a.set != rootSet:
		case where == 0:
			a.parent, a.set = "", ""
		case where == 1 && e.set(rootSet) != nil:
			a.parent, a.set, a.brokenFile = "", rootSet, ""
		default:
			a.parent, a.set = e.parent(a.name), ""
		}
		return "move to " + a.place()
	})
}

func (e *editor) changeNamespace() string {
	return e.changeApp(func(a *app) string {
		a.namespace = e.namespace()
		return "set namespace " + a.namespace
	})
}

func (e *editor) emptyFolder() string {
	a := choose(e.random, e.apps, notRoot)
	if a == nil {
		return ""
	}
	name := a.name
	e.remove(func(a app) bool { return e.parentOf(a) == name })
	e.sets = slices.DeleteFunc(e.sets, func(s set) bool { return s.parent == name })
	e.objects = slices.DeleteFunc(e.objects, func(o object) bool { return o.app == name })
	return "empty the folder of " + name
}

func (e *editor) toggleFinalizer() string {
	a := &e.apps[e.random.IntN(len(e.apps))]
	name, finalizer := a.name, &a.finalizer
	if a.set != "" {
		name, finalizer = a.set, &e.set(a.set).finalizer
	}
	*finalizer = !*finalizer
	return fmt.Sprintf("%s: set finalizer %t", name, *finalizer)
}

func (e *editor) annotateApp() string {
	return e.changeApp(func(a *app) string {
		if a.set == "" {
			a.options = e.options()
		}
		return fmt.Sprintf("set options %q", a.options)
	})
}

func (e *editor) addOrDeleteSet() string {
	if len(e.sets) < 2 {
		added := set{name: rootSet, parent: rootName, finalizer: true}
		if e.set(rootSet) != nil {
			added.name, added.parent = e.newName("set"), e.parent("")
		}
		e.sets = append(e.sets, added)
		return fmt.Sprintf("add the set %s to %s, with %s", added.name, added.parent, e.newApp("", added.name))
	}
	name := pick(e.random, e.sets...).name
	e.remove(func(a app) bool { return a.set == name })
	e.sets = slices.DeleteFunc(e.sets, func(s set) bool { return s.name == name })
	return "delete the set " + name
}

func (e *editor) moveSet() string {
	moved, to := choose(e.random, e.sets, func(s set) bool { return s.name != rootSet }), e.parent("")
	if moved == nil || moved.parent == to || slices.ContainsFunc(e.apps, func(a app) bool { return a.set == moved.name && e.isBelow(to, a.name) }) {
		return ""
	}
	moved.parent = to
	return fmt.Sprintf("move the set %s to %s", moved.name, to)
}

func (e *editor) breakFolder() string {
	a := &e.apps[e.random.IntN(len(e.apps))]
	a.brokenFolder = pick(e.random, badSyntax, lostSeparator, lfsPointer, invalidObject, invalidObject, missingFolder)
	return fmt.Sprintf("break the folder of %s with %s", a.name, a.brokenFolder)
}

func (e *editor) breakFile() string {
	a := &e.apps[e.random.IntN(len(e.apps))]
	name, broken := a.name, &a.brokenFile
	if a.set != "" {
		name, broken = a.set, &e.set(a.set).broken
	}
	*broken = pick(e.random, badSyntax, misspeltKind, lostSeparator)
	return fmt.Sprintf("break the manifest of %s with %s", name, *broken)
}

func (e *editor) repair() string {
	if !e.isBroken() {
		return ""
	}
	for i := range e.apps {
		e.apps[i].brokenFile, e.apps[i].brokenFolder = "", ""
	}
	for i := range e.sets {
		e.sets[i].broken = ""
	}
	return "repair every file"
}
