package argocd

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func TestLastOfEach(t *testing.T) {
	const argo = "argoproj.io/v1alpha1"
	app := func(namespace, name string) manifest.Document {
		return manifest.Document{APIVersion: argo, Kind: "Application", Namespace: namespace, Name: name}
	}
	for _, test := range []struct {
		name      string
		documents []manifest.Document
		// want has the indexes of the documents that are kept.
		want []string
	}{
		{"the order is kept", []manifest.Document{app("", "b"), app("", "a")}, []string{"0", "1"}},
		{"the last duplicate wins", []manifest.Document{app("", "a"), app("", "b"), app("", "a")}, []string{"1", "2"}},
		{"no namespace means the parent's", []manifest.Document{app("argocd", "a"), app("", "a")}, []string{"1"}},
		{"another namespace is another object", []manifest.Document{app("team", "a"), app("", "a")}, []string{"0", "1"}},
		{"a set may share a name", []manifest.Document{app("", "a"), {APIVersion: argo, Kind: "ApplicationSet", Name: "a"}}, []string{"0", "1"}},
		{"other kinds are dropped", []manifest.Document{{APIVersion: argo, Kind: "AppProject", Name: "a"}}, nil},
		{"another group's Application hides nothing", []manifest.Document{app("", "a"), {APIVersion: "app.k8s.io/v1beta1", Kind: "Application", Name: "a"}}, []string{"0"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var objects []manifest.Object
			for i := range test.documents {
				objects = append(objects, manifest.Object{Document: &test.documents[i], File: strconv.Itoa(i)})
			}
			var got []string
			for _, object := range lastOfEach(objects, "argocd") {
				got = append(got, object.File)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func newApp(instance, cluster, name string) *foundApp {
	return &foundApp{scope: scope{instance: instance}, app: &application.Application{Name: name, Cluster: &application.Cluster{Name: cluster}}}
}

// descendant returns the last of a chain of Applications on the cluster hub, in which each is the parent of the next.
func descendant(names ...string) (last *foundApp) {
	for _, name := range names {
		child := newApp("", "hub", name)
		child.parent, last = last, child
	}
	return last
}

func TestCheckChildren(t *testing.T) {
	ofDepth := func(depth int) *foundApp { return descendant(strings.Fields(strings.Repeat("p ", depth))...) }
	child := func(instance, cluster, name string) definition {
		return definition{apps: []*foundApp{newApp(instance, cluster, name)}}
	}
	nameless := []*foundApp{{invalid: errors.New("it has no name")}}
	for _, test := range []struct {
		name   string
		parent *foundApp
		child  definition
		queued int
		// rule is empty if the child is accepted.
		rule, message string
	}{
		{name: "a new child", parent: descendant("a", "b"), child: child("", "hub", "c")},
		{name: "a parent that renders itself", parent: descendant("a", "b"), child: child("", "hub", "b")},
		{name: "an ancestor's name in another instance", parent: descendant("a", "b"), child: child("edge", "edge", "a")},
		{name: "a skipped ancestor", parent: descendant("a", "b"), child: definition{isSkipped: true, apps: []*foundApp{newApp("", "hub", "a")}}},
		{name: "itself on another cluster", parent: descendant("a"), child: child("", "edge", "a"), rule: ruleCycle, message: ": a -> a"},
		{name: "an ancestor", parent: descendant("root", "a", "b", "c"), child: child("", "hub", "a"), rule: ruleCycle, message: ": a -> b -> c -> a"},
		{name: "the deepest level", parent: ofDepth(maxDepth - 1), child: child("", "hub", "c")},
		{name: "too deep", parent: ofDepth(maxDepth), child: child("", "hub", "c"), rule: ruleCycle, message: "32"},
		{name: "too many", parent: descendant("a"), child: child("", "hub", "c"), queued: maxApplications, rule: ruleCycle, message: "100000"},
		{name: "a nameless child", parent: descendant("a"), child: definition{apps: nameless}, rule: argoapp.RuleInvalid, message: "no name"},
		{name: "a nameless child of a set", parent: descendant("a"), child: definition{apps: nameless, set: &argoapp.Manifest{}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			e := &expander{discovery: &discovery{queued: test.queued}, parent: test.parent}
			var got finding.Finding
			if err := e.checkChildren([]*definition{&test.child}); err != nil {
				got = finding.From(err, "other")
			}
			if got.Rule != test.rule || !strings.Contains(got.Message, test.message) {
				t.Errorf("got %q: %q, want %q with %q", got.Rule, got.Message, test.rule, test.message)
			}
		})
	}
}
